"""Features of signals of one length. Samples are the last axis, and features take its place."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jtool import _cpu
from jtool._cpu.features import moments_by_blocks, with_batches_as_rows
from jtool._cpu.lanes import SMALL
from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import Moments, moments
from jtool.features.names import NAMES


@jax.jit
def extract(x: ArrayLike, sample_rate: ArrayLike) -> Array:
    """The 30 features of each signal, `[..., samples]` → `[..., 30]`, in the order of `NAMES`.

    `sample_rate` is a scalar, in Hz. Float64 stays float64 where JAX allows it; integers and
    narrower floats are computed in float32. `jit`, `vmap`, `grad` and `jvp` all apply. A ratio
    whose denominator is 0, such as a constant signal's kurtosis, is 0.

    >>> extract(jnp.ones((7, 1024)), sample_rate=50_000).shape
    (7, 30)
    """
    x = jnp.asarray(x)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError(f"signals need the shape [..., samples], with samples, not {x.shape}")
    if jnp.iscomplexobj(x):
        raise TypeError(f"signals must be real, not {x.dtype}")
    if jnp.ndim(sample_rate):
        raise ValueError(f"sample_rate must be a scalar, not of shape {jnp.shape(sample_rate)}")
    of_rows = with_batches_as_rows(_by_blocks, _plain) if _cpu.enabled() else _plain
    features = of_rows(x.reshape(-1, x.shape[-1])).reshape(-1, len(NAMES))
    return in_hertz(features, sample_rate).reshape(*x.shape[:-1], len(NAMES))


def _plain(rows: Array) -> Array:
    return describe(_moments(rows), rows.shape[1])


def _by_blocks(rows: Array) -> Array:
    if rows.size < SMALL:
        return _plain(rows)
    return describe(moments_by_blocks(_moments, rows), rows.shape[1])


def _moments(rows: Array, **options: Any) -> Moments:
    return moments(rows.astype(rows.dtype if rows.dtype == jnp.float64 else jnp.float32), **options)

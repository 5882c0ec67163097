"""Features of signals of one length. Samples are the last axis, and features take its place."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jtool import _cpu
from jtool._cpu.features import moments_by_blocks, with_batches_as_rows
from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import moments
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
    rows = x.reshape(-1, x.shape[-1])
    features = _cpu.choose(with_batches_as_rows(_features), lambda x: _features(x).ravel(), rows)
    features = in_hertz(features.reshape(-1, len(NAMES)), sample_rate)
    return features.reshape(*x.shape[:-1], len(NAMES))


def _features(rows: Array, by_blocks: bool = False) -> Array:
    dtype = rows.dtype if rows.dtype == jnp.float64 else jnp.float32
    found = moments_by_blocks(moments, rows, dtype) if by_blocks else moments(rows.astype(dtype))
    return describe(found, rows.shape[1])

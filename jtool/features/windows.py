"""Features of signals of one length. Samples are the last axis, and features take its place."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jtool._cpu.features import as_one_kernel, gradient_by_blocks, moments_by_blocks
from jtool._cpu.rowwise import Rowwise
from jtool._cpu.threads import in_parts, threads_for
from jtool.features.formulas import describe, in_hertz
from jtool.features.gradient import gradient
from jtool.features.moments import COUNT, Moments, moments
from jtool.features.names import NAMES


def extract(x: ArrayLike, sample_rate: ArrayLike) -> Array:
    """The 30 features of each signal, `[..., samples]` → `[..., 30]`, in the order of `NAMES`.

    `sample_rate` is a scalar, in Hz. Float64 stays float64 where JAX allows it; integers and
    narrower floats are computed in float32. `jit`, `vmap`, `grad` and `jvp` all apply. A ratio
    whose denominator is 0, such as a constant signal's kurtosis, is 0.

    >>> extract(jnp.ones((7, 1024)), sample_rate=50_000).shape
    (7, 30)
    """
    if (threads := threads_for(x)) > 1 and not jnp.ndim(sample_rate):
        return _by_threads(jnp.asarray(x), np.asarray(sample_rate, np.float32), threads)
    return _extract(x, sample_rate)


@jax.jit
def _extract(x: ArrayLike, sample_rate: ArrayLike) -> Array:
    x = jnp.asarray(x)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError(f"signals need the shape [..., samples], with samples, not {x.shape}")
    if jnp.iscomplexobj(x):
        raise TypeError(f"signals must be real, not {x.dtype}")
    if jnp.ndim(sample_rate):
        raise ValueError(f"sample_rate must be a scalar, not of shape {jnp.shape(sample_rate)}")
    features = _FEATURES(x.reshape(-1, x.shape[-1]))[: len(NAMES)].T
    return in_hertz(features, sample_rate).reshape(*x.shape[:-1], len(NAMES))


def _by_threads(x: Array, sample_rate: np.ndarray, threads: int) -> Array:
    found = in_parts(partial(_of_part, x, sample_rate), threads, x.size // x.shape[-1])
    found = found.reshape(*x.shape[:-1], len(NAMES))
    return jax.device_put(found, x.device if x.committed else None)


@partial(jax.jit, static_argnames="size")
def _of_part(x: Array, sample_rate: Array, first: Array, size: int) -> Array:
    found = moments_by_blocks(moments, x.reshape(-1, x.shape[-1]), (first, size))
    return in_hertz(describe(found, x.shape[-1]), sample_rate)


def _plain(rows: Array) -> Array:
    return _described(moments(_floats(rows)), rows.shape[1])


def _fast(rows: Array) -> Array:
    found = moments_by_blocks(lambda block, **steps: moments(_floats(block), **steps), rows)
    return _described(found, rows.shape[1])


def _gradient(rows: Array, values: Array, by_values: Array) -> Array:
    def by_moments(parts: list[Array]) -> list[Array]:
        _, pull_back = jax.vjp(lambda m: describe(Moments.of_stack(m), rows.shape[1]), parts)
        (through_features,) = pull_back(by_values[: len(NAMES)].T)
        return [a + b for a, b in zip(through_features, by_values[len(NAMES) :], strict=True)]

    def of_block(block: Array, found: Array, by: Array, **steps: Any) -> Array:
        return gradient(_floats(block), Moments.of_stack(found), Moments.of_stack(by), **steps)

    found = values[len(NAMES) :]
    return gradient_by_blocks(of_block, rows, found, as_one_kernel(by_moments, found))


def _described(found: Moments, length: int) -> Array:
    """The features `[30, row]`, and below them the moments, which the gradient needs."""
    return jnp.vstack([describe(found, length).T, *found])


def _floats(rows: Array) -> Array:
    return rows if rows.dtype == jnp.float64 else rows.astype(jnp.float32)


_FEATURES = Rowwise(_plain, _fast, _gradient, len(NAMES) + COUNT)

"""Features of signals of one length. Samples are the last axis, and features take its place."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jtool.backend import on_cpu
from jtool.features import cpu
from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import Moments, Sums, moments
from jtool.features.names import NAMES
from jtool.lanes import SMALL, Keep, cores

_BLOCK = 2**17  # samples on a core at a time, so that no pass but the first leaves the cache
_FFT_ROWS = 4  # the FFT fills its vector registers with four rows
_FFT_IS_SHARED = jax.__version_info__ >= (0, 12)  # among the cores, each of which needs its rows


@jax.jit
def extract(x: ArrayLike, sample_rate: ArrayLike) -> Array:
    """The 30 features of each signal, `[..., samples]` → `[..., 30]`, in the order of `NAMES`.

    `sample_rate` is a scalar, in Hz. Float64 stays float64 where JAX allows it; integers and
    narrower floats are computed in float32. `jit`, `vmap` and `grad` all apply. A ratio whose
    denominator is 0, such as a constant signal's kurtosis, is 0.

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
    features = _features(x.reshape(-1, x.shape[-1])).reshape(-1, len(NAMES))
    return in_hertz(features, sample_rate).reshape(*x.shape[:-1], len(NAMES))


# The functions below take `[row, sample]` and give `[row * 30]`. Flat results put a caller's batch
# axis first in both forms, and JAX needs a function and its custom derivative to agree on that.


def _plain(rows: Array) -> Array:
    return describe(moments(_floating(rows)), rows.shape[1]).ravel()


@jax.custom_batching.custom_vmap
def _blocked(rows: Array) -> Array:
    if rows.size < SMALL or not on_cpu():
        return _plain(rows)

    def of_block(block: Array, keep: Keep, sums: Sums) -> Moments:
        return moments(_floating(block), transform=lambda z: keep(jnp.fft.rfft(keep(z))), sums=sums)

    count, samples = rows.shape
    group = _FFT_ROWS if count > _FFT_ROWS else 1
    most = _BLOCK // samples
    if alone := _FFT_IS_SHARED and group > 1 and most < group * cores():
        group *= min(cores(), -(-count // group))
    found = cpu.moments_by_blocks(of_block, rows, most, group=group, alone=alone)
    return describe(found, samples).ravel()


@_blocked.def_vmap
def _blocked_vmap(size: int, _batched: list[bool], rows: Array) -> tuple[Array, bool]:
    """A caller's batch axis becomes more rows; mapped over the loop, it would swell each block."""
    return _blocked(rows.reshape(-1, rows.shape[2])).reshape(size, rows.shape[1] * len(NAMES)), True


@jax.custom_jvp
def _features(rows: Array) -> Array:
    return _blocked(rows)


@_features.defjvp
def _features_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Derivatives are those of the plain form: a custom batching rule has no transpose."""
    return jax.jvp(_plain, primals, tangents)


def _floating(x: Array) -> Array:
    return x.astype(x.dtype if x.dtype == jnp.float64 else jnp.float32)

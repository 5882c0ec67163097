"""Features of signals of one length, `[..., samples]` → `[..., 30]`."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jtool.features.formulas import describe
from jtool.features.names import NAMES


@jax.jit
def extract(x: ArrayLike, *, sample_rate: ArrayLike) -> Array:
    """The 30 features of each signal along the last axis, in the order of `NAMES`."""
    x = jnp.asarray(x)
    x = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    rows = x.reshape(-1, x.shape[-1])
    features = describe(rows, x.shape[-1], jnp.asarray(sample_rate, x.dtype), jnp.fft.rfft)
    return features.reshape(*x.shape[:-1], len(NAMES))

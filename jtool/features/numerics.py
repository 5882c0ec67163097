"""Arithmetic whose value and gradient stay finite on dead channels."""

import jax
import jax.numpy as jnp
from jax import Array


@jax.custom_jvp
def ratio(top: Array, bottom: Array) -> Array:
    """`top / bottom`, and 0 where `bottom` is 0."""
    return jnp.where(bottom == 0, 0, top / jnp.where(bottom == 0, 1, bottom))


@ratio.defjvp
def _ratio_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """The usual rule squares `bottom`, which leaves float32's range long before the result does."""
    value = ratio(*primals)
    inverse = ratio(jnp.ones_like(value), primals[1])
    return value, (tangents[0] - value * tangents[1]) * inverse


@jax.custom_jvp
def root(x: Array) -> Array:
    """The square root, with slope 0 at 0."""
    return jnp.sqrt(x)


@root.defjvp
def _root_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value = root(*primals)
    return value, tangents[0] * ratio(jnp.full_like(value, 0.5), value)


def typical(x: Array) -> Array:
    """The median of each row's first, middle and last value, `[row, 1]`, taken as a constant."""
    first, middle, last = (x[:, i : i + 1] for i in (0, x.shape[1] // 2, x.shape[1] - 1))
    return jax.lax.stop_gradient(
        jnp.clip(middle, jnp.minimum(first, last), jnp.maximum(first, last))
    )


@jax.custom_jvp
def extremes(x: Array) -> tuple[Array, Array]:
    """Each row's maximum and minimum."""
    return x.max(1), x.min(1)


@extremes.defjvp
def _extremes_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[tuple, tuple]:
    """The usual rule divides by how many values equal the extreme.

    Where XLA computes a caller's signal twice, with other rounding, none does.
    """
    (x,), (dx,) = primals, tangents
    rows = jnp.arange(x.shape[0])
    return extremes(x), (dx[rows, x.argmax(1)], dx[rows, x.argmin(1)])

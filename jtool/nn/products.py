"""The three matrix products that layers are made of."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

ROW_BLOCK = 256  # the fewest rows that a CPU multiplies at full speed


def _dot(a: Array, b: Array, dtype: DTypeLike) -> Array:
    if jnp.dtype(dtype) == jnp.float32:
        return a @ b
    return jnp.matmul(a.astype(dtype), b.astype(dtype), preferred_element_type=jnp.float32)


def _kernel_gradient(x: Array, dy: Array, dtype: DTypeLike) -> Array:
    # XLA's CPU backend is faster at transposing and then multiplying than at doing both at once.
    return _dot(lax.optimization_barrier(x.T), dy, dtype)


def project(
    x: Float[Array, "*rows inputs"],
    kernel: Float[Array, "inputs outputs"],
    dtype: DTypeLike,
    active: Bool[Array, "*rows"] | None = None,
) -> Float[Array, "*rows outputs"]:
    """`x @ kernel` with its factors, and those of its gradients, rounded to `dtype`.

    Rows outside `active` give zero. In a large product they also cost nothing.
    """
    rows = x.reshape(-1, x.shape[-1])
    if active is None:
        y = _all_rows(rows, kernel, dtype)
    elif len(rows) < 2 * ROW_BLOCK or min(kernel.shape) < ROW_BLOCK:
        y = jnp.where(active.reshape(-1, 1), _all_rows(rows, kernel, dtype), 0)
    else:
        y = _active_rows(rows, kernel, active.ravel(), dtype)
    return y.reshape(*x.shape[:-1], kernel.shape[1])


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _all_rows(x: Array, kernel: Array, dtype: DTypeLike) -> Array:
    return _dot(x, kernel, dtype)


def _all_rows_backward(dtype: DTypeLike, saved: tuple[Array, Array], dy: Array) -> tuple:
    x, kernel = saved
    return _dot(dy, kernel.T, dtype), _kernel_gradient(x, dy, dtype)


_all_rows.defvjp(lambda x, k, dtype: (_dot(x, k, dtype), (x, k)), _all_rows_backward)


def _blocks(active: Array) -> tuple[Array, Array]:
    """Indices `[block, row]` of the active rows, then out of range; and the blocks in use."""
    room = -(-len(active) // ROW_BLOCK) * ROW_BLOCK
    (indices,) = jnp.nonzero(active, size=room, fill_value=room)
    return indices.reshape(-1, ROW_BLOCK), -(-active.sum() // ROW_BLOCK)


def _take(x: Array, rows: Array) -> Array:
    return x.at[rows].get(mode="fill", fill_value=0)


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def _active_rows(x: Array, kernel: Array, active: Array, dtype: DTypeLike) -> Array:
    blocks, used = _blocks(active)

    def multiply(i: Array, packed: Array) -> Array:
        return packed.at[i].set(_dot(_take(x, blocks[i]), kernel, dtype))

    packed = jnp.zeros((*blocks.shape, kernel.shape[1]), x.dtype)
    packed = lax.fori_loop(0, used, multiply, packed).reshape(blocks.size, -1)
    return _take(packed, jnp.where(active, jnp.cumsum(active) - 1, blocks.size))


def _active_rows_backward(dtype: DTypeLike, saved: tuple[Array, ...], dy: Array) -> tuple:
    x, kernel, active = saved
    blocks, used = _blocks(active)

    def accumulate(i: Array, total: Array) -> Array:
        return total + _kernel_gradient(_take(x, blocks[i]), _take(dy, blocks[i]), dtype)

    dkernel = lax.fori_loop(0, used, accumulate, jnp.zeros_like(kernel))
    return _active_rows(dy, kernel.T, active, dtype), dkernel, None


_active_rows.defvjp(
    lambda x, k, active, dtype: (_active_rows(x, k, active, dtype), (x, k, active)),
    _active_rows_backward,
)


def mix(
    matrix: Float[Array, "#graph out node"], x: Float[Array, "graph node feature"]
) -> Float[Array, "graph out feature"]:
    """Weighted sums of each graph's nodes."""
    return jnp.matmul(matrix, x, precision="highest")

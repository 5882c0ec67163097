"""The products that layers are made of: rows times a kernel, and sums over a graph's nodes."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from jtool.backend import apart, on_cpu

ROW_BLOCKS = (512, 128)  # active rows go in blocks of the first size, and the rest in the second
WIDE = 256  # with fewer columns, a shortcut costs more to compile and arrange than it saves
FEW_NODES = 8  # up to here, XLA's CPU backend is faster at a written-out sum than at a product


def project(
    x: Float[Array, "*rows inputs"], kernel: Float[Array, "inputs outputs"], dtype: DTypeLike
) -> Float[Array, "*rows outputs"]:
    """`x @ kernel` with its factors, and those of its gradients, rounded to `dtype`."""
    return _all_rows(x.reshape(-1, len(kernel)), kernel, dtype).reshape(*x.shape[:-1], -1)


def project_sum(
    terms: list[tuple[Float[Array, "*rows inputs"], Array, Bool[Array, "*rows"] | None]],
    bias: Float[Array, " outputs"],
    dtype: DTypeLike,
) -> Float[Array, "*rows outputs"]:
    """`bias` plus the sum of `project(x, kernel)` over the `(x, kernel, active)` terms.

    A row outside `active` adds nothing, and in a large product on a CPU it costs nothing either.
    """
    x = terms[0][0]
    y = jnp.broadcast_to(bias.astype(x.dtype), (*x.shape[:-1], len(bias)))
    rows = y.size // len(bias)
    for x, kernel, active in terms:
        if active is None:
            y += project(x, kernel, dtype)
        elif on_cpu() and rows >= ROW_BLOCKS[0] and min(kernel.shape) >= 2 * WIDE:
            flat = y.reshape(rows, -1), x.reshape(rows, -1)
            y = _add_active_rows(*flat, kernel, active.ravel(), dtype).reshape(y.shape)
        else:
            y += jnp.where(active[..., None], project(x, kernel, dtype), 0)
    return y


@jax.custom_vjp
def mix(
    matrix: Float[Array, "#graph out node"], x: Float[Array, "graph node feature"]
) -> Float[Array, "graph out feature"]:
    """`matrix @ x` for each graph, always at full precision."""
    if x.shape[1] > FEW_NODES or x.shape[2] <= FEW_NODES:
        return jnp.matmul(matrix, x, precision="highest")
    first, *rest = (matrix[:, :, n, None] * x[:, None, n] for n in range(x.shape[1]))
    return sum(rest, first)


def _mix_backward(saved: tuple[Array, Array], dy: Array) -> tuple[Array, Array]:
    matrix, x = saved
    dmatrix = jnp.matmul(dy, x.mT, precision="highest")
    return dmatrix.sum(0, keepdims=True) if len(matrix) == 1 else dmatrix, mix(matrix.mT, dy)


mix.defvjp(lambda matrix, x: (mix(matrix, x), (matrix, x)), _mix_backward)


def weighted_total(
    weights: Float[Array, "graph node"], x: Float[Array, "graph node feature"]
) -> Float[Array, " feature"]:
    """The weighted sum of all nodes of all graphs."""
    weights = lax.optimization_barrier(weights)  # or XLA stores one broadcast for all their uses
    return jnp.sum(weights[..., None] * x, (0, 1))


@cache
def has_bfloat16_units() -> bool:
    """False only on a CPU that is known to lack them."""
    flags = Path("/proc/cpuinfo")
    return not on_cpu() or not flags.exists() or b"bf16" in flags.read_bytes()


def _dot(a: Array, b: Array, dtype: DTypeLike) -> Array:
    if jnp.dtype(dtype) == jnp.float32:
        return a @ b
    if jnp.dtype(dtype) == jnp.bfloat16 and not has_bfloat16_units():
        return lax.reduce_precision(a, 8, 7) @ lax.reduce_precision(b, 8, 7)  # the same, faster
    return jnp.matmul(a.astype(dtype), b.astype(dtype), preferred_element_type=jnp.float32)


def _kernel_gradient(x: Array, dy: Array, dtype: DTypeLike) -> Array:
    """`x.T @ dy`. XLA's fastest CPU kernel needs the transpose in memory."""
    if not on_cpu() or dy.shape[1] < WIDE:
        return _dot(x.T, dy, dtype)
    return apart(lambda: _dot(lax.optimization_barrier(x.T), dy, dtype))


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _all_rows(x: Array, kernel: Array, dtype: DTypeLike) -> Array:
    return _dot(x, kernel, dtype)


def _all_rows_backward(dtype: DTypeLike, saved: tuple[Array, Array], dy: Array) -> tuple:
    x, kernel = saved
    return _dot(dy, kernel.T, dtype), _kernel_gradient(x, dy, dtype)


_all_rows.defvjp(lambda x, k, dtype: (_dot(x, k, dtype), (x, k)), _all_rows_backward)


def _over_blocks(update: Callable[[Any, Array], Any], value: Any, active: Array) -> Any:
    """Fold `update(value, rows)` over the active rows' indices, filled up with one out of range."""
    large, small = ROW_BLOCKS
    (rows,) = jnp.nonzero(active, size=len(active) + small, fill_value=len(active))
    count = active.sum()

    def visit(size: int, i: Array, value: Any) -> Any:
        return update(value, lax.dynamic_slice_in_dim(rows, i * size, size))

    value = lax.fori_loop(0, count // large, partial(visit, large), value)
    first, last = count // large * (large // small), -(-count // small)
    return lax.fori_loop(first, last, partial(visit, small), value)


def _take(x: Array, rows: Array) -> Array:
    return x.at[rows].get(mode="fill", fill_value=0)


@partial(jax.custom_vjp, nondiff_argnums=(4,))
def _add_active_rows(y: Array, x: Array, kernel: Array, active: Array, dtype: DTypeLike) -> Array:
    def add(y: Array, rows: Array) -> Array:
        return y.at[rows].add(_dot(_take(x, rows), kernel, dtype), mode="drop")

    return _over_blocks(add, y, active)


def _add_active_rows_backward(dtype: DTypeLike, saved: tuple[Array, ...], dy: Array) -> tuple:
    x, kernel, active = saved

    def add(totals: tuple[Array, Array], rows: Array) -> tuple[Array, Array]:
        dx, dkernel = _all_rows_backward(dtype, (_take(x, rows), kernel), _take(dy, rows))
        return totals[0].at[rows].set(dx, mode="drop"), totals[1] + dkernel

    return dy, *_over_blocks(add, (jnp.zeros_like(x), jnp.zeros_like(kernel)), active), None


_add_active_rows.defvjp(
    lambda y, x, k, active, dtype: (_add_active_rows(y, x, k, active, dtype), (x, k, active)),
    _add_active_rows_backward,
)

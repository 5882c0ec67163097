"""A product that skips the rows which are not needed, such as those of empty node slots."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jtool._cpu.switch import unfused

ROW_BLOCKS = (512, 128)  # active rows go in blocks of the first size, and the rest in the second
LEAST = 512  # rows, inputs and outputs; a smaller product saves less than the arranging costs


def on_active_rows(x: Array, kernel: Array, active: Array) -> Array:
    """`x @ kernel` in the `active` rows, and 0 in the others."""
    # Under `shard_map`, adding this zero makes JAX sum the kernel's gradient over the devices.
    return _product(x, kernel + jnp.zeros_like(x, shape=()), active)


@jax.custom_jvp
def _product(x: Array, kernel: Array, active: Array) -> Array:
    def fill(y: Array, rows: Array) -> Array:
        return y.at[rows].set(_take(x, rows) @ kernel, mode="drop")

    return _over_blocks(fill, jnp.zeros_like(x, shape=(len(x), kernel.shape[1])), active)


@_product.defjvp
def _product_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    dy = _linear.bind(*primals, *tangents[:2], forward=_derivative, backward=_gradients)
    return _product(*primals), dy


def _derivative(x: Array, kernel: Array, active: Array, dx: Array, dkernel: Array) -> Array:
    return jnp.where(active[:, None], dx @ kernel + x @ dkernel, 0)


def _gradients(x: Array, kernel: Array, active: Array, dy: Array) -> tuple[Array, Array]:
    def add(totals: tuple[Array, Array], rows: Array) -> tuple[Array, Array]:
        block, part = _take(x, rows), _take(dy, rows)
        # XLA's fastest product needs the transpose in memory.
        dkernel = unfused(lambda: lax.optimization_barrier(block.T) @ part)
        return totals[0].at[rows].set(part @ kernel.T, mode="drop"), totals[1] + dkernel

    return _over_blocks(add, (jnp.zeros_like(x), jnp.zeros_like(kernel)), active)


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
    return jnp.asarray(x).at[rows].get(mode="fill", fill_value=0)


# JAX cannot transpose a loop whose count depends on data, `custom_vjp` forbids forward mode, and
# `linear_call` forbids `vmap`. So the derivative is a primitive: it computes `forward`, and its
# transpose by the last two operands is `backward`.
_linear = Primitive("active_rows_derivative")


def _evaluate(*operands: Array, forward: Callable, backward: Callable) -> Array:
    return forward(*operands)


def _shape(*operands: Any, forward: Callable, backward: Callable) -> Any:
    x, kernel, *_ = operands
    return x.update(shape=(*x.shape[:-1], kernel.shape[-1]))


def _jvp(primals: list[Array], tangents: list[Any], forward: Callable, backward: Callable) -> Any:
    return jax.jvp(forward, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))


def _transpose(dy: Any, *operands: Any, forward: Callable, backward: Callable) -> list[Any]:
    found = None, None, None, *backward(*operands[:3], ad.instantiate_zeros(dy))
    return [g if ad.is_undefined_primal(a) else None for a, g in zip(operands, found, strict=True)]


def _batch(axis: Any, operands: list[Array], dims: list[int | None], **rules: Callable) -> Any:
    if all(dim is None for dim in dims):
        return _linear.bind(*operands, **rules), None
    moved = map(partial(batching.bdim_at_front, size=axis.size), operands, dims)
    return _linear.bind(*moved, **{name: jax.vmap(rule) for name, rule in rules.items()}), 0


_linear.def_impl(_evaluate)
_linear.def_abstract_eval(_shape)
mlir.register_lowering(_linear, mlir.lower_fun(_evaluate, multiple_results=False))
ad.primitive_jvps[_linear] = _jvp
ad.primitive_transposes[_linear] = _transpose
batching.fancy_primitive_batchers[_linear] = _batch

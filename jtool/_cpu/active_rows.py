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
    return _product(*primals), _linear.bind(*primals, *tangents[:2])


def _derivative(x: Array, kernel: Array, active: Array, dx: Array, dkernel: Array) -> Array:
    return jnp.where(active[:, None], dx @ kernel + x @ dkernel, 0)


def _gradients(dy: Array, x: Array, kernel: Array, active: Array, *tangents: Any) -> list[Any]:
    def add(totals: tuple[Array, Array], rows: Array) -> tuple[Array, Array]:
        part = _take(ad.instantiate_zeros(dy), rows)
        dx = totals[0].at[rows].set(part @ kernel.T, mode="drop")
        block = _take(x, rows)  # XLA's fastest product needs its transpose in memory
        return dx, totals[1] + unfused(lambda: lax.optimization_barrier(block.T) @ part)

    found = _over_blocks(add, (jnp.zeros_like(x), jnp.zeros_like(kernel)), active)
    wanted = map(ad.is_undefined_primal, tangents)
    return [None] * 3 + [g if want else None for g, want in zip(found, wanted, strict=True)]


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
# `linear_call` forbids `vmap`. So `_derivative` is a primitive, with a transpose of its own.
_linear = Primitive("active_rows_derivative")
_linear.def_impl(_derivative)
_linear.def_abstract_eval(lambda x, kernel, *_: x.update(shape=(x.shape[0], kernel.shape[1])))
mlir.register_lowering(_linear, mlir.lower_fun(_derivative, multiple_results=False))
ad.primitive_transposes[_linear] = _gradients
ad.primitive_jvps[_linear] = lambda a, da: jax.jvp(
    _derivative, [*a], [*map(ad.instantiate_zeros, da)]
)
batching.fancy_primitive_batchers[_linear] = lambda axis, a, dims: (
    jax.vmap(_derivative, tuple(dims), axis_size=axis.size)(*a),
    0,
)

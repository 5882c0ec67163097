"""A function of rows with a fast CPU form and a fast gradient, under all of JAX's transformations.

`custom_vjp` would rule out forward mode, and `custom_vmap` has no transpose, so the function, its
slope and its gradient are three primitives. Each picks its form when it is lowered, as `choose`
does, but traces only that form. Under `vmap` the batch axis becomes more rows; mapped over a loop
over blocks, it would swell each block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jtool._cpu.switch import SCOPE, allowed


@dataclass(frozen=True, repr=False)
class Rowwise:
    """A function from `[row, sample]` to `[value, row]`, in which no row affects another."""

    plain: Callable[[Array], Array]
    fast: Callable[[Array], Array]
    gradient: Callable[[Array, Array, Array], Array]  # rows, values, their cotangent → the rows'
    values: int  # how many there are; they are float32, unless the rows are float64

    def __call__(self, rows: Array) -> Array:
        return _values.bind(rows, function=self) if allowed() else self.plain(rows)


def _plain_values(rows: Array, *, function: Rowwise) -> Array:
    return function.plain(rows)


def _plain_slope(rows: Array, _values: Array, tangent: Array, *, function: Rowwise) -> Array:
    return jax.jvp(function.plain, (rows,), (tangent,))[1]


def _plain_gradient(rows: Array, _values: Array, cotangent: Array, *, function: Rowwise) -> Array:
    return jax.vjp(function.plain, rows)[1](cotangent)[0]


def _values_type(rows: Any, *, function: Rowwise) -> Any:
    dtype = jnp.dtype(jnp.float64 if rows.dtype == jnp.float64 else jnp.float32)
    sharding = rows.sharding.update(spec=jax.P(None, rows.sharding.spec[0]))
    shape = function.values, rows.shape[0]
    return rows.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)


def _has_blocks(rows: Array) -> bool:
    """Whether there is a known number of samples, and no device is known to hold just some."""
    is_spread = any(jax.typeof(rows).sharding.spec)
    return not (is_spread or any(map(jax.export.is_symbolic_dim, rows.shape))) and rows.size > 0


def _primitive(
    name: str, plain: Callable, fast: str | None, result_type: Callable, row_axes: Sequence[int]
) -> Primitive:
    """`row_axes` says where the rows are in each argument, and last in the result."""
    primitive = Primitive(name)

    def on_cpu(*arrays: Array, function: Rowwise) -> Array:
        if fast and _has_blocks(arrays[0]):
            with jax.named_scope(SCOPE):
                return getattr(function, fast)(*arrays)
        return plain(*arrays, function=function)

    def batched(arrays: Sequence[Array], axes: Sequence, function: Rowwise) -> tuple[Array, int]:
        if axes[0] is None and not fast:  # many slopes at one point share most of their work
            return jax.vmap(partial(plain, function=function), tuple(axes))(*arrays), 0
        size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)
        merged = [
            jax.lax.collapse(jnp.moveaxis(batching.bdim_at_front(a, axis, size), 0, at), at, at + 2)
            for a, axis, at in zip(arrays, axes, row_axes, strict=False)
        ]
        found, at = primitive.bind(*merged, function=function), row_axes[-1]
        count = arrays[0].shape[axes[0] == 0]
        return found.reshape(*found.shape[:at], size, count, *found.shape[at + 1 :]), at

    def plain_jvp(arrays: Sequence[Array], tangents: Sequence, function: Rowwise) -> tuple:
        filled = tuple(map(ad.instantiate_zeros, tangents))
        return jax.jvp(partial(plain, function=function), tuple(arrays), filled)

    primitive.def_impl(plain)
    primitive.def_abstract_eval(result_type)
    mlir.register_lowering(primitive, mlir.lower_fun(plain, multiple_results=False))
    mlir.register_lowering(primitive, mlir.lower_fun(on_cpu, multiple_results=False), "cpu")
    batching.primitive_batchers[primitive] = batched
    ad.primitive_jvps[primitive] = plain_jvp
    return primitive


_values = _primitive("row_values", _plain_values, "fast", _values_type, (0, 1))
_slope = _primitive("row_slope", _plain_slope, None, lambda *a, function: a[1], (0, 1, 0, 1))
_gradient = _primitive(
    "row_gradient", _plain_gradient, "gradient", lambda *a, function: a[0], (0, 1, 1, 0)
)


def _values_jvp(arrays: Sequence[Array], tangents: Sequence[Array], function: Rowwise) -> tuple:
    values = _values.bind(*arrays, function=function)
    return values, _slope.bind(*arrays, values, *tangents, function=function)


def _transpose(other: Primitive, cotangent: Any, *arrays: Any, function: Rowwise) -> tuple:
    filled = ad.instantiate_zeros(cotangent)
    return None, None, other.bind(*arrays[:2], filled, function=function)


ad.primitive_jvps[_values] = _values_jvp
ad.primitive_transposes[_slope] = partial(_transpose, _gradient)
ad.primitive_transposes[_gradient] = partial(_transpose, _slope)

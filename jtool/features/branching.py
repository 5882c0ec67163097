"""A branch under `jit` that costs nothing while it is not needed, also under `vmap`."""

from collections.abc import Callable
from typing import TypeVar

import jax
from jax import Array, lax

T = TypeVar("T")


def rarely(needed: Array, general: Callable[[], T], usual: Callable[[], T]) -> T:
    """`general()` if it is `needed`, and else `usual()`. The first must be right in both cases.

    Under `vmap`, a plain `cond` runs both. Here the whole batch takes one of them.
    """
    return lax.cond(_anywhere(needed), general, usual)


@jax.custom_batching.custom_vmap
def _anywhere(holds: Array) -> Array:
    return holds


@_anywhere.def_vmap
def _anywhere_vmap(_size: int, _batched: list[bool], holds: Array) -> tuple[Array, bool]:
    return _anywhere(holds.any()), False

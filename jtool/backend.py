"""Telling XLA's backends apart, and steering the one for CPUs."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax

T = TypeVar("T")


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def apart(work: Callable[[], T]) -> T:
    """`work()`, in a branch that is always taken, though XLA cannot tell.

    So it fuses the work with nothing around it, and gives each result memory of its own. A
    transpose, for one, is ten times slower on a CPU when it is fused with the work before it.
    """
    if not on_cpu():
        return work()
    nothing = partial(jax.tree.map, jnp.zeros_like, jax.eval_shape(work))
    return lax.cond(lax.optimization_barrier(True), work, nothing)

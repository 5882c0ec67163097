"""The one switch for all tricks, and the means of steering XLA that several of them share."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

T = TypeVar("T")

SCOPE = "cpu_trick"  # in the names of a trick's operations, as a profile or an export shows them


def allowed() -> bool:
    """Whether a CPU's program may hold tricks: unless `JTOOL_CPU_TRICKS` is 0 when JAX traces."""
    return os.environ.get("JTOOL_CPU_TRICKS") != "0"


def choose(fast: Callable[..., T], plain: Callable[..., T], *arrays: Any) -> T:
    """`fast(*arrays)` in a program that is lowered for a CPU, and `plain(*arrays)` in any other.

    With `JTOOL_CPU_TRICKS=0` when JAX traces, it is `plain` everywhere.
    """
    if not allowed():
        return plain(*arrays)

    def trick(*arrays: Any) -> T:
        with jax.named_scope(SCOPE):
            return fast(*arrays)

    return lax.platform_dependent(*arrays, cpu=trick, default=plain)


def unfused(work: Callable[[], T]) -> T:
    """`work()`, in a branch that is always taken, so that XLA fuses it with nothing around it."""
    nothing = partial(jax.tree.map, jnp.zeros_like, jax.eval_shape(work))
    return lax.cond(lax.optimization_barrier(True), work, nothing)

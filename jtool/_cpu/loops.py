"""A loop whose count is an argument. On a GPU, each of its rounds would wait for the host."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def scan_first(
    step: Callable[[Any, Any], tuple[Any, Any]], state: Any, rows: Any, *, count: jax.Array
) -> tuple[Any, Any]:
    """`lax.scan(step, state, rows)` over the first `count` rows. The others' results are zeros."""

    def row(i: Any) -> Any:
        return jax.tree.map(lambda a: jax.lax.dynamic_index_in_dim(a, i, keepdims=False), rows)

    def visit(i: jax.Array, carried: tuple[Any, Any]) -> tuple[Any, Any]:
        after, result = step(carried[0], row(i))
        put = jax.lax.dynamic_update_index_in_dim
        return after, jax.tree.map(lambda every, own: put(every, own, i, 0), carried[1], result)

    size, like = len(jax.tree.leaves(rows)[0]), jax.eval_shape(step, state, row(0))[1]
    results = jax.tree.map(lambda a: jnp.zeros((size, *a.shape), a.dtype), like)
    return jax.lax.fori_loop(0, count, visit, (state, results))

"""Faster forms of the steps in `jtool.graphs.distances`."""

from collections.abc import Callable
from typing import TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.lanes import Keep, map_blocks

T = TypeVar("T")

BLOCK_VALUES = 2**17  # windows of this many values in all stay in a core's cache
STRIPS = 16
FEW = 16  # up to so many sensors, elementwise products are faster than a batched matrix product


def sums_by_blocks(
    sums: Callable[[Array], tuple[Array, Array]], x: Array, shift: Array
) -> tuple[Array, Array]:
    """`sums(x − shift)`: each sensor's sum and each pair's sum of products, with windows last."""
    _, sensors, values = x.shape
    most = BLOCK_VALUES // (sensors * values)
    if sensors > FEW or values < STRIPS**2 or values % STRIPS:
        return map_blocks(lambda block, keep: sums(keep(block[0] - block[1])), (x, shift), most)

    def by_strips(block: tuple[Array, Array], keep: Keep) -> Array:
        """One triangle's diagonals, folded elementwise onto a narrow strip and then summed."""
        strips = jnp.split(keep(block[0] - block[1]), STRIPS, axis=-1)
        pairs = [sum(z[:, : sensors - gap] * z[:, gap:] for z in strips) for gap in range(sensors)]
        return keep(jnp.concatenate([sum(strips), *pairs], axis=1)).sum(-1).T

    totals, diagonals = jnp.split(map_blocks(by_strips, (x, shift), 4 * most), [sensors])
    p, q = np.indices((sensors, sensors))
    return totals, diagonals[np.cumsum([0, *range(sensors, 1, -1)])[abs(p - q)] + np.minimum(p, q)]


def loop_with_stored_terms(
    count: int, term: Callable[[T, Array | int], Array], update: Callable[[T, Array], T], state: T
) -> T:
    """`state = update(state, term(state, i))` for each `i < count`.

    The next term is carried along, since XLA would otherwise compute it anew for each of its uses.
    """

    def step(i: Array, carry: tuple[T, Array]) -> tuple[T, Array]:
        state = update(*carry)
        return state, term(state, (i + 1) % count)

    return lax.fori_loop(0, count, step, (state, term(state, 0)))[0]

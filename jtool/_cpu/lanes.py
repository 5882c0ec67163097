"""Work on many rows a block at a time, with each block kept on one CPU core from start to end.

Left to itself, XLA shares every operation out among the cores, so that all intermediate values
travel between their caches, and it may run an FFT on one core alone. A lane is a chain of
operations that keeps one core busy. Lanes rest on how XLA schedules work; results do not.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.switch import unfused
from jtool.cores import usable_cores

Rows = TypeVar("Rows")  # an array with rows first, or a tree of them
Result = TypeVar("Result")  # an array with rows last, or a tree of them
Keep = Callable[[Array], Array]  # gives its argument back
Lane = Callable[[Array], tuple[Array, list[Array]]]  # first row number → result, and kept values

SMALL = 2**16  # values; with fewer, lanes take longer to compile than they ever save
_MOST_LANES = 4  # XLA has no more workers for one program
_FILLERS = 10  # XLA hands work to another thread only when over nine operations are ready


def map_blocks(
    work: Callable[[Rows, Keep], Result],
    rows: Rows,
    most: int,
    *,
    group: int = 1,
    alone: bool = False,
) -> Result:
    """`work(block, keep)` for blocks of up to `most` of the `rows`.

    A block has a multiple of `group` rows, among which the last one may repeat. `work` should pass
    each large value that XLA stores through `keep`, or another lane reuses the memory, and waits.
    With `alone` there is one lane, for work that XLA shares out well.
    """
    count, lanes, steps, size = _plan(rows, most, group, alone)
    if lanes == steps == 1 and size == count:
        return work(rows, lambda value: value)
    results: list[Result] = []  # one row's shapes; the loop is faster with one stack than a tree

    def stacked(block: Rows, keep: Keep) -> Array:
        result = work(block, keep)
        results.append(jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[:-1], a.dtype), result))
        return jnp.vstack([a.reshape(-1, size) for a in jax.tree.leaves(result)])

    def step(first: Array) -> Array:
        found, read = _side_by_side(_lane(stacked, rows, size), lanes, lambda i: first + i * size)
        return _after(read, jnp.concatenate(found, 1))

    found = lax.map(step, jnp.arange(steps) * (lanes * size))
    found = found.swapaxes(0, 1).reshape(found.shape[1], -1)[:, :count]
    leaves, structure = jax.tree.flatten(results[0])
    parts = jnp.split(found, np.cumsum([leaf.size for leaf in leaves[:-1]], dtype=int))
    shaped = [part.reshape(*leaf.shape, -1) for part, leaf in zip(parts, leaves, strict=True)]
    return jax.tree.unflatten(structure, shaped)


def fill_blocks(
    work: Callable[[Rows, Keep], Array],
    rows: Rows,
    most: int,
    *,
    group: int = 1,
    alone: bool = False,
) -> Array:
    """`map_blocks` for a result like the first array of `rows`, which is written in place.

    Every operation of `work` sees the same rounding of a block, however XLA computed the rows.
    """
    lead = jax.tree.leaves(rows)[0]
    count, lanes, steps, size = _plan(rows, most, group, alone)

    def step(number: Array, result: Array) -> Array:
        def first(lane: int) -> Array:  # the last block overlaps the one before it
            return jnp.minimum((number * lanes + lane) * size, max(count - size, 0))

        found, read = _side_by_side(_lane(work, rows, size), lanes, first)
        for lane, block in enumerate(found):
            result = lax.dynamic_update_slice_in_dim(
                result, block[:count], _after(read, first(lane)), 0
            )
        return result

    if steps == 1:
        return unfused(lambda: step(jnp.int32(0), jnp.zeros_like(lead)))
    return lax.fori_loop(0, steps, step, jnp.zeros_like(lead))


def cores() -> int:
    """How many cores can have a lane."""
    return min(usable_cores(), _MOST_LANES)


def _plan(rows: Rows, most: int, group: int, alone: bool) -> tuple[int, int, int, int]:
    """The numbers of rows, of lanes, of blocks in a lane, and of rows in a block."""
    lead = jax.tree.leaves(rows)[0]
    count, groups = len(lead), -(-len(lead) // group)
    lanes = 1 if alone or lead.size < SMALL else min(cores(), groups)
    steps = -(-groups // (lanes * max(most // group, 1)))
    return count, lanes, steps, group * -(-groups // (lanes * steps))


def _lane(work: Callable[[Rows, Keep], Array], rows: Rows, size: int) -> Lane:
    @jax.jit
    def lane(first: Array) -> tuple[Array, list[Array]]:
        # A gather, since XLA would fuse a dynamic slice into each use and then not vectorise it.
        block = jax.tree.map(lambda a: a.at[first + jnp.arange(size)].get(mode="clip"), rows)
        kept: dict[int, Array] = {}
        return work(block, lambda value: kept.setdefault(id(value), value)), [*kept.values()]

    return lane


def _side_by_side(
    lane: Lane, lanes: int, first: Callable[[int], Array]
) -> tuple[Sequence[Array], Array | None]:
    """The results of the blocks from each `first` row on, and a number that must be read.

    Operations are queued in the order of their results, so with fillers between the lanes,
    splitting the queue parts them. Unless something reads them, XLA drops fillers and kept values.
    """
    if lanes == 1:
        return [lane(first(0))[0]], None

    def run() -> list[tuple[list[Array], Array, list[Array]]]:
        fillers = [
            [first(0) - (i * _FILLERS + j) for j in range(_FILLERS)] for i in range(1, lanes)
        ]
        return [(before, *lane(first(i))) for i, before in enumerate([[], *fillers])]

    fillers, results, kept = zip(*unfused(run), strict=True)
    corners = [value[(0,) * value.ndim].real for value in jax.tree.leaves((fillers, kept))]
    return results, reduce(jnp.add, corners)


def _after(read: Array | None, value: Array) -> Array:
    """`value`, for which XLA believes that it needs `read`."""
    if read is None:
        return value
    return jnp.where(lax.optimization_barrier(True), value, read.astype(value.dtype))

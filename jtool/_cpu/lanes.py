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
Part = tuple[Array, int]  # the first row, and how many

SMALL = 2**16  # values; with fewer, lanes take longer to compile than they ever save
MOST_LANES = 4  # XLA's executor has a fixed number of workers for one program
_FILLERS = 10  # XLA hands work to another thread only when over nine operations are ready


def map_blocks(
    work: Callable[[Rows, Keep], Result],
    rows: Rows,
    most: int,
    *,
    group: int = 1,
    alone: bool = False,
    part: Part | None = None,
) -> Result:
    """`work(block, keep)` for blocks of up to `most` of the `rows`.

    A block has a multiple of `group` rows, among which the last one may repeat. `work` should pass
    each large value that XLA stores through `keep`, or another lane reuses the memory, and waits.
    With `alone` there is one lane, for work that XLA shares out well. So there is for a `part` of
    the rows, which is a thread's.
    """
    lead = jax.tree.leaves(rows)[0]
    start, count = part or (0, len(lead))
    lanes, steps, size = _plan(count, most, group, alone or bool(part) or lead.size < SMALL)
    if lanes == steps == 1 and size == len(lead):
        return work(rows, lambda value: value)
    results: list[Result] = []  # one row's shapes; the loop is faster with one stack than a tree

    def stacked(first: Array, keep: Keep) -> Array:
        result = work(_block(rows, first, size), keep)
        results.append(jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[:-1], a.dtype), result))
        return jnp.vstack([a.reshape(-1, size) for a in jax.tree.leaves(result)])

    def step(first: Array) -> Array:
        found, read = _side_by_side(stacked, lanes, lambda i: first + i * size)
        return _after(read, jnp.concatenate(found, 1))

    found = lax.map(step, start + jnp.arange(steps) * (lanes * size))
    found = found.swapaxes(0, 1).reshape(found.shape[1], -1)[:, :count]
    leaves, structure = jax.tree.flatten(results[0])
    parts = jnp.split(found, np.cumsum([leaf.size for leaf in leaves[:-1]], dtype=int))
    shaped = [part.reshape(*leaf.shape, -1) for part, leaf in zip(parts, leaves, strict=True)]
    return jax.tree.unflatten(structure, shaped)


def fill_blocks(
    work: Callable[[Array, Array, Keep], Array],
    rows: Array,
    numbers: Array,
    most: int,
    *,
    group: int = 1,
    alone: bool = False,
) -> Array:
    """Like `map_blocks`, for a result like `rows`. `work` also gets its part of `numbers[:, row]`.

    Every operation of `work` sees the same rounding of a block, however XLA computed the rows.
    """
    count = len(rows)
    lanes, steps, size = _plan(count, most, group, alone or rows.size < SMALL)
    numbers = jnp.pad(numbers, [(0, 0), (0, max(size - count, 0))])

    def of_block(first: Array, keep: Keep) -> Array:
        own = lax.dynamic_slice_in_dim(numbers, first, size, axis=1)
        return work(_block(rows, first, size), own, keep)

    def step(number: Array, result: Array) -> Array:
        def first(lane: int) -> Array:  # the last block overlaps the one before it
            return jnp.minimum((number * lanes + lane) * size, max(count - size, 0))

        found, read = _side_by_side(of_block, lanes, first)
        for lane, block in enumerate(found):
            place = _after(read, first(lane))
            result = lax.dynamic_update_slice_in_dim(result, block[:count], place, 0)
        return result

    if steps == 1:
        return unfused(lambda: step(jnp.int32(0), jnp.zeros_like(rows)))
    return lax.fori_loop(0, steps, step, jnp.zeros_like(rows))


def cores() -> int:
    """How many cores can have a lane."""
    return min(usable_cores(), MOST_LANES)


def _plan(count: int, most: int, group: int, alone: bool) -> tuple[int, int, int]:
    """The numbers of lanes, of blocks in a lane, and of rows in a block."""
    groups = -(-count // group)
    lanes = 1 if alone else min(cores(), groups)
    steps = -(-groups // (lanes * max(most // group, 1)))
    return lanes, steps, group * -(-groups // (lanes * steps))


def _block(rows: Rows, first: Array, size: int) -> Rows:
    """A gather, since XLA would fuse a dynamic slice into each use and then not vectorise it."""

    def block() -> Rows:
        return jax.tree.map(lambda a: a.at[first + jnp.arange(size)].get(mode="clip"), rows)

    return unfused(block) if size == 1 else block()  # it makes a slice of a gather of one row


def _side_by_side(
    of_block: Callable[[Array, Keep], Array], lanes: int, first: Callable[[int], Array]
) -> tuple[Sequence[Array], Array | None]:
    """The results of the blocks from each `first` row on, and a number that must be read.

    Operations are queued in the order of their results, so with fillers between the lanes,
    splitting the queue parts them. Unless something reads them, XLA drops fillers and kept values.
    """
    if lanes == 1:
        return [of_block(first(0), lambda value: value)], None

    @jax.jit
    def lane(first: Array) -> tuple[Array, list[Array]]:
        kept: dict[int, Array] = {}
        return of_block(first, lambda value: kept.setdefault(id(value), value)), [*kept.values()]

    def run() -> list[tuple]:  # each lane's fillers, result and kept values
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

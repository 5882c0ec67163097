"""Work on many rows a block at a time, with each block kept on one CPU core from start to end.

Left to itself, XLA shares every operation out among the cores, so that all intermediate values
travel between their caches, and it may run an FFT on one core alone. A lane is a chain of
operations that keeps one core busy. Lanes rest on how XLA schedules work; results do not.
"""

import os
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.switch import unfused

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
    lead = jax.tree.leaves(rows)[0]
    count, groups = len(lead), -(-len(lead) // group)
    lanes = 1 if alone or lead.size < SMALL else min(cores(), groups)
    if lanes == 1 and count <= most and not count % group:
        return work(rows, lambda value: value)
    steps = -(-groups // (lanes * max(most // group, 1)))
    size = group * -(-groups // (lanes * steps))
    results: list[Result] = []  # one row's shapes; the loop is faster with one stack than a tree

    @jax.jit
    def lane(first: Array) -> tuple[Array, list[Array]]:
        # A gather, since XLA would fuse a dynamic slice into each use and then not vectorise it.
        block = jax.tree.map(lambda a: a.at[first + jnp.arange(size)].get(mode="clip"), rows)
        kept: dict[int, Array] = {}
        result = work(block, lambda value: kept.setdefault(id(value), value))
        results.append(jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[:-1], a.dtype), result))
        return jnp.vstack([a.reshape(-1, size) for a in jax.tree.leaves(result)]), [*kept.values()]

    def step(first: Array) -> Array:
        return lane(first)[0] if lanes == 1 else _side_by_side(lane, lanes, size, first)

    found = lax.map(step, jnp.arange(steps) * (lanes * size))
    found = found.swapaxes(0, 1).reshape(found.shape[1], -1)[:, :count]
    leaves, structure = jax.tree.flatten(results[0])
    parts = jnp.split(found, np.cumsum([leaf.size for leaf in leaves[:-1]], dtype=int))
    shaped = [part.reshape(*leaf.shape, -1) for part, leaf in zip(parts, leaves, strict=True)]
    return jax.tree.unflatten(structure, shaped)


def cores() -> int:
    """How many cores can have a lane."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(own or 1, _MOST_LANES)


def _side_by_side(lane: Lane, lanes: int, size: int, first: Array) -> Array:
    """The results of consecutive blocks.

    Operations are queued in the order of their results, so with fillers between the lanes,
    splitting the queue parts them. Unless something reads them, XLA drops fillers and kept values.
    """

    def run() -> list[tuple[list[Array], Array, list[Array]]]:
        fillers = [[first - (i * _FILLERS + j) for j in range(_FILLERS)] for i in range(1, lanes)]
        return [(before, *lane(first + i * size)) for i, before in enumerate([[], *fillers])]

    fillers, results, kept = zip(*unfused(run), strict=True)
    read = sum(value[(0,) * value.ndim].real for value in jax.tree.leaves((fillers, kept)))
    always = lax.optimization_barrier(True)
    return jnp.where(always, jnp.concatenate(results, 1), read).astype(results[0].dtype)

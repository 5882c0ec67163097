"""The passes over signals in blocks that stay in a core's cache, with sums that XLA vectorises."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.lanes import SMALL, Keep, Part, cores, fill_blocks, map_blocks
from jtool._cpu.spectra import ROWS, Chirp, Split, Whole, transform_for
from jtool._cpu.switch import unfused

T = TypeVar("T")
Terms = Callable[[Array, Any], Sequence[Array]]  # values and their column numbers → summands

_BLOCK = 2**17  # samples on a core at a time, so that no pass but the first leaves the cache
_MOST_ROWS = 512  # in a block, since each short row has as many sums as a long one
# Lanes of longer signals need fresh pages from the system in each call, which few rows don't repay.
_ROOMY = 3 * 2**17
_FFT_IS_SHARED = jax.__version_info__ >= (0, 12)  # among the cores, each of which needs its rows
_FEW = 2**13  # samples, for which the plain form is as fast
_STRIPS = 8
_NARROWEST = 32  # columns in a strip; fewer do not fill the vector registers
_CONSTANT = 2**15  # so many columns' numbers are constants, which spares a kernel for each strip
_STACKED = 8  # XLA compiles a stack of up to so many parts as one kernel, and else one for each


def moments_by_blocks(moments: Callable[..., T], rows: Array, part: Part | None = None) -> T:
    """`moments` of the rows or of a part of them. It takes its transform and sums as keywords."""
    if rows.size < _FEW and not part:
        return moments(rows)
    dft, blocks = _plan(rows, part)

    def of_block(block: Array, keep: Keep) -> T:
        return moments(block, **_steps(dft, keep))

    if rows.size < SMALL and not part:
        # Outside a branch, XLA would share each small operation among the cores, at a loss.
        return unfused(jax.jit(lambda: map_blocks(of_block, rows, **blocks)))
    return map_blocks(of_block, rows, part=part, **blocks)


def gradient_by_blocks(
    gradient: Callable[..., Array], rows: Array, found: Array, by: Array
) -> Array:
    """`gradient(rows, found, by)`, which takes its transforms and reductions as keywords."""
    dft, blocks = _plan(rows, passes=2)

    def of_block(block: Array, numbers: Array, keep: Keep) -> Array:
        steps = {"adjoint": partial(dft.adjoint, keep), "first_at": partial(_first_at, keep)}
        found, by = jnp.split(keep(numbers), 2)
        return gradient(block, found, by, **steps, **_steps(dft, keep)).astype(rows.dtype)

    return fill_blocks(of_block, rows, jnp.vstack([found, by]), **blocks)


def _plan(rows: Array, part: Part | None = None, passes: int = 1) -> tuple[Whole, dict[str, Any]]:
    """The transform, and the options for blocks that suit it and so many `passes` through it."""
    count, samples = part[1] if part else len(rows), rows.shape[1]
    dft = transform_for(count, samples)
    if isinstance(dft, Split | Chirp):
        most, weight = (1, 1) if isinstance(dft, Split) else (_BLOCK // 4 // samples, 3)
        return dft, {"most": most, "alone": count < 12 and passes * weight * samples > _ROOMY}
    group, most = ROWS if count > ROWS else 1, min(_BLOCK // samples, _MOST_ROWS)
    if alone := _FFT_IS_SHARED and not part and group > 1 and most < group * cores():
        group *= min(cores(), -(-count // group))
    return dft, {"most": most, "group": group, "alone": alone}


def _steps(dft: Whole, keep: Keep) -> dict[str, Any]:
    transform, sums = partial(dft.forward, keep), partial(strip_sums, keep)
    return {"transform": transform, "sums": sums, "order": (dft.distinct, dft.lines)}


def _first_at(keep: Keep, x: Array, values: Sequence[Array]) -> Array:
    """The first column that holds each value. XLA does not vectorise `argmax`."""
    samples = x.shape[1]
    dtype = jnp.float32 if samples <= 2**24 else jnp.int32

    def places(x: Array, column: Array) -> Sequence[Array]:
        return [jnp.where(x == value[:, None], column.astype(dtype), samples) for value in values]

    return _by_strips(jnp.minimum, jnp.min, keep, places, x)


def strip_sums(keep: Keep, terms: Terms, x: Array, columns: np.ndarray | None = None) -> Array:
    """Each term's sum over the columns, which are first folded elementwise onto one narrow strip.

    XLA writes out every product that two reductions share, and does not vectorise a reduction with
    several results. Folded and stacked, the terms are one vectorised kernel and one short sum.
    """
    return _by_strips(jnp.add, jnp.sum, keep, terms, x, columns)


def _by_strips(
    join: Callable,
    join_along: Callable,
    keep: Keep,
    terms: Terms,
    x: Array,
    columns: np.ndarray | None = None,
) -> Array:
    length = keep(x).shape[1]
    if columns is None and length <= _CONSTANT:
        columns = np.arange(length, dtype=np.int32)[None]

    def strip(start: int, stop: int) -> Sequence[Array]:
        own = jnp.arange(stop - start)[None] + start if columns is None else columns[:, start:stop]
        return terms(x[:, start:stop], own)

    count = min(_STRIPS, max(length // _NARROWEST, 1))
    width, spare = divmod(length, count)
    strips = [strip(i * width, (i + 1) * width) for i in range(count)]
    folded = jnp.stack([reduce(join, parts) for parts in zip(*strips, strict=True)])
    total = join_along(keep(folded) if width else folded, -1)
    return join(total, join_along(jnp.stack(strip(count * width, length)), -1)) if spare else total


def as_one_kernel(work: Callable[[list[Array]], list[Array]], stack: Array) -> Array:
    """`work` on a stack's parts, stacked. Sharing a quotient with other work would store it."""
    always = lax.optimization_barrier(True)
    stacked = in_groups(lambda *parts: jnp.where(always, jnp.stack(parts), 0))
    return unfused(jax.jit(lambda: stacked(*work(list(stack)))))


def in_groups(stack: Callable[..., Array]) -> Callable[..., Array]:
    """`stack`, applied to a few of its parts at a time."""
    return lambda *parts: jnp.vstack(
        [stack(*parts[first : first + _STACKED]) for first in range(0, len(parts), _STACKED)]
    )

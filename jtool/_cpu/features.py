"""The passes over signals in blocks that stay in a core's cache, with sums that XLA vectorises."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.lanes import SMALL, Keep, cores, fill_blocks, map_blocks

T = TypeVar("T")

_BLOCK = 2**17  # samples on a core at a time, so that no pass but the first leaves the cache
_FFT_ROWS = 4  # the FFT fills its vector registers with four rows
_FFT_IS_SHARED = jax.__version_info__ >= (0, 12)  # among the cores, each of which needs its rows
_STRIPS = 8
_STACKED = 8  # XLA compiles a stack of up to so many parts as one kernel, and else one for each


def moments_by_blocks(moments: Callable[..., T], rows: Array) -> T:
    """`moments(rows)`, which takes a `transform` and `sums`. Few samples need no blocks."""

    def of_block(block: Array, keep: Keep) -> T:
        return moments(block, transform=partial(_transform, keep), sums=partial(strip_sums, keep))

    return moments(rows) if rows.size < SMALL else map_blocks(of_block, rows, **_blocks(rows))


def gradient_by_blocks(
    gradient: Callable[..., Array], rows: Array, found: Array, by: Array
) -> Array:
    """`gradient(rows, found, by)`, which takes its transforms and reductions as keywords."""

    def of_block(block: tuple[Array, Array], keep: Keep) -> Array:
        return gradient(
            block[0],
            *jnp.split(block[1].T, 2),
            transform=partial(_transform, keep),
            inverse=lambda dft: keep(jnp.fft.irfft(keep(dft), rows.shape[1])),
            sums=partial(strip_sums, keep),
            first_at=partial(_first_at, keep),
        ).astype(rows.dtype)

    return fill_blocks(of_block, (rows, jnp.vstack([found, by]).T), **_blocks(rows))


def _blocks(rows: Array) -> dict[str, Any]:
    count, samples = rows.shape
    group = _FFT_ROWS if count > _FFT_ROWS else 1
    most = _BLOCK // samples
    if alone := _FFT_IS_SHARED and group > 1 and most < group * cores():
        group *= min(cores(), -(-count // group))
    return {"most": most, "group": group, "alone": alone}


def _transform(keep: Keep, x: Array) -> Array:
    return keep(jnp.fft.rfft(keep(x)))


def _first_at(keep: Keep, x: Array, values: Sequence[Array]) -> Array:
    """The first column that holds each value. XLA does not vectorise `argmax`."""
    samples = x.shape[1]
    dtype = jnp.float32 if samples <= 2**24 else jnp.int32

    def places(x: Array, column: Array) -> Sequence[Array]:
        return [jnp.where(x == value[:, None], column.astype(dtype), samples) for value in values]

    return _by_strips(jnp.minimum, jnp.min, keep, places, x)


def strip_sums(keep: Keep, terms: Callable[[Array, Array], Sequence[Array]], x: Array) -> Array:
    """Each term's sum over the columns, which are first folded elementwise onto one narrow strip.

    XLA writes out every product that two reductions share, and does not vectorise a reduction with
    several results. Folded and stacked, the terms are one vectorised kernel and one short sum.
    """
    return _by_strips(jnp.add, jnp.sum, keep, terms, x)


def _by_strips(
    join: Callable, join_along: Callable, keep: Keep, terms: Callable, x: Array
) -> Array:
    def strip(start: int, stop: int) -> Sequence[Array]:
        return terms(
            x[:, start:stop],
            (np if stop - start <= 4096 else jnp).arange(start, stop, dtype=np.int32)[None],
        )

    width, spare = divmod(keep(x).shape[1], _STRIPS)
    strips = [strip(i * width, (i + 1) * width) for i in range(_STRIPS)]
    rest = [join_along(jnp.stack(strip(_STRIPS * width, x.shape[1])), -1)] if spare else []
    if not width:
        return rest[0]
    folded = jnp.stack([reduce(join, parts) for parts in zip(*strips, strict=True)])
    return reduce(join, rest, join_along(keep(folded), -1))


def as_one_kernel(work: Callable[[list[Array]], list[Array]], stack: Array) -> Array:
    """`work` on a stack's parts, stacked. Sharing a quotient with other work would store it."""
    always = lax.optimization_barrier(True)
    parts = work([jnp.where(always, part, 0) for part in stack])
    return jnp.where(
        always, in_groups(lambda *parts: jnp.where(always, jnp.stack(parts), 0))(*parts), 1
    )


def in_groups(stack: Callable[..., Array]) -> Callable[..., Array]:
    """`stack`, applied to a few of its parts at a time."""
    return lambda *parts: jnp.vstack(
        [stack(*parts[first : first + _STACKED]) for first in range(0, len(parts), _STACKED)]
    )

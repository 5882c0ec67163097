"""The passes over signals in blocks that stay in a core's cache, with sums that XLA vectorises."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jtool._cpu.lanes import SMALL, Keep, cores, map_blocks

T = TypeVar("T")

_BLOCK = 2**17  # samples on a core at a time, so that no pass but the first leaves the cache
_FFT_ROWS = 4  # the FFT fills its vector registers with four rows
_FFT_IS_SHARED = jax.__version_info__ >= (0, 12)  # among the cores, each of which needs its rows
_STRIPS = 8
_STACKED = 8  # XLA compiles a stack of up to so many parts as one kernel, and else one for each


def moments_by_blocks(moments: Callable[..., T], rows: Array, dtype: Any) -> T:
    """`moments(rows.astype(dtype))`, where `moments` takes a `transform` and `sums`."""

    def of_block(block: Array, keep: Keep) -> T:
        block, sums = block.astype(dtype), partial(strip_sums, keep)
        return moments(block, transform=lambda z: keep(jnp.fft.rfft(keep(z))), sums=sums)

    count, samples = rows.shape
    group = _FFT_ROWS if count > _FFT_ROWS else 1
    most = _BLOCK // samples
    if alone := _FFT_IS_SHARED and group > 1 and most < group * cores():
        group *= min(cores(), -(-count // group))
    return map_blocks(of_block, rows, most, group=group, alone=alone)


def strip_sums(keep: Keep, terms: Callable[[Array, Array], Sequence[Array]], x: Array) -> Array:
    """Each term's sum over the columns, which are first folded elementwise onto one narrow strip.

    XLA writes out every product that two reductions share, and does not vectorise a reduction with
    several results. Folded and stacked, the terms are one vectorised kernel and one short sum.
    """

    def strip(start: int, stop: int) -> Sequence[Array]:
        return terms(x[:, start:stop], jnp.arange(stop - start)[None] + start)

    width, spare = divmod(keep(x).shape[1], _STRIPS)
    strips = [strip(i * width, (i + 1) * width) for i in range(_STRIPS)]
    folded = jnp.stack([sum(rest, first) for first, *rest in zip(*strips, strict=True)])
    total = (keep(folded) if width else folded).sum(-1)
    return total + jnp.stack(strip(_STRIPS * width, x.shape[1])).sum(-1) if spare else total


def in_groups(stack: Callable[..., Array]) -> Callable[..., Array]:
    """`stack`, applied to a few of its parts at a time."""
    return lambda *parts: jnp.vstack(
        [stack(*parts[first : first + _STACKED]) for first in range(0, len(parts), _STACKED)]
    )


def with_batches_as_rows(features: Callable[[Array, bool], Array]) -> Callable[[Array], Array]:
    """`features(rows, by_blocks)`, flattened: by blocks where there are enough samples.

    Under `vmap` the batch axis becomes more rows; mapped over the loop, it would swell each block.
    Such a rule has no transpose, so derivatives are the plain form's. Flat results put the batch
    axis first in both.
    """
    merged = jax.custom_batching.custom_vmap(
        lambda rows: features(rows, rows.size >= SMALL).ravel()
    )

    @merged.def_vmap
    def _(size: int, _batched: list[bool], rows: Array) -> tuple[Array, bool]:
        return merged(rows.reshape(-1, rows.shape[2])).reshape(size, -1), True

    function = jax.custom_jvp(lambda rows: merged(rows))
    function.defjvp(partial(jax.jvp, lambda rows: features(rows, False).ravel()))
    return function

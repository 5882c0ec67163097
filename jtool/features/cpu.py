"""The moments in a form that gives the plain one's results, and that suits XLA on a CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import Array

from jtool.features.moments import Moments, Sums, Terms, plain_sums
from jtool.lanes import Keep, map_blocks

_PAGE = 1024  # values; strips that lie whole pages apart would compete for the same cache sets


def moments_by_blocks(
    of_block: Callable[[Array, Keep, Sums], Moments], rows: Array, most: int, **options: Any
) -> Moments:
    """The moments of all `rows`, from `of_block(block, keep, sums)`, as in `map_blocks`."""

    def work(block: Array, keep: Keep) -> Array:
        return jnp.vstack(of_block(block, keep, partial(_strip_sums, keep)))

    return Moments.unstack(map_blocks(work, rows, most, **options))


def _strip_sums(keep: Keep, terms: Terms, x: Array) -> Array:
    """`plain_sums`, with the columns first folded elementwise onto one narrow strip.

    XLA writes out every product that two reductions share, and does not vectorise a reduction with
    several results. Folded and stacked, the terms are one vectorised kernel and one short sum.
    """
    count = 8 if keep(x).shape[1] % (8 * _PAGE) else 12
    width = x.shape[1] // count
    if not width:
        return plain_sums(terms, x)
    strips = [
        terms(x[:, start : start + width], jnp.arange(width)[None] + start)
        for start in range(0, count * width, width)
    ]
    folded = jnp.stack([sum(rest, first) for first, *rest in zip(*strips, strict=True)])
    total = keep(folded).sum(-1)
    return total + plain_sums(terms, x, count * width) if x.shape[1] % count else total

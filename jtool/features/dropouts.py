"""Telling which samples of a cut `[sensor, sample]` a logger has lost. NumPy or JAX."""

from typing import Any

import numpy as np

_BY_CHANCE = 10  # coarse sensors give at most so many rows of zeros per row with one other value
_CLEAR = 0.05  # a sensor whose values all exceed this share of its largest stays clear of zero


def missing(values: Any) -> Any:
    """`[sensor, sample]`: what is NaN or infinite, or in a row that a logger filled with zeros."""
    xp = values.__array_namespace__()
    finite = xp.isfinite(values)
    return ~finite | _zero_filled(xp, values, finite)[None]


def may_have_gaps(values: Any) -> Any:
    """A quick test that is true of every cut with `missing` samples, and of few others."""
    xp = values.__array_namespace__()
    if xp is not np:
        return ~xp.isfinite(values).all() | (values == 0).all(0).any()
    with np.errstate(all="ignore"):
        if not np.isfinite(np.vecdot(values, values)).all():  # one pass, and no array to fill
            return True
    zero = np.True_
    return all((zero := zero & (row == 0)).any() for row in values)


def _zero_filled(xp: Any, values: Any, finite: Any) -> Any:
    """`[sample]`: the rows of zeros, unless zero is what these sensors read at rest.

    It is if they often come within one sensor of such a row, or if the record starts and ends
    with one. One end is enough, unless a sensor stays clear of zero in all other rows.
    """
    others = (values != 0).sum(0)
    zero = others == 0
    by_chance = zero.sum() <= _BY_CHANCE * (others == 1).sum()
    measured = finite & ~zero[None]
    low = xp.where(measured, values, xp.inf).min(1)
    high = xp.where(measured, values, -xp.inf).max(1)
    clear = (measured.any(1) & ((low > _CLEAR * high) | (high < _CLEAR * low))).any()
    at_rest = xp.where(clear, zero[0] & zero[-1], zero[0] | zero[-1])
    return zero & ~by_chance & ~at_rest

"""Telling which samples of a cut `[sensor, sample]` a logger has lost. NumPy or JAX."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_BY_CHANCE = 10  # coarse sensors give at most so many rows of zeros per row with one other value
_CLEAR = 0.05  # a sensor whose values all exceed this share of its largest stays clear of zero


def missing(values: Any) -> Any:
    """`[sensor, sample]`: what is NaN or infinite, or in a row that a logger filled with zeros."""
    xp = values.__array_namespace__()
    finite = xp.isfinite(values)
    return ~finite | _zero_filled(xp, values, finite)[None]


def count_missing(values: np.ndarray) -> int:
    """How many values are `missing`."""
    return int(missing(values).sum()) if _may_have_gaps(values) else 0


def if_gaps(values: Any, general: Callable[[], T], usual: Callable[[], T]) -> T:
    """`usual()` if a quick test shows that no sample is `missing`, and else `general()`."""
    if (xp := values.__array_namespace__()) is np:
        return general() if _may_have_gaps(values) else usual()
    from jtool.features.branching import rarely  # NumPy's callers do not wait for JAX to load

    size = sum(xp.abs(row) for row in values)  # XLA fuses this, unlike a sum along the first axis
    return rarely((~xp.isfinite(size) | (size == 0)).any(), general, usual)


def _may_have_gaps(values: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        if not np.isfinite(np.vecdot(values, values)).all():  # one pass, and no array to fill
            return True
    zero = np.flatnonzero(values[0] == 0)
    for row in values[1:]:
        zero = zero[row[zero] == 0]
    return len(zero) > 0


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

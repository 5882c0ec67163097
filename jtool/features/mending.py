"""Filling a cut's gaps from the samples around them, so that nothing later meets one.

A short gap is bridged by a straight line. That would flatten a longer one, which instead gets the
mirror images of its two sides: they have the signal's level, spread and spectrum.
"""

from typing import Any

import numpy as np
from jax import lax

from jtool.features.dropouts import if_gaps, missing
from jtool.features.section import section_bounds

_SHORT = 8  # samples
_FADE = 16  # samples in the middle of a long gap
_FRAYED = 0.02  # of the steady section; with more in short gaps, the spectrum is no longer true


def mended(values: Any, section: tuple[Any, Any] | None = None) -> Any:
    """The cut `[sensor, sample]` with its gaps filled, and NaN for a sensor that lost too much.

    `section` is the cut's steady section, if that is known. A cut without gaps is not copied, and
    under `jit` does not pay for this work. NumPy or JAX.
    """
    with np.errstate(all="ignore"):
        return if_gaps(values, lambda: _filled(values, section), lambda: values)


def _filled(values: Any, section: tuple[Any, Any] | None) -> Any:
    xp, gaps = values.__array_namespace__(), missing(values)
    if xp is np and not gaps.any():
        return values
    start, stop = section or section_bounds(values)

    def of_sensor(signal: Any, gap: Any) -> Any:
        if xp is np:
            places, filled = np.flatnonzero(gap), signal.copy()
            filled[places], lost = _stand_ins(signal, gap, places, start, stop)
        else:
            filled, lost = _stand_ins(signal, gap, xp.arange(signal.shape[0]), start, stop)
        return xp.where(lost, xp.nan, xp.where(gap, filled, signal))

    if xp is not np:
        return lax.map(lambda pair: of_sensor(*pair), (values, gaps))
    result = values.astype(np.result_type(values.dtype, np.float32))
    for row in np.flatnonzero(gaps.any(1)):
        result[row] = of_sensor(result[row], gaps[row])
    return result


def _stand_ins(signal: Any, gap: Any, places: Any, start: Any, stop: Any) -> tuple[Any, Any]:
    """Values for one signal's `places`, which hold all of its `gap`, and whether it is lost.

    It is lost if half of the steady section `start:stop` is not measured, or if that has too many
    gaps. NumPy or JAX.
    """
    xp = signal.__array_namespace__()
    measured = xp.argsort(gap, stable=True)  # their places, followed by those of the others
    rank = xp.concatenate([xp.zeros(1, int), xp.cumsum(~gap)])  # how many lie before each place
    first, last, total = rank[start], rank[stop], rank[-1]

    # Steady cutting is filled from steady cutting only, and what lies around it from its own side.
    low = xp.where(places < start, 0, xp.where(places < stop, first, last))
    high = xp.where(places < start, first, xp.where(places < stop, last, total))
    low, high = xp.where(high > low, low, 0), xp.where(high > low, high, xp.maximum(total, 1))

    def source(number: Any) -> Any:
        """The place of the measured sample of this rank, reflected into `low:high`."""
        period = 2 * (high - low)
        phase = (number - low) % period
        return measured[low + xp.minimum(phase, period - 1 - phase)]

    following = rank[places]
    left, right = source(following - 1), source(following)
    back, ahead = xp.abs(places - left), xp.abs(right - places)
    span = xp.maximum(back + ahead, 1)

    # The two images fade into each other, since a jump would add lines to a smooth signal.
    short = span <= _SHORT + 1
    before = signal[xp.where(short, left, source(following - back))]
    after = signal[xp.where(short, right, source(following + ahead - 1))]
    share = xp.clip((back - ahead) / (2 * xp.minimum(span, _FADE)) + 0.5, 0, 1)
    values = before + share.astype(signal.dtype) * (after - before)

    # Each end of a long gap disturbs the spectrum like half of a short one.
    steady = gap[places] & (start <= places) & (places < stop)
    frayed = (steady & (2 * xp.minimum(back, ahead) <= _SHORT)).sum()
    length = stop - start
    lost = (2 * (last - first) < length) | (frayed > xp.maximum(_FRAYED * length, _SHORT))
    return values, lost

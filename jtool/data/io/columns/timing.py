"""The time column and the sample rate of an open signal file."""

from collections.abc import Sequence

import numpy as np

from jtool.data.io.columns.rates import estimate_rate, per_second, same_rate
from jtool.data.io.formats import Recording
from jtool.data.names import is_index, is_time_or_index
from jtool.errors import JtoolError


def time_columns(recording: Recording, sensors: Sequence[int]) -> list[int]:
    """The columns that are named like time, and are not among the `sensors`."""
    return [
        i
        for i, name in enumerate(recording.names)
        if is_time_or_index(name) and not is_index(name) and i not in sensors
    ]


def rate_of(recording: Recording, sensors: Sequence[int], *, brief: bool) -> float | None:
    """The rate in the header, unless times of a known unit say otherwise; else that of the times.

    Times without a unit are seconds if they step by fractions, and may be anything otherwise.
    With `brief`, the first few times will do, unless they are too coarse.
    """
    names, stated = recording.names, recording.stated_rate(sensors)
    clocks = time_columns(recording, sensors)
    for column in clocks or [0] * (not names[0] and 0 not in sensors):
        times, unit = recording.times(column, brief=True)
        if not clocks and (len(times) < 16 or (times[1:] < times[:-1]).any()):
            continue
        estimate = estimate_rate(times) if brief else None
        estimate = estimate or estimate_rate(recording.times(column, brief=False)[0])
        if estimate is None:
            continue
        if scale := per_second(f"{names[column]} {unit}"):
            rate = float(f"{estimate.rate * scale:.9g}")
            return stated if stated and same_rate(stated, rate) else rate
        if estimate.rate > 1:
            return stated or estimate.rate
    return stated


class Clock:
    """Which sample lies at which time of a time column, which is given a block at a time.

    It keeps the ends of each block and of each pause, and is straight between them.
    """

    def __init__(self, per_second: float) -> None:
        self._per_second, self._samples = per_second, 0
        self._knots = np.empty((2, 0))  # seconds, samples

    def add(self, times: np.ndarray) -> None:
        known = np.flatnonzero(np.isfinite(times))
        steps = np.diff(times[known])
        if (steps > 0).any():
            jumps = np.flatnonzero((steps < 0) | (steps > 2.5 * np.median(steps[steps > 0])))
            kept = known[np.unique(np.r_[0, jumps, jumps + 1, len(steps)])]
            new = [times[kept] / self._per_second, kept + self._samples]
            self._knots = np.hstack([self._knots, new])
        self._samples += len(times)

    def samples_at(self, seconds: np.ndarray, rate: float) -> np.ndarray:
        """Times that all end before the column starts are counted from its start instead."""
        times, samples = self._knots
        if not len(times):
            return seconds * rate
        if (np.diff(times) < 0).any():
            raise JtoolError("its time column goes back; give start_sample and stop_sample")
        seconds = seconds + times[0] * (seconds.max(initial=-np.inf) <= times[0])
        return np.interp(seconds, times, samples) + (seconds - seconds.clip(*times[[0, -1]])) * rate

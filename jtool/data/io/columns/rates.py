"""Sample rates: from a column of times, from a file's own settings, and compared."""

import math
import re
from typing import NamedTuple

import numpy as np

from jtool.data.names import words

_TOLERANCE = 0.02  # clocks and rounded time stamps differ by less, 50 and 51.2 kHz by more
_PER_SECOND = (
    dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0)
    | dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e3)
    | dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e6)
    | {"ns": 1e9, "min": 1 / 60, "h": 1 / 3600}
)
_RATE_NAME = r"(?:(?:sampl(?:e|ing)|scan)[ _]?(?:rate|freq(?:uency)?)|abtastrate|fs|sr)"
_RATE_LINE = re.compile(
    rf"\W*{_RATE_NAME}[ _\[(]*(k?)(?:hz)?[\])]?[\s:=,;\"]+(\d+(?:[.,]\d+)?(?:e\+?\d+)?)"
    r"[\s,;\"]*(?:(k?)(?:hz|s/s))?[\s,;\"]*",
    re.I,
)


class Estimate(NamedTuple):
    """Samples per unit of time, and by what share of itself that may be off."""

    rate: float
    error: float


def same_rate(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE)


def estimate_rate(times: np.ndarray) -> Estimate | None:
    """The roundest rate that fits these times, pauses aside. None if they are uneven."""
    steps = np.diff(times[np.isfinite(times)])
    if not (steps > 0).any():
        return None
    # Rounding makes a step at most twice the usual one; anything longer is a pause.
    even = (steps >= 0) & (steps < 2.5 * np.median(steps[steps > 0]))
    elapsed = np.cumsum(steps[even])
    line = np.linspace(0, elapsed[-1], len(elapsed) + 1)[1:]
    error = float(np.ptp(elapsed - line) / elapsed[-1])
    rate = len(elapsed) / float(elapsed[-1])
    if even.mean() < 0.9 or not error < _TOLERANCE / 2 or math.isinf(rate):
        return None
    return Estimate(_roundest(rate, error), error)


def per_second(name: str) -> float | None:
    """How many of a time column's units make a second, if its name says so."""
    found = (_PER_SECOND.get(word.removeprefix("time")) for word in words(name).split()[::-1])
    return next(filter(None, found), None)


def rate_of_step(seconds: float) -> float | None:
    """The rate of samples that are this far apart."""
    return _roundest(1 / seconds, 0) if 1e-12 < seconds < math.inf else None


def rate_of_waveform(seconds: float) -> float | None:
    """The rate of a LabVIEW waveform, whose step is 1 where nobody has set it."""
    return None if seconds == 1 else rate_of_step(seconds)


def rate_in_text(text: str) -> float | None:
    """The rate in a line such as `Sampling rate [Hz]:,50000` or `fs = 51.2 kHz`."""
    for match in filter(None, map(_RATE_LINE.fullmatch, text.splitlines())):
        kilo, number = match[1] or match[3], match[2]
        if kilo or not re.fullmatch(r"\d{1,3}[.,]\d{3}", number):  # which may be thousands
            rate = float(number.replace(",", ".")) * (1000 if kilo else 1)
            return rate if 0 < rate < math.inf else None
    return None


def _roundest(rate: float, error: float) -> float:
    rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 9))
    return next(r for r in rounded if abs(r - rate) <= max(error, 1e-6) * rate)

"""A cut in a file: which of its columns are sensors, what they are called, and their rate."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jtool.data.dataset import Signals
from jtool.data.formats import Recording, open_recording
from jtool.data.limits import check_sensors
from jtool.data.names import find_name, is_index, is_time_or_index, words
from jtool.data.rates import estimate_rate, per_second, same_rate
from jtool.data.sensors import locate, sources
from jtool.errors import JtoolError

_READER_VERSION = 2  # raise it when the same file would give other signals
_LABEL = re.compile(r"tool|cut|label|rul|(wear|vb)( mm| um| μm)?")


class Header(NamedTuple):
    """What a file tells before its signals are read."""

    path: Path
    names: tuple[str, ...]  # of the columns that may be sensors
    rate: float | None


@dataclass(frozen=True)
class FileCut:
    """A `Cut` in a file.

    `sensors` and `picked` hold `NAME` or `NAME=NEW`. `sensors` picks columns by their names, or
    else names them all in order; `picked` then chooses among them. Its rate must be `first`'s.
    """

    path: Path
    tool: str
    number: int
    sensors: tuple[str, ...] | None = None
    picked: tuple[str, ...] = ()
    first: Header | None = None

    @property
    def label(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        try:
            stat = self.path.stat()
        except OSError as error:
            raise JtoolError(f"{self.path}: {error.strerror}") from None
        state = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        choices = (self.sensors, self.picked, self.first and (self.first.names, self.first.rate))
        key = (_READER_VERSION, str(self.path.absolute()), state, choices)
        return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]

    def header(self) -> Header:
        with open_recording(self.path) as recording:
            columns = _by_name(recording, self._wanted()) or _sensor_columns(recording)
            names = tuple(recording.names[i] for i in columns)
            return Header(self.path, names, _rate(recording, columns, brief=False))

    def read(self) -> Signals:
        wanted = self._wanted()
        with open_recording(self.path) as recording:
            by_name = _by_name(recording, wanted)
            columns = by_name or _sensor_columns(recording)
            self._check_rate(recording, columns)
            values = recording.read(columns)
            if by_name:
                return Signals(tuple(wanted), values)
            names = [recording.names[i] for i in columns]
            # A name vouches for a sensor, except in the first column, where clocks of any name are.
            keep = [i for i, name in enumerate(names) if (i and name) or not _is_clock(values[i])]
            keep = keep or list(range(len(names)))
            found = self._name([names[i] for i in keep])
            if wanted:
                found, keep = list(wanted), [keep[i] for i in locate(wanted, found)]
        return Signals(tuple(found), values if keep == list(range(len(values))) else values[keep])

    def _wanted(self) -> dict[str, str]:
        return sources(self.sensors or (), self.picked)

    def _check_rate(self, recording: Recording, columns: list[int]) -> None:
        if self.first is None or self.first.rate is None:
            return
        for brief in (True, False):  # a longer look only to confirm a difference
            rate = _rate(recording, columns, brief=brief)
            if rate is None or same_rate(rate, self.first.rate):
                return
        raise JtoolError(
            f"is sampled at {rate:g} Hz, but {self.first.path} at {self.first.rate:g} Hz; "
            "all cuts need one sample rate"
        )

    def _name(self, found: list[str]) -> list[str]:
        """The columns' own names or, where `sensors` only lists names, those in their place."""
        given = self.sensors or ()
        renames = list(sources(given, ()).values()) != list(given)
        if renames or all(find_name(name, found) is not None for name in given):
            names = [name or f"sensor_{i}" for i, name in enumerate(found, 1)]
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise JtoolError(f"{count} columns are named {name!r}")
            return names
        # The first file sets the order, so a file with its columns in another is still right.
        first = self.first.names if self.first else ()
        places = [place for name in found if (place := find_name(name, first)) is not None]
        ranks = np.argsort(np.argsort(places)) if len(set(places)) == len(found) else None
        order = list(range(len(found))) if ranks is None else ranks.tolist()
        if len(found) != len(given) or any(
            find_name(name, given) not in (i, None) for name, i in zip(found, order, strict=True)
        ):
            has = (
                f"the sensors {', '.join(found)}" if any(found) else f"{len(found)} sensor columns"
            )
            raise JtoolError(
                f"has {has}, but the data set's {len(given)} sensors are "
                f"{', '.join(given)}; `sensors` in dataset.toml sets them"
            )
        return [given[i] for i in order]


def _by_name(recording: Recording, wanted: dict[str, str]) -> list[int]:
    """The columns of the wanted sensors, if the file names each of them."""
    if any(find_name(name, recording.names) is None for name in wanted.values()):
        return []
    check_sensors(len(wanted))
    return locate(wanted, recording.names)


def _sensor_columns(recording: Recording) -> list[int]:
    """All columns of numbers but time, index and labels."""
    names = recording.names
    columns = [
        i
        for i in recording.numeric
        if not (is_time_or_index(names[i]) or _LABEL.fullmatch(words(names[i])))
    ]
    if not columns:
        raise JtoolError("no column holds a sensor's numbers")
    check_sensors(len(columns))
    return columns


def _rate(recording: Recording, columns: Sequence[int], *, brief: bool) -> float | None:
    """The rate in the header, unless times of a known unit say otherwise; else that of the times.

    Times without a unit are seconds if they step by fractions, and may be anything otherwise.
    With `brief`, the first few times will do, unless they are too coarse.
    """
    names, stated = recording.names, recording.stated_rate(columns)
    clocks = [i for i, name in enumerate(names) if is_time_or_index(name) and not is_index(name)]
    for column in clocks or [0] * (len(names) > 1 and not names[0]):
        times, unit = recording.times(column, brief=True)
        if not clocks and (len(times) < 16 or (times[1:] < times[:-1]).any()):
            continue
        estimate = (estimate_rate(times) if brief else None) or estimate_rate(
            recording.times(column, brief=False)[0]
        )
        if estimate is None:
            continue
        if scale := per_second(f"{names[column]} {unit}"):
            rate = float(f"{estimate.rate * scale:.9g}")
            return stated if stated and same_rate(stated, rate) else rate
        if estimate.rate > 1:
            return stated or estimate.rate
    return stated


def _is_clock(column: np.ndarray) -> bool:
    """Whether a column counts steadily from its first sample to its last, as no sensor does."""
    if len(column) < 16 or not all((a[1:] >= a[:-1]).all() for a in (column[:64], column)):
        return False
    first, middle, last = column[[0, len(column) // 2, -1]].tolist()
    is_epoch = 1e9 < first < 1e19  # float32 cannot resolve the steps of such a time stamp
    return is_epoch or abs(2 * middle - first - last) < 0.2 * (last - first)

"""A continuous recording: one long file for a tool, whose passes are its cuts."""

import threading
import uuid
import weakref
from collections import deque
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import ClassVar

import numpy as np

from jtool.data import cache
from jtool.data.dataset import Dataset, Signals
from jtool.data.io.columns.decision import Columns
from jtool.data.io.columns.rates import per_second
from jtool.data.io.columns.timing import Clock, time_columns
from jtool.data.io.formats import START, open_recording
from jtool.data.io.limits import check_size
from jtool.data.io.recordings.marks import Marks, Pass, Timetable, marked_passes, marking_columns
from jtool.data.io.recordings.spool import Spool
from jtool.data.io.signals import READER_VERSION, sensor_places
from jtool.data.io.wear.names import TOOL
from jtool.data.names import named, words
from jtool.errors import JtoolError
from jtool.features.passes import PassFinder

_VERSION = 3  # raise it when the same recording would give other passes
_KEPT = 3  # recordings whose samples stay on disk; an earlier one is read again when it is needed
_TIME_SLACK = 2  # samples by which a table may reach past a recording


@dataclass(frozen=True)
class LongFile:
    """A continuous recording, with all that decides its passes."""

    path: Path
    columns: Columns
    rate: float | None
    cutting_column: str | None = None
    shortest_pause_s: float = 0.0
    timetable: Timetable | None = None

    def cuts(self, tool: str) -> tuple["PassCut", ...]:
        """Its passes. Finding them takes one reading of the file, and is remembered."""
        version = cache.version_of(self.path)
        key = ascii((READER_VERSION, version, self.columns.key))
        source = _Finished(self, key)
        choices = self.rate, self.cutting_column, self.shortest_pause_s, self.timetable
        how, found = cache.remembered(lambda: source.scan().passes(), _VERSION, key, choices)
        if not found:
            raise JtoolError(
                f"{self.path}: found no passes, since no sensor changes between idle and cutting; "
                "give their times in passes.csv, or a `cutting_column` in dataset.toml"
            )
        return tuple(PassCut(source, how, tool, *one) for one in found)


class Scan:
    """What has been read of a recording, which may still grow."""

    def __init__(self, file: LongFile) -> None:
        self.file, self.key = file, uuid.uuid4().hex
        self.position = START
        if file.shortest_pause_s and not file.rate:
            raise JtoolError(f"{file.path}: shortest_pause_s needs the sample rate")
        self._finder = PassFinder(file.rate, file.shortest_pause_s)
        with open_recording(file.path) as recording:
            places = sensor_places(recording, file.path, file.columns)
            self.sensors, self.columns = tuple(places), list(places.values())
            self._others: dict[int, Marks | Clock] = {}
            if file.timetable is None:
                marking = marking_columns(recording, file.cutting_column)
                self._others = {i: Marks(recording.names[i]) for i in marking}
            elif not file.timetable.in_samples:
                clocks = [
                    i for i in time_columns(recording, self.columns) if i in recording.numeric
                ]
                for i in clocks[:1]:
                    unit = f"{recording.names[i]} {recording.times(i, brief=True)[1]}"
                    self._others = {i: Clock(per_second(unit) or 1)}
            tools = [i for i in recording.numeric if TOOL.fullmatch(words(recording.names[i]))]
            self._tools = {i: Marks(recording.names[i]) for i in tools if i not in self.columns}
        self.samples = Spool(len(self.sensors))

    def scan(self) -> "Scan":
        return self

    def read_on(self, *, growing: bool = False) -> "Scan":
        """Read what is new in the file."""
        count = len(self.columns)
        dtype = np.float64 if self.file.timetable and self._others else np.float32
        with open_recording(self.file.path) as recording, np.errstate(over="ignore"):
            others = self._others | self._tools
            columns = [*self.columns, *others]
            blocks = recording.blocks(columns, self.position, growing=growing, dtype=dtype)
            for block, after in blocks:
                self.samples.append(block[:count])
                for other, values in zip(others.values(), block[count:], strict=True):
                    other.add(values)
                self.position = after
        return self

    def passes(self, *, growing: bool = False) -> tuple[str, list[Pass]]:
        """How the passes are known, and those that are complete."""
        pause = self.file.shortest_pause_s * (self.file.rate or 0)
        with named(self.file.path):
            if any(marks.are_numbers for marks in self._tools.values()):
                raise JtoolError("its column of tools changes; give each tool a file of its own")
            if table := self.file.timetable:
                return f"by {table.path.name}", self._timed(table, growing)
            marks = [other for other in self._others.values() if isinstance(other, Marks)]
            if marked := marked_passes(marks, pause, growing=growing):
                return f"by the column {marked[0]}", marked[1]
        if self.file.cutting_column or (marks and growing):
            return "", []
        found = self._finder.find(self.samples, growing=growing).tolist()
        count = self._finder.count
        besides = f", besides {count.bursts} short burst(s)" if count.bursts else ""
        how = f"found in the signals{besides}"
        return how, [Pass(i + 1, a, b, bool(count.faint[i])) for i, (a, b) in enumerate(found)]

    def _timed(self, table: Timetable, growing: bool) -> list[Pass]:
        spans, length = np.reshape(table.rows, (-1, 3))[:, 1:], self.samples.shape[1]
        if not table.in_samples:
            if not self.file.rate:
                raise JtoolError(f"the times in {table.path.name} need the sample rate")
            clock = next((c for c in self._others.values() if isinstance(c, Clock)), Clock(1))
            spans = clock.samples_at(spans, self.file.rate)
        passes = []
        for (number, *given), (start, stop) in zip(table.rows, spans.round().tolist(), strict=True):
            if growing and stop > length:
                break
            if start < -_TIME_SLACK or stop > length + _TIME_SLACK or stop <= start:
                raise JtoolError(
                    f"holds no samples from {given[0]:g} to {given[1]:g}, where {table.path} has "
                    f"cut {number}; it has {length:,} samples"
                )
            passes.append(Pass(number, int(max(start, 0)), int(min(stop, length))))
        return passes


class _Finished:
    """A recording that no longer changes. It is read when its samples are first needed."""

    _recent: ClassVar[deque["weakref.ref[_Finished]"]] = deque()
    _lock = threading.Lock()

    def __init__(self, file: LongFile, key: str) -> None:
        self.file, self.key = file, key
        self._scan: Scan | None = None

    def scan(self) -> Scan:
        with self._lock:
            if self._scan is None:
                if len(self._recent) >= _KEPT and (oldest := self._recent.popleft()()):
                    oldest._scan = None
                self._scan = Scan(self.file).read_on()
                self._recent.append(weakref.ref(self))
            return self._scan


@dataclass(frozen=True)
class PassCut:
    """A `Cut` in a continuous recording."""

    source: _Finished | Scan
    how: str  # how its start and stop were found, in words
    tool: str
    number: int
    start: int
    stop: int
    faint: bool

    @property
    def label(self) -> str:
        return f"pass {self.number} of {self.source.file.path}"

    def fingerprint(self) -> str:
        return f"{self.source.key} {self.start} {self.stop}"

    def stored_bytes(self) -> int:
        return 4 * len(self.source.file.columns.sensors) * (self.stop - self.start)

    def read(self) -> Signals:
        scan = self.source.scan()
        with named(self.source.file.path):
            check_size(len(scan.sensors) * (self.stop - self.start), unit="values in one pass")
        return Signals(scan.sensors, scan.samples[:, self.start : self.stop])


def passes_by_tool(dataset: Dataset) -> dict[str, list[PassCut]]:
    """The cuts of each tool that has a continuous recording."""
    passes = (cut for cut in dataset.cuts if isinstance(cut, PassCut))
    return {tool: list(own) for tool, own in groupby(passes, lambda cut: cut.tool)}

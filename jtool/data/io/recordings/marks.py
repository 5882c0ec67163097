"""Passes that the user gives: by a column that marks cutting, or by a table of times."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from jtool.data.io.columns.rates import per_second
from jtool.data.io.columns.roles import CUTTING
from jtool.data.io.description import Description, matches
from jtool.data.io.folders import files
from jtool.data.io.formats import Recording
from jtool.data.io.limits import MAX_WEAR_VALUES
from jtool.data.io.text.delimited import Sheet
from jtool.data.io.text.keyed import key_column
from jtool.data.io.wear.names import CUT
from jtool.data.names import find_name, named, unescape_formula, words
from jtool.errors import JtoolError, ambiguous, unknown

_BOUNCE = 4  # samples
_ENDS = {"start": "start|begin|from", "stop": "stop|end|to"}


class Pass(NamedTuple):
    number: int
    start: int  # its first sample, counted from 0
    stop: int
    faint: bool = False  # beside its neighbours, if it was found in the signals


def marking_columns(recording: Recording, given: str | None) -> list[int]:
    """The column `given`, or else those that are named like a mark of cutting or a cut's number."""
    if given == "":
        return []
    if given is None:
        names = {
            i: words(name)
            for i, name in enumerate(recording.names)
            if i in recording.numeric or name in recording.skipped  # as true and false are
        }
        return [i for i, name in names.items() if CUTTING.fullmatch(name) or CUT.fullmatch(name)]
    if (place := find_name(given, recording.names)) is None:
        raise JtoolError(f"cutting_column: {unknown('column', given, recording.names)}")
    return [place]


class Marks:
    """The stretches of equal values in a column, which is given a block at a time."""

    def __init__(self, name: str) -> None:
        self.name, self._rows = name, 0
        self._starts: list[int] = []
        self._values: list[float] = []

    def add(self, block: np.ndarray) -> None:
        """An empty cell keeps the value above it. A voltage is on from 0.5, and below 0 is 0."""
        block = np.where(block % 1 > 0, block > 0.5, block.clip(0))
        rows = np.flatnonzero(~np.isnan(block))
        changes = rows[np.diff(block[rows], prepend=(self._values or [np.nan])[-1]) != 0]
        self._starts += (changes + self._rows).tolist()
        self._values += block[changes].tolist()
        self._rows += len(block)
        if len(self._starts) > MAX_WEAR_VALUES:
            raise JtoolError(f"column {self.name!r} changes too often to be a mark of cutting")

    @property
    def varies(self) -> bool:
        return len(self._values) > 1

    @property
    def are_numbers(self) -> bool:
        """Whether its values are the cuts' numbers, and not only on and off."""
        marks = [value for value in self._values if value]
        return len(set(marks)) > 1

    def passes(self, shortest_pause: float, *, growing: bool) -> list[Pass]:
        """Each stretch that is not 0. With `growing`, the last stretch may go on."""
        spans = zip(self._values, self._starts, [*self._starts[1:], self._rows], strict=False)
        marked = [span for span in list(spans)[: -1 if growing else None] if span[0]]
        passes: list[Pass] = []
        are_numbers = self.are_numbers
        for value, start, stop in marked:
            if not are_numbers:  # a switch may bounce
                goes_on = passes and start - passes[-1].stop < max(shortest_pause, _BOUNCE)
                value = len(passes) + (not goes_on)
            if passes and value == passes[-1].number:
                start = passes.pop().start
            elif value < (passes[-1].number if passes else 0):
                raise JtoolError(
                    f"column {self.name!r} is {value:g} at sample {start + 1:,}, but a mark of "
                    "cutting must be 0 between passes, and else one value or rising cut numbers; "
                    'to find the passes in the signals, put cutting_column = "" in dataset.toml'
                )
            passes.append(Pass(int(value), start, stop))
        return passes


def marked_passes(
    columns: Iterable[Marks], shortest_pause: float, *, growing: bool
) -> tuple[str, list[Pass]] | None:
    """The passes by the columns that vary, and the name of the one that gave them."""
    found = [
        (marks, marks.passes(shortest_pause, growing=growing)) for marks in columns if marks.varies
    ]
    # A cut's number often stays through the pause after it, where a mark of cutting does not.
    found.sort(key=lambda pair: sum(one.stop - one.start for one in pair[1]))
    if not growing and len({len(passes) for _, passes in found}) > 1:
        counts = ", but ".join(f"{len(passes)} by {marks.name!r}" for marks, passes in found)
        choices = (("cutting_column", marks.name) for marks, _ in found)
        raise ambiguous(f"its passes are {counts}. Which column marks them?", *choices)
    if not found:
        return None
    marks, passes = found[0]
    numbered = next((own for other, own in found if other.are_numbers), passes)
    return marks.name, [p._replace(number=q.number) for p, q in zip(passes, numbered, strict=False)]


class Timetable(NamedTuple):
    """One tool's rows of a table of passes."""

    path: Path
    rows: tuple[tuple[int, float, float], ...]  # number, start, stop
    in_samples: bool  # or else in seconds


def timetables(places: dict[Path, str], description: Description) -> dict[str, Timetable]:
    """Each tool's table, by the name that it has there. `places` are as for the wear files."""
    found: dict[str, Timetable] = {}
    for folder, stand_in in places.items():
        for path in files.entries(folder):
            owner = files.pass_file_owner(path)
            if owner is None or matches(path, description.ignore):
                continue
            with named(path):
                for tool, table in _read_timetables(path, owner or stand_in).items():
                    if (first := found.setdefault(tool, table)) is not table:
                        raise JtoolError(f"{first.path} gives the passes of {tool} too; keep one")
    return found


def _read_timetables(path: Path, owner: str) -> dict[str, Timetable]:
    if path.suffix.lower() == ".xlsx":
        raise JtoolError("a table of passes must be text; save it as CSV")
    sheet = Sheet.open(path)
    names = [
        words(f"{n} {u}") for n, u in zip(sheet.dialect.names, sheet.dialect.units, strict=True)
    ]
    tool, cut = (key_column(sheet.dialect, key) for key in ("tool", "cut"))
    ends = [[i for i, n in enumerate(names) if re.search(rf"\b({e})\b", n)] for e in _ENDS.values()]
    if [len(columns) for columns in ends] != [1, 1] or (tool is None and not owner):
        raise JtoolError(f"needs the columns {'tool, ' * (not owner)}start_s and stop_s, once each")
    (start,), (stop,) = ends
    keys = {i: kind for i, kind in ((tool, pl.String), (cut, pl.Int64)) if i is not None}
    frame = sheet.read(keys | {start: pl.Float64, stop: pl.Float64})
    in_samples = bool(re.search(r"\b(sample|row|index)", names[start]))
    times = frame[:, len(keys) :].to_numpy() / [per_second(names[i]) or 1 for i in (start, stop)]
    rows: dict[str, list[tuple[int, float, float]]] = {}
    for i, (first, last) in enumerate(times.tolist()):
        name = owner if tool is None else unescape_formula(frame[str(tool)][i])
        own = rows.setdefault(name, [])
        own.append((len(own) + 1 if cut is None else frame[str(cut)][i], first, last))
    for name, own in rows.items():
        own.sort()
        if np.isnan(own[-1][2]):  # the pass that is under way
            own.pop()
        for before, (number, first, last) in zip([(-1, 0, -np.inf), *own], own, strict=False):
            if number == before[0] or not before[2] <= first < last < np.inf:
                raise JtoolError(
                    f"cut {number} of {name} runs from {first:g} to {last:g}, but a cut needs one "
                    "row, and must start before it stops and after the cut before it has"
                )
    return {name: Timetable(path, tuple(own), in_samples) for name, own in rows.items()}

"""Rows in which the comma is both separator and decimal mark, as in some DynoWare exports.

A row with two fields per column has one reading. In a shorter row some values have no decimals,
and the row is read only if one reading is left by signs, leading zeros, the columns' usual
decimals, the row's time and, last, the size of the values in the rows around it.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jtool.data.io.columns.rates import rate_of_step, same_rate
from jtool.errors import JtoolError

ADVICE = "save the file with decimal points, or with semicolons between columns"
CONTEXT_BYTES = 1 << 14  # of earlier lines, which show the size of the values
_NEAR_ROWS = 32  # on either side of a row, at least, where the file has them
_EVIDENCE_ROWS = 8  # fewer show no habit of a column
_WHOLE_DIGITS = 20
_TIME_DIGITS = 1e-5  # DynoWare keeps six significant digits


class Clock(NamedTuple):
    """A first column that rises evenly."""

    origin: float  # its value at line 0
    step: float

    def fits(self, time: float, line: int) -> bool:
        return abs(self.origin + line * self.step - time) <= max(self.step / 2, _TIME_DIGITS * time)


class SplitNumbers(NamedTuple):
    """How a file writes its numbers, as its first rows show. Tuples have an entry per column."""

    decimals: tuple[int, ...]  # that all its fractions are padded to, or 0
    keeps_zeros: tuple[bool, ...]  # whether a whole number may be written as `5,0`
    trailing: bool  # whether rows end with a separator
    clock: Clock | None = None

    @classmethod
    def learn(cls, head: bytes, line: int, width: int, rate: float | None) -> "SplitNumbers":
        """From the first rows, which come after `line` lines and have `width` columns."""
        trailing = all(row.endswith(b",") for row in head.split())
        plain = cls((0,) * width, (True,) * width, trailing)
        joined, readings = plain._read(head, line)
        rows = {
            line + i: row.split(",")
            for i, row in enumerate(joined.decode("ascii", "replace").split("\n")[:-1])
            if readings[i] == 1
        }
        decimals, keeps_zeros = [], []
        for column in range(width):
            found = [re.search(r"\.(\d+)\s*$", cells[column]) for cells in rows.values()]
            fractions = [match[1] for match in found if match]
            zeros = [fraction for fraction in fractions if fraction.endswith("0")]
            is_fixed = len(fractions) >= _EVIDENCE_ROWS and len(set(map(len, fractions))) == 1
            decimals.append(len(zeros[0]) if is_fixed and any(map(int, zeros)) else 0)
            keeps_zeros.append(bool(zeros) or not fractions)
        clock = _clock({at: _number(cells[0]) for at, cells in rows.items()}, rate)
        return cls(tuple(decimals), tuple(keeps_zeros), trailing, clock)

    def join(self, block: bytes, line: int, before: bytes = b"") -> bytes:
        """These lines with decimal points. They follow `line` others, which end with `before`."""
        before = before.partition(b"\n")[2]
        known = before.count(b"\n")
        joined, readings = self._read(before + block, line - known)
        joined, readings = joined[len(before) :], readings[known:]
        faults = np.flatnonzero(readings != 1).tolist()
        rows = block.split(b"\n") if faults else []
        for i in faults:
            if row := rows[i].strip(b", \t\r").decode("utf-8", "replace"):
                cause = (
                    "lacks decimals that would tell its values apart"
                    if readings[i]
                    else f"is no whole row of {len(self.decimals)} numbers"
                )
                raise JtoolError(
                    f"line {line + i + 1}: commas mark both columns and decimals, "
                    f"and {row[:80]!r} {cause}; {ADVICE}"
                )
        return joined

    def _read(self, block: bytes, line: int) -> tuple[bytes, np.ndarray]:
        """The lines with decimal points, and each one's readings: 0, 1, or 2 for more."""
        width, fields = len(self.decimals), _Fields(block, self.trailing)
        readings = (fields.counts == 2 * width).astype(np.int8)
        # The field that each value of each row starts with, and the one after its last value.
        starts = fields.first[:, None] + 2 * np.arange(width + 1)
        is_short = (width <= fields.counts) & (fields.counts < 2 * width)
        is_short[-1] &= block.endswith(b"\n")  # or else it may have been cut off
        if len(rows := np.flatnonzero(is_short)):
            readings[rows], starts[rows] = self._divide(fields, rows, line)
        rows, settled = np.flatnonzero(readings > 1), np.flatnonzero(readings == 1)
        if len(rows) and len(settled) >= _EVIDENCE_ROWS:
            near = _ranges(fields.whole(starts[settled, :-1]), np.searchsorted(settled, rows))
            fewer, starts[rows] = self._divide(fields, rows, line, near)
            readings[rows[fewer == 1]] = 1
        starts = starts[readings == 1]
        fields.text[fields.ends[starts[:, :-1][np.diff(starts) == 2]]] = ord(".")
        return fields.text[:-1].tobytes(), readings

    def _divide(
        self, fields: "_Fields", rows: np.ndarray, line: int, near: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The readings of short rows, and where the values start in those that have one.

        `near` gives the least and the greatest whole part that a value may have.
        """
        width, first = len(self.decimals), fields.first[rows]
        bare = 2 * width - fields.counts[rows]  # values without decimals
        # From the last column back, `ways[k, row]` counts the readings of the rest of a row,
        # given that `k` of the values before it are bare.
        before = np.arange(bare.max() + 1)[:, None]
        ways, pairs = (before == bare).astype(np.int8), []
        for column in reversed(range(width)):
            field = (first + 2 * column - before).clip(0, len(fields.ends) - 2)
            alone, paired = self._choices(fields, field, column)
            if near is not None:
                whole = fields.whole(field)
                fits = (near[0, :, column] <= whole) & (whole <= near[1, :, column])
                alone, paired = alone & fits, paired & fits
            alone, paired = alone * np.r_[ways[1:], np.zeros_like(ways[:1])], paired * ways
            if column == 0 and self.clock:
                for i in np.flatnonzero(alone[0] * paired[0]):
                    times = [fields.number(first[i], last) for last in (first[i], first[i] + 1)]
                    on_time = [self.clock.fits(time, line + rows[i]) for time in times]
                    if any(on_time):
                        alone[0, i] *= on_time[0]
                        paired[0, i] *= on_time[1]
            ways = np.minimum(alone + paired, 2)
            pairs.append(paired > 0)
        starts, so_far = [first], np.zeros_like(rows)
        for paired in reversed(pairs):
            has_decimals = paired[np.minimum(so_far, bare), np.arange(len(rows))]
            starts.append(starts[-1] + 1 + has_decimals)
            so_far += ~has_decimals
        return ways[0], np.stack(starts, 1)

    def _choices(
        self, fields: "_Fields", field: np.ndarray, column: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each field can be a value by itself, and whether with the next as decimals."""
        text, has_exponent = fields.text, fields.has_exponent
        (start, stop), (next_start, next_stop) = fields.span(field), fields.span(field + 1)
        alone = ~((text[start] == ord("0")) & _is_digit(text[start + 1]))
        paired = alone & _is_digit(text[stop - 1]) & ~has_exponent[field]
        paired &= _is_digit(text[next_start])
        if self.decimals[column]:
            paired &= (next_stop - next_start == self.decimals[column]) | has_exponent[field + 1]
        if not self.keeps_zeros[column]:
            paired &= (next_stop - next_start > 1) | (text[next_start] != ord("0"))
        return alone, paired


class _Fields:
    """What lies between the commas of some lines. Fields are numbered through all of them."""

    def __init__(self, block: bytes, trailing: bool) -> None:
        # A last field that belongs to no row gives every other one a next.
        text = np.frombuffer(block.removesuffix(b"\n") + b"\n,", np.uint8).copy()
        self.ends = np.flatnonzero((text == ord(",")) | (text == ord("\n")))
        last = np.flatnonzero(text[self.ends] == ord("\n"))
        self.text, self.first = text, np.r_[0, last[:-1] + 1]
        self.counts = last - self.first + 1  # per row
        if trailing:
            self.counts -= np.equal(*self.span(last))

    @cached_property
    def has_exponent(self) -> np.ndarray:
        found = np.zeros(len(self.ends), bool)
        found[np.searchsorted(self.ends, np.flatnonzero(self.text | 32 == ord("e")))] = True
        return found

    def span(self, field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start, stop = np.where(field, self.ends[field - 1] + 1, 0), self.ends[field]
        return start, stop - (self.text[stop - 1] == ord("\r"))

    def whole(self, field: np.ndarray) -> np.ndarray:
        """The whole numbers that these fields start with."""
        at = self.span(field)[0]
        is_negative = self.text[at] == ord("-")
        at += is_negative | (self.text[at] == ord("+"))
        values = np.zeros(at.shape)
        for _ in range(_WHOLE_DIGITS):
            if not (goes_on := _is_digit(digits := self.text[at])).any():
                break
            values, at = np.where(goes_on, 10 * values + (digits & 15), values), at + goes_on
        return np.where(is_negative, -values, values)

    def number(self, first: int, last: int) -> float:
        """The value of one field, or of two."""
        cell = self.text[self.ends[first - 1] + 1 if first else 0 : self.ends[last]].tobytes()
        return _number(cell.replace(b",", b".").decode("latin-1"))


def shows_decimals(cells: Sequence[str]) -> bool:
    """Whether any of these fields would be odd as a whole number, as `-0` and `050` are."""
    return any(re.fullmatch(r"-0|0\d+", cell) for cell in cells)


def _ranges(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`[least or greatest, place, column]` of the rows near each place, widened to thrice that."""
    groups = np.arange(0, len(values), _NEAR_ROWS)
    around = (places[:, None] // _NEAR_ROWS + [-1, 0, 1]).clip(0, len(groups) - 1)
    low = np.minimum.reduceat(values, groups)[around].min(1)
    high = np.maximum.reduceat(values, groups)[around].max(1)
    return np.stack([2 * low - high - 1, 2 * high - low + 1])


def _clock(times: dict[int, float], rate: float | None) -> Clock | None:
    """The clock that gives these times at these lines, if there is one."""
    if len(times) < 2:
        return None
    (line, time), *_, (last_line, last_time) = times.items()
    found = rate_of_step((last_time - time) / (last_line - line))
    if found and rate and same_rate(found, rate):
        found = rate
    elif not found or len(times) < _EVIDENCE_ROWS:
        return None
    clock = Clock(time - line / found, 1 / found)
    return clock if all(clock.fits(time, line) for line, time in times.items()) else None


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _is_digit(codes: np.ndarray) -> np.ndarray:
    return (codes >= ord("0")) & (codes <= ord("9"))

"""The first lines of signal files, which instruments write in ways that other tables are not."""

import re
from collections.abc import Sequence
from itertools import pairwise

from jtool.data.io.columns.rates import rate_in_text, rate_of_step
from jtool.data.io.text.dialect import NUMBER, UNIT, Dialect, Row, Table, find_table, split_rows
from jtool.data.io.text.split_numbers import SplitNumbers, shows_decimals
from jtool.data.names import words

_AXIS = re.compile(r"(x axis|x|t|time|zeit|seconds?)( [mun]?s| μs| sec)?")
_SETTING = re.compile(rf"(\w+) ?= ?({NUMBER.pattern}) ?s?", re.I)


def sniff_signals(lines: Sequence[str], separator: str | None = None) -> Dialect:
    """Find the table in a signal file's first lines, of which the last may be unfinished."""
    separator, rows = split_rows(lines, separator)
    table = _scope_table(separator, rows) or find_table(separator, rows)
    if len(table.rows) > 1 and not lines[-1].endswith(("\n", "\r")):
        table = table._replace(rows=[row for row in table.rows if row.offset < len(lines) - 1])
    return _joined(table, lines).dialect() if table.is_split else _without_settings(table).dialect()


def _scope_table(separator: str, rows: list[Row]) -> Table | None:
    """The table under an oscilloscope's header, which holds numbers and so looks like data."""
    for i, (row, below) in enumerate(pairwise(rows)):
        names, units = _trimmed(row.cells), _trimmed(below.cells)
        if table := _with_increment(Table(separator, rows[i + 2 :], names, units)):
            return table
        if len(units) <= len(names) <= len(below.cells) and _is_numbered(names):
            is_timed = _AXIS.fullmatch(words(names[0]))
            if all(map(UNIT.fullmatch, units)) and rows[i + 2 :]:
                if is_timed or sum(map(str.isdecimal, names)) > 1:
                    return Table(separator, rows[i + 2 :], names, units)
            elif is_timed and units[0][-1:].isdecimal():
                seconds = ["s"] * (words(names[0]) == "x axis")
                return Table(separator, rows[i + 1 :], names, seconds)
        if NUMBER.fullmatch(names[0]):
            break
    return None


def _with_increment(table: Table) -> Table | None:
    """A table without the columns `Start` and `Increment`, whose values follow the units."""
    names, units = table.names, table.units
    if [name.lower() for name in names[-2:]] != ["start", "increment"] or not table.rows:
        return None
    if len(units) != len(names) or NUMBER.fullmatch(units[0]) or not NUMBER.fullmatch(units[-1]):
        return None
    return table._replace(names=names[:-2], units=units[:-2], rate=_rate(units[-1]))


def _without_settings(table: Table) -> Table:
    """A table without the `t0 = 0, tInc = 1e-4` that some oscilloscopes put after the names."""
    names, rate = _trimmed(table.names), table.rate
    while len(names) > table.used and (setting := _SETTING.fullmatch(names[-1])):
        names = names[:-1]
        rate = _rate(setting[2]) if setting[1].lower() == "tinc" else rate
    return table._replace(names=names, rate=rate)


def _joined(table: Table, lines: Sequence[str]) -> Table:
    """A table whose commas also mark decimals, read so if more than its width speaks for that."""
    first, width = table.rows[0].offset, len(_trimmed(table.names))
    preamble = "".join(lines[:first])
    is_certain = "DynoWare" in preamble or any(shows_decimals(row.cells) for row in table.rows)
    if not (width and is_certain):
        return table
    data = lines[first : table.rows[-1].offset + 1]
    head = "".join(line.rstrip("\r\n") + "\n" for line in data).encode()
    split = SplitNumbers.learn(head, first, width, rate_in_text(preamble))
    joined = split.join(head, first).decode().split("\n")
    rows = split_rows([""] * first + joined, ",")[1]
    return table._replace(rows=rows, is_split=False, split=split)


def _is_numbered(names: list[str]) -> bool:
    """Whether some channels go by rising numbers, and the others by names."""
    numbers = [name for name in names if NUMBER.fullmatch(name)]
    if not numbers or not all(map(str.isdecimal, numbers)) or names[0].endswith((":", "=")):
        return False
    return [*map(int, numbers)] == sorted({*map(int, numbers)})


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _rate(step: str) -> float | None:
    return rate_of_step(float(step.replace(",", ".")))

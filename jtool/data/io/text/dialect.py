"""What the first lines of a delimited file tell: its separator, header, units and first row."""

import csv
import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import mode
from typing import NamedTuple

from jtool.data.io.text.split_numbers import ADVICE, SplitNumbers, shows_decimals
from jtool.data.names import unescape_formula
from jtool.errors import JtoolError

MISSING = ("", "na", "n/a", "#n/a", "null", "-", "–", "—")  # in any letter case
NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
_BADLY_WRITTEN = re.compile(r"(?!\d+:\d\d|\d+([-/.])\d\d?\1\d)\W{0,2}\d")  # but no time or date
UNIT = re.compile(
    r"[\[(].*[\])]|-|[kmuµμn]?(N|Nm|V|A|Pa|m|s|g|W|Hz)|m/s.*|°C|rpm|dB|%|sec"
    r"|(?i:second|volt|ampere|amp|watt)s?"
)


class Row(NamedTuple):
    offset: int  # lines above it
    cells: list[str]


class Dialect(NamedTuple):
    """A file's shape. `names` and `units` have one entry per column, empty where there is none."""

    separator: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    skip: int  # lines above the first row of data
    sample: tuple[tuple[str, ...], ...]  # [column][row], the first cells as text
    rate: float | None = None  # where the header rows themselves give it
    split: SplitNumbers | None = None  # where commas mark both columns and decimals


class Table(NamedTuple):
    """The first rows of data, and what stands above them."""

    separator: str
    rows: list[Row]
    names: list[str]
    units: list[str]
    is_split: bool = False  # whether the cells seem to be cut at decimal commas
    rate: float | None = None
    split: SplitNumbers | None = None

    @property
    def used(self) -> int:
        """The columns up to the last that holds a value."""
        columns = [*zip_longest(*(row.cells for row in self.rows))]
        return max(i + 1 for i, cells in enumerate(columns) if any(cells))

    def dialect(self) -> Dialect:
        names, data = self.names, [row.cells for row in self.rows]
        if self.is_split:
            raise JtoolError(f"commas seem to mark both columns and decimals; {ADVICE}")
        if self.separator == " " and names and len(names) != self.used:
            raise JtoolError(
                f"has {len(names)} words above {self.used} columns; where spaces separate columns, "
                "quote names that hold one, or put two spaces between names"
            )
        width = max([mode(map(len, data)), *(i + 1 for i, name in enumerate(names) if name)])

        def pad(cells: list[str]) -> tuple[str, ...]:
            return (*cells, *[""] * width)[:width]

        sample, skip = tuple(zip(*map(pad, data), strict=True)), self.rows[0].offset
        return Dialect(
            self.separator, pad(names), pad(self.units), skip, sample, self.rate, self.split
        )


def split_rows(lines: Sequence[str], separator: str | None = None) -> tuple[str, list[Row]]:
    """The separator, found unless it is given, and the rows that are not empty."""
    text = "".join(lines)
    if separator is None and _is_spaced(lines):
        separator, lines = " ", [_spaced_cells(line) for line in lines]
    marks = separator or [mark for mark in "\t;," if mark in text or mark == ","]
    splits = {mark: _split(lines, mark) for mark in marks}
    separator = max(marks, key=lambda mark: len(marks) == 1 or _fit(splits[mark], mark))
    return separator, splits[separator]


def find_table(separator: str, rows: list[Row]) -> Table:
    """Tell the rows of data from the titles, settings, names and units above them."""
    start = _first_data_row(rows, separator)
    table = Table(separator, rows[start:], [], [])
    data, used = [row.cells for row in table.rows], table.used
    above = [row.cells for row in rows[:start] if not _has_number(row.cells)]
    is_split = separator == "," and _splits_numbers(data, used, above)
    names, units = _header(above, 1 if is_split and above and len(above[-1]) == 1 else used)
    return table._replace(names=names, units=units, is_split=is_split)


def uses_decimal_comma(cells: Sequence[str], separator: str) -> bool | None:
    """Whether these numbers have decimal commas; None if none has a decimal mark."""
    commas = [cell for cell in cells if "," in cell and NUMBER.fullmatch(cell)]
    points = (cell for cell in cells if "." in cell and NUMBER.fullmatch(cell))
    if not commas:
        return False if any(points) else None
    if len(commas) <= len([*points]):
        return False
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise JtoolError(
            f"the comma in {commas[0]!r} may mark decimals or thousands; "
            "save the file with decimal points and no thousands marks"
        )
    return True


def is_note_column(cells: Sequence[str]) -> bool:
    """Whether a column holds remarks or dates, as opposed to numbers, however badly written."""
    numeric = (NUMBER.fullmatch(cell) or _BADLY_WRITTEN.match(cell) for cell in cells)
    return not any(numeric) and any(map(_is_text, cells))


def _is_spaced(lines: Sequence[str]) -> bool:
    """Whether only spaces separate the numbers in the last lines."""
    last = [line.split() for line in lines[-3:] if line.strip()]
    if any(mark in line for line in lines[-3:] for mark in ("\t", ";", ", ", " ,")):
        return False
    rows = [cells for cells in last if sum(bool(NUMBER.fullmatch(c)) for c in cells) > 1]
    return bool(rows) and all(NUMBER.fullmatch(c) or "," not in c for row in rows for c in row)


def _spaced_cells(line: str) -> str:
    """A line with its names quoted, where a unit in brackets or wider gaps tell them apart."""
    line = line.strip().removeprefix("# ")
    if '"' in line or _has_number(line.split()):
        return line
    gap = r" {2,}" if "  " in line else r" (?![\[(])" if line[:1] not in "[(" else " "
    return " ".join(f'"{cell}"' for cell in re.split(gap, line))


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, offset = [], 0
    for cells in reader:
        rows.append(Row(offset, [cell.strip() for cell in cells]))
        offset = reader.line_num
    return [row for row in rows if any(row.cells)]


def _fit(rows: list[Row], separator: str) -> tuple[int, bool]:
    """How many numbers a separator sets free. Where none does, the file has a single column."""
    cells = [cell for row in rows if len(row.cells) > 1 for cell in row.cells]
    count = sum(1 for cell in cells if NUMBER.fullmatch(cell))
    return count, not count and separator == ","


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _has_number(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell) for cell in cells)


def _is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not NUMBER.fullmatch(cell)


def _first_data_row(rows: list[Row], separator: str) -> int:
    """The data starts below the last row of text that comes before a full row of numbers."""

    def is_keyed(cells: list[str]) -> bool:  # such as `Sampling rate:,5000` or `fs = 5000`
        return any(key.endswith((":", "=")) for key in cells[: -1 if separator == " " else 1])

    def is_blank(cells: list[str]) -> bool:  # dashes under a header are units
        return not any(_is_text(cell) or cell == "-" for cell in cells)

    def is_setting(cells: list[str]) -> bool:
        return _is_text(cells[0]) and (separator == " " or len(_filled(cells)) <= 2)

    if len(rows) > 1 and _numbers_its_columns(rows[0].cells, rows[1].cells):
        return 1
    numeric = [
        i for i, row in enumerate(rows) if _has_number(row.cells) and not is_keyed(row.cells)
    ]
    if len(rows) < 2 and not numeric:
        raise JtoolError("has no rows of data")
    if not numeric:
        raise JtoolError(
            "found no row of numbers; separate columns by commas, semicolons, tabs or spaces"
        )
    start = next((i for i in numeric if not is_setting(rows[i].cells)), numeric[0])
    while start and (start - 1 in numeric or is_blank(rows[start - 1].cells)):
        start -= 1
    return start


def _numbers_its_columns(cells: list[str], below: list[str]) -> bool:
    """Whether a row is the header `0,1,2` that pandas gives to columns without names."""
    count = len(_filled(cells))
    counts_up = cells[-count:] == [str(i) for i in range(count)]
    return counts_up and (count > 2 or (count > 1 and not all(map(str.isdigit, below))))


def _header(above: list[list[str]], used: int) -> tuple[list[str], list[str]]:
    """The names and the units among the rows of text above `used` columns of data."""
    rows = [cells for cells in above if used == 1 or any(cells[1:])]  # the others are titles
    if not rows:
        return [], []
    names, units = rows[-1], []
    last = _filled(names)
    has_units = any(map(UNIT.fullmatch, last)) or len(set(last)) < len(last)
    if has_units and len(rows) > 1 and len(_filled(rows[-2])) >= len(last):
        names, units = rows[-2:]
    names = [names[0].removeprefix("# "), *names[1:]]  # as numpy.savetxt writes a header
    return [unescape_formula(name) for name in names], units


def _splits_numbers(data: list[list[str]], used: int, above: list[list[str]]) -> bool:
    """Whether the comma seems to be both the separator and the decimal mark."""
    if any("." in cell for cells in data for cell in cells):
        return False
    if above:
        return len(above[-1]) < used <= 2 * len(above[-1])
    return any(shows_decimals(cells[1::2]) for cells in data)

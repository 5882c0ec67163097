"""Tables with a row per cut, such as wear and passes: their header, and their key columns."""

import csv
import io
import re
from dataclasses import replace

from jtool.data.io.text.delimited import Sheet
from jtool.data.io.text.dialect import Dialect
from jtool.data.io.wear.names import CUT, TOOL
from jtool.data.names import find_name, words
from jtool.errors import ambiguous, unknown


def with_whole_header(sheet: Sheet) -> Sheet:
    """`sheet`, with a header of several rows joined into one name for each column.

    A merged cell is saved as its text and empty cells after it, so the text goes on to the right.
    """
    dialect = sheet.dialect
    width, text = len(dialect.names), io.StringIO(sheet.preamble, newline="")
    rows = [
        [*map(str.strip, row), *[""] * width]
        for row in csv.reader(text, delimiter=dialect.separator)
    ]
    rows = [row[:width] for row in rows if any(row[1:])]
    keys = [r for r, row in enumerate(rows) if any(CUT.fullmatch(words(cell)) for cell in row)]
    if not keys or any(CUT.fullmatch(words(name)) for name in dialect.names):
        return sheet
    *upper, last = rows[keys[-1] :]
    for row in upper:
        for i in range(1, width):
            is_key = any(key.fullmatch(words(row[i - 1])) for key in (TOOL, CUT))
            row[i] = row[i] or ("" if is_key else row[i - 1])
    names = tuple(" ".join(" ".join(cells).split()) for cells in zip(*upper, last, strict=True))
    return replace(sheet, dialect=dialect._replace(names=names, units=("",) * width))


def key_column(dialect: Dialect, key: str, given: str | int | None = None) -> int | None:
    """The column of the `key`, "tool" or "cut": the one `given`, or else the one named like it."""
    if given is not None:
        return column_at(dialect, given)
    names = [words(name) for name in dialect.names]
    found = [i for i, name in enumerate(names) if {"tool": TOOL, "cut": CUT}[key].fullmatch(name)]
    for likelier in (key, f"{key}.*"):
        found = [i for i in found if re.fullmatch(likelier, names[i])] or found
    if len(found) > 1:
        choices = [(f"{key}_column", column_name(dialect, i)) for i in found]
        raise ambiguous(f"which column tells the {key}?", *choices)
    return found[0] if found else None


def column_at(dialect: Dialect, given: str | int) -> int:
    """The column that `dataset.toml` gives by its name, or by its place from 1."""
    place = given - 1 if isinstance(given, int) else find_name(given, dialect.names)
    if place is None or place >= len(dialect.names):
        raise unknown("column", str(given), dialect.names)
    return place


def column_name(dialect: Dialect, column: int) -> str | int:
    """The inverse of `column_at`."""
    name = dialect.names[column]
    return name if name and dialect.names.count(name) == 1 else column + 1

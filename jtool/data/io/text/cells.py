"""A table's cells as text, from which a column is converted or a bad cell is named."""

from typing import NamedTuple

import polars as pl

from jtool.data.io.text.dialect import MISSING
from jtool.data.names import unescape_formula
from jtool.errors import JtoolError


class Cells(NamedTuple):
    """The rows that are not empty, each with a cell for every name."""

    names: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]  # of each row in its file, from 1

    def text(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def converted(self, column: int, kind: type[pl.DataType], comma: bool) -> pl.Series:
        """A column as `kind`, with decimal `comma`s or points. Only a float may be missing."""
        values, bad = convert(pl.Series(str(column), self.text(column), pl.String), kind, comma)
        if bad.any():
            first = bad.arg_true()[0]
            raise self.error(first, column, _complaint(self.rows[first][column], kind, comma))
        return values

    def error(self, row: int, column: int, cause: str) -> JtoolError:
        name = f" ({self.names[column]})" if self.names[column] else ""
        return JtoolError(f"line {self.lines[row]}, column {column + 1}{name}: {cause}")


def convert(cells: pl.Series, kind: type[pl.DataType], comma: bool) -> tuple[pl.Series, pl.Series]:
    """A column of text as `kind`, and a mask of the cells that are no such thing."""
    if kind == pl.String:
        return cells, cells == ""
    text = cells.str.replace_all("−", "-", literal=True)
    if comma:
        text = text.str.replace_many([",", "."], [".", ","])
    if kind == pl.Int64:
        values = text.str.replace(r"\.0*$", "").cast(kind, strict=False)
        return values, values.is_null()
    values = text.cast(kind, strict=False)
    return values, values.is_null() & ~cells.str.to_lowercase().is_in(MISSING)


def unescaped(names: pl.Series) -> pl.Series:
    """`unescape_formula` for a column in which few names recur."""
    changed = {name: bare for name in names.unique() if (bare := unescape_formula(name)) != name}
    return names.replace(changed) if changed else names


def _complaint(cell: str, kind: type[pl.DataType], comma: bool) -> str:
    if not cell:
        return "the cell is empty"
    complaint = f"{cell[:40]!r} is not a {'whole ' if kind == pl.Int64 else ''}number"
    if ("." if comma else ",") in cell:
        complaint += f" in a file with decimal {'commas' if comma else 'points'}"
    return complaint

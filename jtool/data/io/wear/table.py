"""One wear file: a table or a workbook, for one tool or for many."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from jtool.data.dataset import Wear
from jtool.data.io.description import Description
from jtool.data.io.limits import MAX_WEAR_VALUES
from jtool.data.io.text.delimited import Sheet
from jtool.data.io.text.dialect import Dialect, is_note_column
from jtool.data.io.text.keyed import key_column, with_whole_header
from jtool.data.io.text.workbook import read_workbook
from jtool.data.io.wear.columns import per_mm, wear_columns
from jtool.data.io.wear.names import CUT
from jtool.data.names import named, unescape_formula, words
from jtool.data.quality.omissions import LeftOut
from jtool.errors import JtoolError


class WearTable(NamedTuple):
    """What a file or one of its sheets gives."""

    wear: dict[str, Wear]  # by tool, for those with a measurement
    listed: dict[str, np.ndarray]  # by tool: the cuts with a row, whether measured or not
    columns: tuple[str, ...]  # that were read as wear
    left_out: tuple[LeftOut, ...]


def read_wear(
    path: Path, owner: str, description: Description, content: bytes | None = None
) -> list[WearTable]:
    """The tables in a file or its `content`. `owner` is the tool of a table that names none."""
    tables: list[WearTable] = []
    for sheet, tool in _sheets(path, owner, content):
        with named(sheet.path):
            table = _read_sheet(sheet, tool, description)
        if twice := [name for other in tables for name in other.wear if name in table.wear]:
            raise JtoolError(f"{path}: two sheets give the wear of {twice[0]}; keep one")
        tables.append(table)
    return tables


def tools_in(path: Path, owner: str, description: Description) -> list[str]:
    """The tools that a file has rows for, whatever else may be wrong with it."""
    names: list[str] = []
    for sheet, tool in _sheets(path, owner):
        column, _ = _key_columns(sheet.dialect, tool, description)
        own = [tool] if column is None else sheet.read({column: pl.String}).to_series().unique()
        names += map(unescape_formula, own)
    return sorted(filter(None, names))


def _sheets(path: Path, owner: str, content: bytes | None = None) -> Iterator[tuple[Sheet, str]]:
    """Each table in a file, with the tool that it belongs to unless it names its own."""

    def opened(place: Path, content: bytes | None) -> Sheet:
        return with_whole_header(replace(Sheet.open(place, content=content), limit=MAX_WEAR_VALUES))

    if path.suffix.lower() != ".xlsx":
        yield opened(path, content), owner
        return
    sheets = read_workbook(path)
    if not sheets:
        raise JtoolError(f"{path}: has no rows of data")
    for title in [title for title, text in sheets.items() if _has_cuts(text)] or [*sheets][:1]:
        stand_in = "" if re.fullmatch(r"(sheet|tabelle) ?\d*", title, re.I) else title
        yield opened(path / title, sheets[title]), owner or stand_in


def _has_cuts(text: bytes) -> bool:
    """Whether a workbook's sheet has a cut column, as one of remarks has not."""
    return any(CUT.fullmatch(words(cell)) for cell in re.split("[;\n]", text.decode())[:5000])


def _read_sheet(sheet: Sheet, owner: str, description: Description) -> WearTable:
    dialect = sheet.dialect
    tool, cut = _key_columns(dialect, owner, description)
    row_per_cut = re.match(r"toolwear?t\d", sheet.path.name, re.I) is not None  # HMoTP's files
    if (tool is None and not owner) or (cut is None and not row_per_cut):
        needed = "cut" if owner else "tool, cut"
        raise JtoolError(
            f"needs a header with {needed} and a column such as wear_mm; `tool_column` and "
            "`cut_column` in dataset.toml give other names"
        )
    edges = wear_columns(dialect, {tool, cut}, description.wear_columns, all_edges=row_per_cut)
    units = [per_mm(dialect, i, description.wear_unit) for i in edges]
    keys = {i: kind for i, kind in ((tool, pl.String), (cut, pl.Int64)) if i is not None}
    if keys.keys() & edges:
        raise JtoolError("`wear_columns` in dataset.toml names the column of the tool or the cut")
    frame = sheet.read(keys | dict.fromkeys(edges, pl.Float64))
    mm = frame[:, len(keys) :].to_numpy() / units
    cuts = np.arange(1, len(mm) + 1) if cut is None else frame[str(cut)].to_numpy()
    rows: dict[str, list[int]] = {}
    for row, name in enumerate([owner] * len(mm) if tool is None else frame[str(tool)]):
        rows.setdefault(unescape_formula(name), []).append(row)
    measured = {name: np.compress(~np.isnan(mm[own]).all(1), own) for name, own in rows.items()}
    names = [name or f"column {i + 1}" for i, name in enumerate(dialect.names)]
    others = [i for i in range(len(names)) if i not in (*keys, *edges) and any(dialect.sample[i])]
    return WearTable(
        {name: checked(cuts[own], mm[own], name) for name, own in measured.items() if len(own)},
        {name: np.unique(cuts[own]) for name, own in rows.items()},
        tuple(names[i] for i in edges),
        tuple(LeftOut(names[i], "columns of the wear files that are not the wear") for i in others),
    )


def _key_columns(
    dialect: Dialect, owner: str, description: Description
) -> tuple[int | None, int | None]:
    """The columns of the tool and of the cut: by name or, with no header, by what they hold."""
    tool, cut = description.tool_column, description.cut_column
    if any(dialect.names) or cut:
        return key_column(dialect, "tool", tool), key_column(dialect, "cut", cut)
    first = 0 if not owner or is_note_column(dialect.sample[0]) else None
    second = 0 if first is None else 1
    counts = [cells for cells in dialect.sample[second:-1][:1] if all(map(str.isdigit, cells))]
    return first, second if counts and counts[0][0].lstrip("0") in ("", "1") else None


def checked(cuts: np.ndarray, mm: np.ndarray, tool: str) -> Wear:
    """One tool's measurements `[measurement, edge]` in the order of its cuts."""
    order = np.argsort(cuts)
    cuts, mm = cuts[order], mm[order]
    if (repeats := cuts[1:][cuts[1:] == cuts[:-1]]).size:
        raise JtoolError(
            f"{tool} has two rows for cut {repeats[0]}; give each edge a column instead"
        )
    if (bad := cuts[((mm < 0) | np.isinf(mm)).any(axis=1)]).size:
        raise JtoolError(
            f"{tool} has negative or infinite wear at cut {bad[0]}; "
            "leave the cell empty where wear was not measured"
        )
    return Wear(cuts, mm)

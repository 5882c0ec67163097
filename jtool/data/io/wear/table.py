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
from jtool.data.io.text.cells import unescaped
from jtool.data.io.text.delimited import Sheet
from jtool.data.io.text.dialect import Dialect, is_note_column
from jtool.data.io.text.keyed import key_column, sheets_in, with_whole_header
from jtool.data.io.wear.columns import per_mm, wear_columns
from jtool.data.io.wear.names import CUT, is_minutes
from jtool.data.names import named, unescape_formula, words
from jtool.data.quality.omissions import LeftOut
from jtool.errors import JtoolError


class WearTable(NamedTuple):
    """What a file or one of its sheets gives."""

    wear: dict[str, Wear]  # by tool, for those with a measurement
    listed: dict[str, np.ndarray]  # by tool: the cuts with a row, whether measured or not
    columns: tuple[str, ...]  # that were read as wear
    left_out: tuple[LeftOut, ...]
    in_minutes: bool = False  # whether the cuts in `wear` and `listed` are times instead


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
    for place, text, tool in sheets_in(path, owner, content, is_moment):
        sheet = replace(Sheet.open(place, content=text), limit=MAX_WEAR_VALUES)
        yield with_whole_header(sheet), tool


def is_moment(name: str) -> bool:
    """Whether a column of this name says when wear was measured: by the cut, or in minutes."""
    return bool(CUT.fullmatch(words(name))) or is_minutes(name)


def _read_sheet(sheet: Sheet, owner: str, description: Description) -> WearTable:
    dialect = sheet.dialect
    tool, cut = _key_columns(dialect, owner, description)
    row_per_cut = re.match(r"toolwear?t\d", sheet.path.name, re.I) is not None  # HMoTP's files
    headings = map(" ".join, zip(dialect.names, dialect.units, strict=True))
    times = [i for i, heading in enumerate(headings) if is_minutes(heading)]
    if in_minutes := cut is None and not row_per_cut and len(times) == 1:
        cut = times[0]
    if (tool is None and not owner) or (cut is None and not row_per_cut):
        needed = "cut" if owner else "tool, cut"
        raise JtoolError(
            f"needs a header with {needed} and a column such as wear_mm; `tool_column` and "
            "`cut_column` in dataset.toml give other names"
        )
    edges = wear_columns(dialect, {tool, cut}, description.wear_columns, all_edges=row_per_cut)
    units = [per_mm(dialect, i, description.wear_unit) for i in edges]
    kinds = (tool, pl.String), (cut, pl.Float64 if in_minutes else pl.Int64)
    keys = {i: kind for i, kind in kinds if i is not None}
    if keys.keys() & edges:
        raise JtoolError("`wear_columns` in dataset.toml names the column of the tool or the cut")
    frame = sheet.read(keys | dict.fromkeys(edges, pl.Float64))
    mm = frame[:, len(keys) :].to_numpy() / units
    cuts = np.arange(1, len(mm) + 1) if cut is None else frame[str(cut)].to_numpy()
    rows = _rows_by_name(pl.Series([owner] * len(mm)) if tool is None else frame[str(tool)])
    measured = {name: np.compress(~np.isnan(mm[own]).all(1), own) for name, own in rows.items()}
    if in_minutes:
        for name, own in measured.items():
            if not (np.isfinite(cuts[own]) & (cuts[own] >= 0)).all():
                raise JtoolError(f"{name} has wear in a row whose minutes are empty or negative")
    moment = "minute" if in_minutes else "cut"
    names = [name or f"column {i + 1}" for i, name in enumerate(dialect.names)]
    others = [i for i in range(len(names)) if i not in (*keys, *edges) and any(dialect.sample[i])]
    return WearTable(
        {
            name: checked(cuts[own], mm[own], name, moment)
            for name, own in measured.items()
            if len(own)
        },
        {name: np.unique(cuts[own]) for name, own in rows.items()},
        tuple(names[i] for i in edges),
        tuple(LeftOut(names[i], "columns of the wear files that are not the wear") for i in others),
        in_minutes,
    )


def _rows_by_name(tools: pl.Series) -> dict[str, np.ndarray]:
    """Each tool's rows, with the tools in the order in which they first appear."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(unescaped(tools).to_list()):
        rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items()}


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


def checked(cuts: np.ndarray, mm: np.ndarray, tool: str, moment: str = "cut") -> Wear:
    """One tool's measurements `[measurement, edge]` in the order of its cuts."""
    order = np.argsort(cuts)
    cuts, mm = cuts[order], mm[order]
    if (repeats := cuts[1:][cuts[1:] == cuts[:-1]]).size:
        raise JtoolError(
            f"{tool} has two rows for {moment} {repeats[0]}; give each edge a column instead"
        )
    if (bad := cuts[((mm < 0) | np.isinf(mm)).any(axis=1)]).size:
        raise JtoolError(
            f"{tool} has negative or infinite wear at {moment} {bad[0]}; "
            "leave the cell empty where wear was not measured"
        )
    return Wear(cuts, mm)

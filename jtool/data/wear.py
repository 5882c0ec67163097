"""Wear files: `wear.csv` or `wear.xlsx` for all tools, or one file or sheet for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from jtool.console import log
from jtool.data.dataset import Dataset, Wear
from jtool.data.delimited import Sheet
from jtool.data.dialect import Dialect, is_note_column
from jtool.data.folders import entries, wear_file_owner
from jtool.data.limits import MAX_WEAR_VALUES
from jtool.data.names import find_name, is_time_or_index, unescape_formula, words
from jtool.data.workbook import read_workbook
from jtool.errors import JtoolError, unknown

_PER_MM = {"mm": 1.0} | dict.fromkeys(["um", "μm", "micron", "microns"], 1e3)
_TOOL = re.compile(r"(tool|cutter)( ?(id|name|no|nr|number))?")
_CUT = re.compile(r"(cut|pass|run)( ?(id|index|no|nr|number))?")
_EDGE = re.compile(r"wear|vb|flute|edge|flank|tooth|insert")
_SUMMARY = re.compile(r"\b(mean|average|avg|max|min|std)\b")


def load_wear(
    dataset: Dataset, homes: Sequence[Path], folders: Mapping[str, Path], *, one_tool: bool
) -> dict[str, Wear]:
    """Each labelled tool's wear, from the files in `homes` and in the tools' own `folders`.

    Where `one_tool` was picked from a larger data set, the other tools' labels are passed over.
    """
    tools = dataset.tools
    places = dict.fromkeys(homes, "")
    for tool, folder in folders.items():
        places |= {place: tool for place in (folder, folder / folder.name) if place.is_dir()}
    found: dict[str, tuple[Path, Wear]] = {}
    for path, owner in _wear_files(places):
        if one_tool and owner and find_name(owner, tools) is None:
            continue
        for name, wear in read_wear(path, owner, dataset.facts.wear_unit).items():
            index = find_name(name, tools)
            if index is None:
                if not one_tool:
                    log.warning("%s: ignoring the wear of %s", path, unknown("tool", name, tools))
                continue
            first, known = found.setdefault(tools[index], (path, wear))
            if not all(
                np.array_equal(*pair, equal_nan=True) for pair in zip(known, wear, strict=True)
            ):
                where = f"{path} gives" if first == path else f"{first} and {path} give"
                raise JtoolError(f"{where} two sets of wear for {tools[index]}; keep one")
    return {tool: found[tool][1] for tool in tools if tool in found}


def _wear_files(places: Mapping[Path, str]) -> Iterator[tuple[Path, str]]:
    for folder, tool in places.items():
        for path in entries(folder):
            if (owner := wear_file_owner(path)) is not None:
                yield path, owner or tool


def read_wear(path: Path, owner: str, unit: str | None) -> dict[str, Wear]:
    """The wear in one file by tool. `owner` and `unit` stand in where its columns name none."""
    if path.suffix.lower() != ".xlsx":
        return _read_sheet(Sheet.open(path), owner, unit)
    sheets = read_workbook(path)
    if not sheets:
        raise JtoolError(f"{path}: has no rows of data")
    wear: dict[str, Wear] = {}
    for title in [title for title, text in sheets.items() if _has_cuts(text)] or [*sheets][:1]:
        sheet = Sheet.open(path / title, content=sheets[title])
        stand_in = "" if re.fullmatch(r"(sheet|tabelle) ?\d*", title, re.I) else title
        found = _read_sheet(sheet, owner or stand_in, unit)
        if twice := wear.keys() & found.keys():
            raise JtoolError(f"{path}: two sheets give the wear of {min(twice)}; keep one")
        wear |= found
    return wear


def _has_cuts(text: bytes) -> bool:
    """Whether a workbook's sheet has a cut column, as one of remarks has not."""
    return any(_CUT.fullmatch(words(cell)) for cell in re.split("[;\n]", text.decode())[:5000])


def _read_sheet(sheet: Sheet, owner: str, unit: str | None) -> dict[str, Wear]:
    sheet, path, dialect = replace(sheet, limit=MAX_WEAR_VALUES), sheet.path, sheet.dialect
    tool, cut = _key_columns(dialect, owner)
    row_per_cut = path.name.lower().startswith("toolwea")  # HMoTP's files
    if (tool is None and not owner) or (cut is None and not row_per_cut):
        needed = "cut" if owner else "tool, cut"
        raise JtoolError(f"{path}: needs a header with {needed} and a column such as wear_mm")
    edges = _edge_columns(dialect, {tool, cut}, path)
    per_mm = [_per_mm(dialect, i, unit, path) for i in edges]
    keys = {i: kind for i, kind in ((tool, pl.String), (cut, pl.Int64)) if i is not None}
    frame = sheet.read(keys | dict.fromkeys(edges, pl.Float64))
    mm = frame[:, len(keys) :].to_numpy() / per_mm
    cuts = np.arange(1, len(mm) + 1) if cut is None else frame[str(cut)].to_numpy()
    names = [owner] * len(mm) if tool is None else map(unescape_formula, frame[str(tool)])
    rows: dict[str, list[int]] = {}
    for row, (name, measured) in enumerate(zip(names, ~np.isnan(mm).all(axis=1), strict=True)):
        if measured:
            rows.setdefault(name, []).append(row)
    wear = {name: _checked(cuts[own], mm[own], f"{path}: {name}") for name, own in rows.items()}
    if (mm > 10).any():
        log.warning("%s: wear reaches %g mm; is its unit right?", path, np.nanmax(mm))
    return wear


def _key_columns(dialect: Dialect, owner: str) -> tuple[int | None, int | None]:
    """The columns of the tool and of the cut: by name or, with no header, by what they hold."""
    if any(dialect.names):
        names = [words(name) for name in dialect.names]
        tool, cut = (
            names.index(exact)
            if exact in names
            else next((i for i, name in enumerate(names) if key.fullmatch(name)), None)
            for exact, key in (("tool", _TOOL), ("cut", _CUT))
        )
        return tool, cut
    tool = 0 if not owner or is_note_column(dialect.sample[0]) else None
    cut = 0 if tool is None else 1
    counts = [cells for cells in dialect.sample[cut:-1][:1] if all(map(str.isdigit, cells))]
    return tool, cut if counts and counts[0][0].lstrip("0") in ("", "1") else None


def _edge_columns(dialect: Dialect, keys: set[int | None], path: Path) -> list[int]:
    """The columns that hold wear. Beside those named like wear, others such as feed do not."""
    names = {
        i: words(name)
        for i, (name, cells) in enumerate(zip(dialect.names, dialect.sample, strict=True))
        if i not in keys
        and (name if any(dialect.names) else any(cells))
        and not is_time_or_index(name)
        and (_named_unit(dialect, i) or not is_note_column(cells))
    }
    single = {i: name for i, name in names.items() if not _SUMMARY.search(name)}
    if sum(bool(_EDGE.search(name)) for name in single.values()) > 1:
        names = single  # a mean or maximum over the edges is not one more edge
    with_unit = [i for i in names if _named_unit(dialect, i)]
    edges = [i for i, name in names.items() if _EDGE.search(name)] or with_unit or list(names)
    if not edges:
        raise JtoolError(f"{path}: no column holds wear")
    if unclear := [dialect.names[i] for i in with_unit if i not in edges]:
        raise JtoolError(
            f"{path}: is {unclear[0]!r} wear too? Put `wear` in its name, or remove the column"
        )
    if others := [dialect.names[i] for i in names if i not in edges and any(dialect.sample[i])]:
        log.warning("%s: ignoring %s, not named like wear.", path, ", ".join(others))
    return edges


def _named_unit(dialect: Dialect, column: int) -> str | None:
    name = words(f"{dialect.names[column]} {dialect.units[column]}")
    return next((word for word in name.split()[::-1] if word in _PER_MM), None)


def _per_mm(dialect: Dialect, column: int, unit: str | None, path: Path) -> float:
    unit = _named_unit(dialect, column) or unit
    if unit is None:
        raise JtoolError(
            f"{path}: the unit of column {dialect.names[column] or column + 1!r} is not known; end "
            'its name in _mm or _um, or put wear_unit = "mm" or "um" in dataset.toml'
        )
    return _PER_MM[unit]


def _checked(cuts: np.ndarray, mm: np.ndarray, where: str) -> Wear:
    order = np.argsort(cuts)
    cuts, mm = cuts[order], mm[order]
    if (repeats := cuts[1:][cuts[1:] == cuts[:-1]]).size:
        raise JtoolError(f"{where} has two rows for cut {repeats[0]}")
    if (bad := cuts[((mm < 0) | np.isinf(mm)).any(axis=1)]).size:
        raise JtoolError(
            f"{where} has negative or infinite wear at cut {bad[0]}; "
            "leave the cell empty where wear was not measured"
        )
    return Wear(cuts, mm)

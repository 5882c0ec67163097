"""Feature tables and other tables as CSV or Parquet: `tool,cut,<sensor>.<feature>…`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from jtool.console import log
from jtool.data.dataset import FeatureTable
from jtool.data.delimited import Columns, Sheet
from jtool.data.names import escape_formula, find_name, natural_key, unescape_formula
from jtool.errors import JtoolError
from jtool.paths import atomic


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    """Write `.csv` or `.parquet`, all or nothing. In a CSV, no name can run as a formula."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise JtoolError(f"{path}: a table's name must end in .csv or .parquet")
    try:
        with atomic(path) as partial, partial.open("wb") as file:
            if suffix == ".parquet":
                frame.write_parquet(file)
            else:
                _as_text(frame).write_csv(file)
    except OSError as error:
        raise JtoolError(f"{path}: cannot be written ({error.strerror or error})") from None


def write_table(table: FeatureTable, path: Path) -> None:
    """Write a feature table, so that `read_table` gives the same names and values."""
    names = [f"{sensor}.{feature}" for sensor in table.sensors for feature in table.features]
    values = table.values.reshape(len(table.cuts), len(names))
    keys = {"tool": pl.Series(table.tools.tolist(), dtype=pl.String), "cut": table.cuts}
    write_frame(pl.DataFrame(keys | dict(zip(names, values.T, strict=True))), path)


def read_table(path: Path) -> FeatureTable:
    """Read a feature table, and put its rows in the order of tools and cuts."""
    sheet = None if path.suffix.lower() == ".parquet" else Sheet.open(path)
    parquet = pl.DataFrame() if sheet else _read_parquet(path)
    header = sheet.dialect.names if sheet else parquet.columns
    tool, cut = find_name("tool", header), find_name("cut", header)
    if tool is None or cut is None:
        raise JtoolError(
            f"{path}: not a feature table, which needs the columns tool, cut and "
            "<sensor>.<feature>; for raw signals, give the folder"
        )
    sensors, features, order = _grid(
        [n if i not in (tool, cut) else "" for i, n in enumerate(header)], path
    )
    columns = {tool: pl.String, cut: pl.Int64} | dict.fromkeys(order, pl.Float32)
    frame = sheet.read(columns) if sheet else _cast(parquet, columns, path)
    tools = [unescape_formula(name) if sheet else name for name in frame[:, 0]]
    values = frame[:, 2:].to_numpy(order="c").reshape(len(frame), len(sensors), len(features))
    if len(tools) > 1 and tools[-1].lower() in ("total", "sum") and tools[-1] != tools[-2]:
        raise JtoolError(f"{path}: the last row, {tools[-1]!r}, is no tool's cut; remove it")
    table = FeatureTable(np.array(tools), frame[:, 1].to_numpy(), values, sensors, features)
    return _in_order(table, path)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    names = [column for column in frame if column.dtype == pl.String]
    return frame.with_columns(
        column.replace({name: escape_formula(name) for name in column.drop_nulls().unique()})
        for column in names
    ).rename(escape_formula)


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise JtoolError(f"{path}: cannot be read as Parquet ({error})") from None


def _cast(frame: pl.DataFrame, columns: Columns, path: Path) -> pl.DataFrame:
    if frame.is_empty():
        raise JtoolError(f"{path}: has no rows")
    cast = []
    for i, kind in columns.items():
        column = frame.to_series(i)
        try:
            values = column.cast(kind)
        except pl.exceptions.PolarsError:
            raise JtoolError(f"{path}: column {column.name!r} does not hold numbers") from None
        if kind != pl.Float32 and values.has_nulls():
            raise JtoolError(f"{path}: column {column.name!r} has an empty cell")
        if kind == pl.Int64 and column.dtype.is_float() and (values != column).any():
            raise JtoolError(f"{path}: column {column.name!r} does not hold whole numbers")
        cast.append(values)
    return pl.DataFrame(cast)


def _grid(header: Sequence[str], path: Path) -> tuple[tuple[str, ...], tuple[str, ...], list[int]]:
    """The sensors, the features, and the column of each pair of them."""
    places: dict[tuple[str, str], int] = {}
    for i, name in enumerate(header):
        sensor, _, feature = name.rpartition(".")
        if sensor and feature and places.setdefault((sensor, feature), i) != i:
            raise JtoolError(f"{path}: two columns are named {name!r}")
    if not places:
        raise JtoolError(f"{path}: no column is named <sensor>.<feature>, such as force_x.rms")
    if others := [name for i, name in enumerate(header) if name and i not in places.values()]:
        log.warning("%s: ignoring %s, not named <sensor>.<feature>.", path, ", ".join(others))
    sensors, features = (tuple(dict.fromkeys(names)) for names in zip(*places, strict=True))
    try:
        return sensors, features, [places[s, f] for s in sensors for f in features]
    except KeyError as error:
        missing = ".".join(error.args[0])
        raise JtoolError(
            f"{path}: no column {missing!r}; every sensor needs every feature"
        ) from None


def _in_order(table: FeatureTable, path: Path) -> FeatureTable:
    names, tool = np.unique(table.tools, return_inverse=True)
    rank = np.argsort(sorted(range(len(names)), key=lambda i: natural_key(names[i])))
    table = table.take(np.lexsort((table.cuts, rank[tool])))
    repeats = (table.tools[1:] == table.tools[:-1]) & (table.cuts[1:] == table.cuts[:-1])
    if repeats.any():
        row = repeats.argmax()
        raise JtoolError(f"{path}: cut {table.cuts[row]} of {table.tools[row]} has two rows")
    return table

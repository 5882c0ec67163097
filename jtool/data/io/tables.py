"""Feature tables and other tables as CSV or Parquet: `tool,cut,<sensor>.<feature>…`."""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from jtool.data.dataset import FeatureTable, Reading, Sensor
from jtool.data.io.columns.roles import Role, role_by_name
from jtool.data.io.formats import SUFFIXES, suffix
from jtool.data.io.formats.parquet import scan
from jtool.data.io.limits import check_sensors, check_size
from jtool.data.io.text.cells import unescaped
from jtool.data.io.text.delimited import Columns, Sheet
from jtool.data.names import escape_formula, find_name, named, natural_key, words
from jtool.data.quality.omissions import LeftOut
from jtool.data.sensors import Wishes, parse_choices, unchanged
from jtool.errors import JtoolError
from jtool.paths import writing

_PIECE_VALUES = 1 << 19


def table_suffix(path: Path) -> str:
    """`.csv` or `.parquet`, the forms in which a table can be written."""
    if (end := path.suffix.lower()) not in (".csv", ".parquet"):
        raise JtoolError(f"{path}: a table's name must end in .csv or .parquet")
    return end


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    """Write `.csv` or `.parquet`, all or nothing. In a CSV, no name can run as a formula."""
    end = table_suffix(path)
    with writing(path) as partial, partial.open("wb") as file:
        if end == ".parquet":
            frame.write_parquet(file)
        else:
            as_text(frame).write_csv(file)


def table_frame(table: FeatureTable) -> pl.DataFrame:
    """A feature table as a frame, from whose file `read_sensors` gives the same table."""
    names = [f"{sensor}.{feature}" for sensor in table.sensors for feature in table.features]
    values = table.values.reshape(len(table.cuts), len(names))
    keys = {"tool": pl.Series(table.tools.tolist(), dtype=pl.String), "cut": table.cuts}
    return pl.DataFrame(keys | dict(zip(names, values.T, strict=True)))


def is_feature_table(path: Path) -> bool:
    """Whether a file is meant as one, and not as a recording: by its name, or its columns."""
    end = suffix(path).removesuffix(".gz")
    if end not in SUFFIXES or "feature" in path.name.lower():
        return True
    if end not in (".csv", ".tsv", ".txt", ".parquet"):
        return False
    if end == ".parquet":
        with named(path), scan(path) as frame:
            names: Sequence[str] = frame.collect_schema().names()
    else:
        names = Sheet.open(path, signals=True).dialect.names
    has_keys = any(find_name(key, names) is not None for key in ("tool", "cut"))
    return has_keys and any(re.search(r"\w\.[^\W\d]", name) for name in names)


def read_sensors(path: Path, wishes: Wishes) -> tuple[FeatureTable, Reading, list[LeftOut]]:
    """The table of the sensors that are asked for, how they were chosen, and what was left out.

    The rows are put in the order of tools and cuts. A feature that a sensor lacks is NaN.
    """
    with named(path):
        if path.suffix.lower() == ".xlsx":
            raise JtoolError("a feature table must be CSV or Parquet; save it as CSV")
        if path.suffix.lower() != ".parquet":
            return table_in(Sheet.open(path), wishes)
        with scan(path) as frame:
            whole = frame.collect()
        return table_in(whole, wishes)


def table_in(
    source: Sheet | pl.DataFrame, wishes: Wishes
) -> tuple[FeatureTable, Reading, list[LeftOut]]:
    """`read_sensors` for a text file that is open, or for a frame."""
    header = source.dialect.names if isinstance(source, Sheet) else source.columns
    tool, cut = find_name("tool", header), find_name("cut", header)
    if tool is None or cut is None:
        raise JtoolError(
            "not a feature table, which needs the columns tool, cut and "
            "<sensor>.<feature>; for raw signals, give the folder"
        )
    names = [name if i not in (tool, cut) else "" for i, name in enumerate(header)]
    places, left_out = _places(names)
    found = list(dict.fromkeys(sensor for sensor, _ in places))
    reading = Reading(_choose(found, wishes))
    chosen = {sensor.column: sensor.name for sensor in reading.sensors}
    left_out += [LeftOut(name, Role.SENSOR.value, True) for name in found if name not in chosen]
    places = {(chosen[s], feature): i for (s, feature), i in places.items() if s in chosen}
    sensors, features = tuple(chosen.values()), tuple(dict.fromkeys(f for _, f in places))
    columns = {tool: pl.String, cut: pl.Int64} | dict.fromkeys(places.values(), pl.Float32)
    frame = source.read(columns) if isinstance(source, Sheet) else _cast(source, columns)
    tools = (unescaped(frame[:, 0]) if isinstance(source, Sheet) else frame[:, 0]).to_list()
    check_size(len(frame) * len(sensors) * len(features))
    found_in = dict(zip(places, frame.get_columns()[2:], strict=True))
    lacking = pl.Series(dtype=pl.Float32).extend_constant(None, len(frame))
    grid = [found_in.get(pair, lacking) for pair in product(sensors, features)]
    values = _by_rows(pl.DataFrame({str(i): column for i, column in enumerate(grid)}))
    values = values.reshape(len(frame), len(sensors), len(features))
    if len(tools) > 1 and tools[-1].lower() in ("total", "sum") and tools[-1] != tools[-2]:
        raise JtoolError(f"the last row, {tools[-1]!r}, is no tool's cut; remove it")
    table = FeatureTable(
        np.array(tools), frame[:, 1].to_numpy(writable=True), values, sensors, features
    )
    return _in_order(table), reading, left_out


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    names = [column for column in frame if column.dtype == pl.String]
    return frame.with_columns(
        column.replace({name: escape_formula(name) for name in column.drop_nulls().unique()})
        for column in names
    ).rename(escape_formula)


def _by_rows(frame: pl.DataFrame) -> np.ndarray:
    """`[row, column]` of float32 columns, transposed in pieces that stay in the cache."""
    values, step = np.empty(frame.shape, np.float32), max(_PIECE_VALUES // frame.width, 1024)
    for first in range(0, len(frame), step):
        values[first : first + step] = frame.slice(first, step).to_numpy()
    return values


def _cast(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    if frame.is_empty():
        raise JtoolError("has no rows")
    cast = []
    for i, kind in columns.items():
        column = frame.to_series(i)
        try:
            values = column.cast(kind)
        except pl.exceptions.PolarsError:
            raise JtoolError(f"column {column.name!r} does not hold numbers") from None
        if kind != pl.Float32 and values.has_nulls():
            raise JtoolError(f"column {column.name!r} has an empty cell")
        if kind == pl.Int64 and column.dtype.is_float() and (values != column).any():
            raise JtoolError(f"column {column.name!r} does not hold whole numbers")
        cast.append(values)
    return pl.DataFrame(cast)


def _places(header: Sequence[str]) -> tuple[dict[tuple[str, str], int], list[LeftOut]]:
    """The column of each pair of a sensor and a feature, and the other columns."""
    places: dict[tuple[str, str], int] = {}
    others = []
    for i, name in enumerate(header):
        sensor, _, feature = name.rpartition(".")
        if role := role_by_name(sensor):
            others.append(LeftOut(name, role.value))
        elif not (sensor and feature) or re.search(r" \d+\.\d", name):
            others += [LeftOut(name, "columns that are not named <sensor>.<feature>")] * bool(name)
        elif places.setdefault((sensor, feature), i) != i:
            raise JtoolError(f"two columns are named {name!r}")
    if not places:
        raise JtoolError("no column is named <sensor>.<feature>, such as force_x.rms")
    return places, others


def _choose(found: list[str], wishes: Wishes) -> tuple[Sensor, ...]:
    # A table that jtool wrote beside its `dataset.toml` has the new names, or some of them.
    declared = parse_choices(wishes.declared)
    if all(find_name(name, list(declared)) is not None for name in found):
        declared = {name: name for name in declared if find_name(name, found) is not None}
    chosen = wishes.resolve(found, declared) or unchanged(found)
    check_sensors(len(chosen))
    return chosen


def _in_order(table: FeatureTable) -> FeatureTable:
    names, tool = np.unique(table.tools, return_inverse=True)
    rank = np.argsort(sorted(range(len(names)), key=lambda i: natural_key(names[i])))
    order = np.lexsort((table.cuts, rank[tool]))
    table = table if (np.diff(order) > 0).all() else table.take(order)
    repeats = (table.tools[1:] == table.tools[:-1]) & (table.cuts[1:] == table.cuts[:-1])
    if repeats.any():
        row = repeats.argmax()
        raise JtoolError(f"cut {table.cuts[row]} of {table.tools[row]} has two rows")
    spellings: dict[str, str] = {}
    for name in names.tolist():
        other = spellings.setdefault(words(name), name)
        if (
            other != name
            and not np.isin(*(table.cuts[table.tools == n] for n in (name, other))).any()
        ):
            raise JtoolError(f"{other!r} and {name!r} seem to be one tool; spell it one way")
    return table

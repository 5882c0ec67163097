"""Parquet: a column per sensor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from jtool.data.formats.arrays import Array, ArrayRecording, reading
from jtool.data.limits import check_size
from jtool.errors import JtoolError


@dataclass(frozen=True)
class _Column:
    frame: pl.LazyFrame

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.frame.slice(rows.start, rows.stop - rows.start).collect().to_series().to_numpy()


@contextmanager
def scan(path: Path) -> Iterator[tuple[pl.LazyFrame, int]]:
    """A file that is within the size limit, and its number of rows."""
    try:
        with reading("Parquet"):
            frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            rows = frame.select(pl.len()).collect().item()
            check_size(rows * len(frame.collect_schema()))
            yield frame, rows
    except pl.exceptions.PanicException:  # which is no `Exception`
        raise JtoolError("cannot be read as Parquet (it is damaged)") from None


@contextmanager
def open_file(path: Path) -> Iterator[ArrayRecording]:
    with scan(path) as (frame, rows):
        arrays = []
        for i, (name, kind) in enumerate(frame.collect_schema().items()):
            if kind.is_numeric():
                column, dtype = pl.nth(i).cast(pl.Float64), "f8"
            elif kind in (pl.Datetime, pl.Duration):
                column, dtype = pl.nth(i), "m8"
            else:
                continue
            if name.startswith("__index_level"):  # as pandas saves an index without a name
                name = "index" if dtype == "f8" else "time"
            arrays.append(Array((name,), _Column(frame.select(column)), (rows,), np.dtype(dtype)))
        yield ArrayRecording(arrays, {})

"""Parquet: a column per sensor."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from jtool.data.io.formats.arrays import Array, ArrayRecording, reading
from jtool.data.io.limits import check_size
from jtool.errors import JtoolError

_KIND = "Parquet"


@contextmanager
def scan(path: Path) -> Iterator[pl.LazyFrame]:
    """A file that is small enough to be loaded whole."""
    with _explained():
        frame, rows = _open(path)
        check_size(rows * len(frame.collect_schema()))
        yield frame


def open_file(path: Path, stack: ExitStack) -> ArrayRecording:
    with _explained():
        frame, rows = _open(path)
        schema = frame.collect_schema()
    kinds = schema.dtypes()

    def load(columns: Sequence[int], span: slice) -> list[np.ndarray]:
        picked = [
            pl.nth(i) if kinds[i].is_float() or kinds[i].is_temporal() else pl.nth(i).cast(float)
            for i in columns
        ]
        with _explained():
            block = frame.select(picked).slice(span.start, span.stop - span.start).collect()
        return [column.to_numpy()[None] for column in block]

    arrays, skipped = [], []
    for i, (name, kind) in enumerate(schema.items()):
        is_time = kind in (pl.Datetime, pl.Duration)
        if name.startswith("__index_level"):  # as pandas saves an index without a name
            name = "time" if is_time else "index"
        if is_time or kind.is_numeric() or kind == pl.Boolean:
            dtype = np.dtype("m8" if is_time else "f8" if kind.is_numeric() else "?")
            arrays.append(Array((name,), load, i, (rows,), dtype))
        elif kind.is_nested():
            skipped.append(name)
    return ArrayRecording(_KIND, arrays, {}, skipped=skipped)


def _open(path: Path) -> tuple[pl.LazyFrame, int]:
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return frame, frame.select(pl.len()).collect().item()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with reading(_KIND):
            yield
    except pl.exceptions.PanicException:  # which is no `Exception`
        raise JtoolError(f"cannot be read as {_KIND} (it is damaged)") from None

"""CSV, TSV, TXT and DAT, which includes the exports of Kistler DynoWare and of oscilloscopes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from jtool.data.io import limits
from jtool.data.io.columns.rates import estimate_rate, per_second, rate_in_text
from jtool.data.io.formats import START, Position
from jtool.data.io.text.delimited import NOT_UTF8, Sheet
from jtool.data.io.text.dialect import is_note_column
from jtool.data.names import words
from jtool.errors import JtoolError

_TIME_BYTES = 2 << 20  # of text, over which rounded time stamps give the rate
_SCOPE_AXES = ("x", "x axis", "source")  # what oscilloscopes call their column of times
_FLAGS = {"false": 0, "no": 0, "off": 0, "true": 1, "yes": 1, "on": 1}
_CLOCK = r"(\d+):(\d\d):(\d\d(?:\.\d+)?)"


class TextRecording:
    def __init__(
        self, sheet: Sheet, numeric: list[int], rate: float | None, skipped: tuple[str, ...]
    ) -> None:
        self.sheet, self.numeric, self.rate, self.skipped = sheet, numeric, rate, skipped
        self.names, self.units = sheet.dialect.names, sheet.dialect.units

    def read(self, columns: Sequence[int]) -> np.ndarray:
        blocks = _blocks(self.sheet, columns, START, growing=False, dtype=np.float32)
        return _join([values for values, _ in blocks])

    def blocks(
        self,
        columns: Sequence[int],
        start: Position = START,
        *,
        growing: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Iterator[tuple[np.ndarray, Position]]:
        sheet = replace(self.sheet, limit=limits.MAX_STREAMED_VALUES)
        for values, position in _blocks(sheet, columns, start, growing, dtype):
            if values.size:
                yield values, position

    def times(self, column: int, *, brief: bool) -> tuple[np.ndarray, str]:
        dialect = self.sheet.dialect
        first = [cell.replace(",", ".").replace("−", "-") for cell in dialect.sample[column]]
        cells = pl.Series(first, dtype=pl.String)
        is_clock = ":" in dialect.sample[column][0]
        if not brief and all(dialect.sample[column]):
            kind = pl.String if is_clock else pl.Float64
            for frame, _ in self.sheet.blocks({column: kind}, growing=True, size=_TIME_BYTES):
                cells = frame.to_series()
                cells = cells.str.replace_many([",", "−"], [".", "-"]) if is_clock else cells
                break
        if is_clock:
            parts = cells.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
            return parts.to_numpy() @ [3600, 60, 1], "s"
        unit = dialect.units[column].replace("\ufffd", "µ")  # no other unit of time is past ASCII
        return cells.cast(pl.Float64, strict=False).to_numpy(), unit

    def stated_rate(self, columns: Sequence[int]) -> float | None:
        unit = words(self.sheet.dialect.units[0])
        if self.rate or words(self.names[0]) not in _SCOPE_AXES or " " in unit:
            return self.rate
        scale = per_second(unit)
        estimate = scale and estimate_rate(self.times(0, brief=False)[0])
        return float(f"{estimate.rate * scale:.9g}") if scale and estimate else None


def open_file(path: Path, stack: ExitStack) -> TextRecording:
    sheet = Sheet.open(path, signals=True)
    names, sample = sheet.dialect.names, sheet.dialect.sample
    if any("\ufffd" in name for name in names):
        raise JtoolError(NOT_UTF8)
    has_header = any(names)  # under which a sensor has a name
    last = max(i for i, cells in enumerate(sample) if any(cells))
    numeric = [
        i
        for i, (name, cells) in enumerate(zip(names, sample, strict=True))
        if (name if has_header else i <= last) and not is_note_column(cells)
    ]
    flags = tuple(name for name, cells in zip(names, sample, strict=True) if _is_flag(cells))
    return TextRecording(sheet, numeric, sheet.dialect.rate or rate_in_text(sheet.preamble), flags)


def _is_flag(cells: Sequence[str]) -> bool:
    return all(cell.lower() in _FLAGS for cell in cells)


def _blocks(
    sheet: Sheet, columns: Sequence[int], start: Position, growing: bool, dtype: DTypeLike
) -> Iterator[tuple[np.ndarray, Position]]:
    kinds = dict.fromkeys(columns, pl.Float32 if np.dtype(dtype) == np.float32 else pl.Float64)
    order = [list(kinds).index(column) for column in columns]
    flags = [i for i in kinds if _is_flag(sheet.dialect.sample[i])]
    as_numbers = pl.col(map(str, flags)).str.to_lowercase().replace_strict(_FLAGS, default=None)
    parsed_as = kinds | dict.fromkeys(flags, pl.String)
    for frame, position in sheet.blocks(parsed_as, start, growing=growing):
        frame = frame.with_columns(as_numbers) if flags else frame
        values = frame.to_numpy(order="fortran", writable=True).T.astype(dtype, copy=False)
        yield values if len(order) == len(kinds) else values[order], position


def _join(blocks: list[np.ndarray]) -> np.ndarray:
    """Concatenate along time, freeing each block once it is copied: a long cut is held once."""
    if len(blocks) == 1:
        return np.ascontiguousarray(blocks[0])
    end = sum(block.shape[1] for block in blocks)
    values = np.empty((len(blocks[0]), end), np.float32)
    while blocks:
        block = blocks.pop()
        values[:, end - block.shape[1] : end] = block
        end -= block.shape[1]
    return values

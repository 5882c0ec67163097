"""A cut in a file: a row per sample, a column per sensor."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jtool.data.dataset import Signals
from jtool.data.dialect import Dialect, is_note_column
from jtool.data.names import find_name, is_time_or_index, words
from jtool.errors import JtoolError

_READER_VERSION = 1  # raise it when the same file would give other signals
_LABEL = re.compile(r"tool|cut|label|rul|(wear|vb)( mm| um| μm)?")


@dataclass(frozen=True)
class FileCut:
    """A `Cut` in a CSV file. `sensors` picks columns by their names, or else names them."""

    path: Path
    tool: str
    number: int
    sensors: tuple[str, ...] | None = None

    @property
    def label(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        try:
            stat = self.path.stat()
        except OSError as error:
            raise JtoolError(f"{self.path}: {error.strerror}") from None
        state = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        key = (_READER_VERSION, str(self.path.absolute()), state, self.sensors)
        return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]

    def read(self) -> Signals:
        import polars as pl

        from jtool.data.delimited import Sheet

        sheet = Sheet.open(self.path)
        header = sheet.dialect.names
        picked = [find_name(name, header) for name in self.sensors or ()]
        by_name = [i for i in dict.fromkeys(picked) if i is not None]
        all_named = bool(picked) and len(by_name) == len(picked)
        columns = by_name if all_named else _sensor_columns(sheet.dialect)
        if not columns:
            raise JtoolError(f"{self.path}: no column holds a sensor's numbers")
        blocks = sheet.blocks(dict.fromkeys(columns, pl.Float32))
        values = _join([frame.to_numpy(order="fortran").T for frame in blocks])
        if self.sensors and all_named:
            return Signals(self.sensors, values)
        names = [header[i] for i in columns]
        # A name vouches for a sensor, except in the first column, where clocks of any name are.
        keep = [i for i, name in enumerate(names) if (i and name) or not _is_clock(values[i])]
        if 0 < len(keep) < len(names):
            names, values = [names[i] for i in keep], values[keep]
        return Signals(self._name(names), values)

    def _name(self, found: list[str]) -> tuple[str, ...]:
        if self.sensors is None:
            names = [name or f"sensor_{i}" for i, name in enumerate(found, 1)]
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise JtoolError(f"{self.path}: {count} columns are named {name!r}")
            return tuple(names)
        moved = any(find_name(name, found) not in (i, None) for i, name in enumerate(self.sensors))
        if len(found) != len(self.sensors) or moved:
            has = (
                f"the sensors {', '.join(found)}" if any(found) else f"{len(found)} sensor columns"
            )
            raise JtoolError(
                f"{self.path}: has {has}, but the data set's {len(self.sensors)} sensors are "
                f"{', '.join(self.sensors)}; `sensors` in dataset.toml sets them"
            )
        return self.sensors


def _sensor_columns(dialect: Dialect) -> list[int]:
    """All columns but time, index, labels and notes. Under a header, a sensor has a name."""
    has_header = any(dialect.names)
    last = max(i for i, cells in enumerate(dialect.sample) if any(cells))
    return [
        i
        for i, (name, cells) in enumerate(zip(dialect.names, dialect.sample, strict=True))
        if (name if has_header else i <= last)
        and not (is_time_or_index(name) or _LABEL.fullmatch(words(name)) or is_note_column(cells))
    ]


def _is_clock(column: np.ndarray) -> bool:
    """Whether a column counts steadily from its first sample to its last, as no sensor does."""
    if len(column) < 16 or not (column[1:] >= column[:-1]).all():
        return False
    first, middle, last = column[[0, len(column) // 2, -1]].tolist()
    is_epoch = 1e9 < first < 1e19  # float32 cannot resolve the steps of such a time stamp
    return is_epoch or abs(2 * middle - first - last) < 0.2 * (last - first)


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

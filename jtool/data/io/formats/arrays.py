"""What the binary formats share: named vectors and matrices, seen as the columns of a table."""

import math
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from jtool.data.io import limits
from jtool.data.io.columns.rates import rate_in_text, rate_of_step, rate_of_waveform
from jtool.data.io.formats import SHRUNK, START, Position
from jtool.data.names import words
from jtool.errors import JtoolError

SETTING_SIZE = 16  # beside longer ones, an array of fewer values is a setting
_BLOCK_VALUES = 1 << 22
_BRIEF_ROWS, _TIME_ROWS = 100, 1 << 16
_NAME_KEYS = ("columns", "column names", "channels", "channel names", "names", "sensors")

# Loads a span of samples of the arrays with these keys, each `[column, sample]`.
Source = Callable[[Sequence[Any], slice], Sequence[np.ndarray]]


class Array(NamedTuple):
    """Numbers that `source` loads on demand. A matrix's longer axis is time.

    Arrays that lie interleaved in the file share a source, and so are loaded in one pass.
    """

    path: tuple[str, ...]  # the groups that hold it, then its name
    source: Source
    key: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    rate: float | None = None
    unit: str = ""

    @property
    def label(self) -> str:
        return "/".join(self.path)

    @property
    def samples(self) -> int:
        return max(self.shape, default=1)

    @property
    def width(self) -> int:
        return math.prod(self.shape) // self.samples

    def head(self, samples: int) -> np.ndarray:
        """The first samples, `[column, sample]`."""
        return self.source([self.key], slice(0, min(samples, self.samples)))[0]


class ArrayRecording:
    """A `Recording` of the arrays in a file of some `kind`, which errors name.

    `settings` are the file's small values by name: they may give the rate and column names.
    `unfinished` says how the file falls short of its end, if it does; the arrays stop before that.
    """

    def __init__(
        self,
        kind: str,
        arrays: Sequence[Array],
        settings: Mapping[str, Any],
        *,
        skipped: Sequence[str] = (),
        unfinished: str = "",
    ) -> None:
        arrays = [a for a in arrays if a.dtype.kind in "fiumMbc" and a.shape and all(a.shape)]
        if not any(array.dtype.kind in "fiumM" for array in arrays):
            others = f"; jtool does not read {', '.join(skipped[:5])}" if skipped else ""
            raise JtoolError(unfinished or f"holds no array of real numbers{others}")
        shortest = min(SETTING_SIZE, max(array.samples for array in arrays))
        kept = [a for a in arrays if a.samples >= shortest and a.dtype.kind != "c"]
        self._size = sum(math.prod(array.shape) for array in kept)
        limits.check_size(self._size, limits.MAX_STREAMED_VALUES)
        if solid := next((array for array in kept if len(array.shape) > 2), None):
            raise JtoolError(f"holds an array of shape {solid.shape}; a cut is samples × sensors")
        self._kind, self._unfinished = kind, unfinished
        self._columns = [(array, i) for array in kept for i in range(array.width)]
        self._widths = Counter(array.source for array, _ in self._columns)
        self._rate = rate_in_settings(settings)
        with reading(kind):
            self.names = _names(kept, settings)
        self.units = ("",) * len(self._columns)
        self.numeric = [i for i, (a, _) in enumerate(self._columns) if a.dtype.kind in "fiu"]
        unused = [a for a in arrays if a.samples < shortest or a.dtype.kind in "bc"]
        self.skipped = (*skipped, *(array.label for array in unused if array.samples > 1))

    def read(self, columns: Sequence[int]) -> np.ndarray:
        limits.check_size(self._size)
        return self._load(columns, 0, self._samples(columns, growing=False), np.float32)

    def blocks(
        self,
        columns: Sequence[int],
        start: Position = START,
        *,
        growing: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Iterator[tuple[np.ndarray, Position]]:
        samples = self._samples(columns, growing=growing)
        if start.rows > samples:
            raise JtoolError(SHRUNK)
        step = max(1, _BLOCK_VALUES // len(columns))
        for first in range(start.rows, samples, step):
            stop = min(first + step, samples)
            yield self._load(columns, first, stop, dtype), Position(stop)

    def times(self, column: int, *, brief: bool) -> tuple[np.ndarray, str]:
        array, _ = self._columns[column]
        stop = min(_BRIEF_ROWS if brief else _TIME_ROWS, array.samples)
        unit = "s" if array.dtype.kind in "mM" else array.unit
        return self._load([column], 0, stop, np.float64)[0], unit

    def stated_rate(self, columns: Sequence[int]) -> float | None:
        return self._shared(columns, "rate", "Hz") or self._rate

    def _samples(self, columns: Sequence[int], *, growing: bool) -> int:
        if growing:  # a logger may write one channel after the other
            self._shared(columns, "rate", "Hz")
            return min(self._columns[i][0].samples for i in columns)
        if self._unfinished:
            raise JtoolError(self._unfinished)
        return self._shared(columns, "samples", "samples")

    def _load(self, columns: Sequence[int], start: int, stop: int, dtype: DTypeLike) -> np.ndarray:
        """`[column, sample]`. Time stamps become the seconds since the file's first."""
        values = np.empty((len(columns), stop - start), dtype)
        by_source: dict[Source, list[tuple[int, Array, int]]] = {}
        for place, column in enumerate(columns):
            array, i = self._columns[column]
            by_source.setdefault(array.source, []).append((place, array, i))
        with reading(self._kind), np.errstate(over="ignore", invalid="ignore"):
            for source, wanted in by_source.items():
                keys = list(dict.fromkeys(array.key for _, array, _ in wanted))
                step = max(1, _BLOCK_VALUES // self._widths[source])
                for first in range(start, stop, step):
                    span = slice(first, min(first + step, stop))
                    loaded = dict(zip(keys, source(keys, span), strict=True))
                    for place, array, i in wanted:
                        row = loaded[array.key][i]
                        if row.dtype.kind in "mM":
                            row = (row - array.head(1)[i]) / np.timedelta64(1, "s")
                        values[place, span.start - start : span.stop - start] = row
        return values

    def _shared(self, columns: Sequence[int], field: str, unit: str) -> Any:
        """The one length or rate that these columns have."""
        found: dict[Any, list[str]] = {}
        for column in columns:
            array, _ = self._columns[column]
            found.setdefault(getattr(array, field), []).append(self.names[column] or array.label)
        found.pop(None, None)
        if len(found) > 1:
            both = " but ".join(
                f"{found[n][-1]!r} has {n:.10g} {unit}" for n in sorted(found, reverse=True)[:2]
            )
            flags = " ".join(f"--sensor {shlex.quote(name)}" for name in found[max(found)][:8])
            raise JtoolError(f"{both}; pick sensors that were sampled together, as with {flags}")
        return next(iter(found), None)


def rate_in_settings(settings: Mapping[str, Any]) -> float | None:
    """The rate that a setting such as `fs`, `sample_rate_hz` or `dt` gives."""
    for name, setting in settings.items():
        if len(values := _texts(setting)) != 1:
            continue
        step_rate = {"dt": rate_of_step, "wf_increment": rate_of_waveform}.get(name)
        if step_rate and np.asarray(setting).dtype.kind == "f":
            rate = step_rate(float(values[0]))
        else:
            rate = rate_in_text(f"{name}: {values[0]}")
        if rate:
            return rate
    return None


def fields(path: tuple[str, ...], data: Any) -> list[Array]:
    """A NumPy or HDF5 array as it is or, if it holds records, one array per field."""
    shape = data.shape or ()
    if not data.dtype.names:
        source: Source = lambda _, span: [_along_time(data, shape, span)]  # noqa: E731
        return [Array(path, source, None, shape, data.dtype)]
    kinds = {name: data.dtype[name] for name in data.dtype.names}

    def load(names: Sequence[str], span: slice) -> list[np.ndarray]:
        records = data.fields(list(names)) if hasattr(data, "fields") else data
        shapes = [shape + kinds[name].shape for name in names]
        if all(own[0] == max(own) for own in shapes):  # as usual, a record per sample
            records, span = records[span], slice(None)
        else:
            records = records[:]
        return [_along_time(records[n], own, span) for n, own in zip(names, shapes, strict=True)]

    return [
        Array((*path, name), load, name, shape + kind.shape, kind.base)
        for name, kind in kinds.items()
    ]


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Word what a format's library raises for a damaged file, which may be of any type."""
    try:
        yield
    except JtoolError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise JtoolError(f"cannot be read as {kind} ({cause})") from None


def _along_time(data: Any, shape: tuple[int, ...], span: slice) -> np.ndarray:
    """A span of a vector's or a matrix's samples, `[column, sample]`."""
    if shape[0] == max(shape):
        return np.asarray(data[span]).reshape(-1, math.prod(shape[1:])).T
    return np.asarray(data[:, span])


def _texts(setting: Any) -> list[str]:
    cells = np.ravel(setting).tolist()
    return [c.decode("utf-8", "replace") if isinstance(c, bytes) else str(c) for c in cells]


def _is_no_signal(vector: Array) -> bool:
    """Whether a vector holds time stamps, true and false, or numbers that only count up."""
    if vector.dtype.kind not in "fiu":
        return True
    values = vector.head(_TIME_ROWS)[0]
    return bool(values[-1] > values[0] and (values[1:] >= values[:-1]).all())


def _names(arrays: Sequence[Array], settings: Mapping[str, Any]) -> tuple[str, ...]:
    """A vector has its own name. A matrix's columns have those listed beside it, or numbers."""
    leaves = [array.path[-1] for array in arrays]
    counts = Counter(leaves)
    matrices = sum(array.width > 1 for array in arrays)
    alone = matrices == 1 and all(array.width > 1 or _is_no_signal(array) for array in arrays)
    lists = [_texts(value) for key, value in settings.items() if words(key) in _NAME_KEYS]
    names: list[str] = []
    for array, leaf in zip(arrays, leaves, strict=True):
        name = leaf if counts[leaf] == 1 else array.label
        if array.width == 1:
            names.append(name)
        elif alone:
            listed = next((cells for cells in lists if len(cells) == array.width), None)
            names += [cell.strip() for cell in listed or [""] * array.width]
        else:
            names += [f"{name}_{i + 1}" for i in range(array.width)]
    return tuple(names)

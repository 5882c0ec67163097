"""What the binary formats share: named vectors and matrices, seen as the columns of a table."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from jtool.data.limits import check_size
from jtool.data.names import is_time_or_index, words
from jtool.data.rates import rate_in_text, rate_of_step
from jtool.errors import JtoolError

SETTING_SIZE = 16  # beside longer ones, an array of fewer values is a setting
_BLOCK_VALUES = 1 << 22
_BRIEF_ROWS, _TIME_ROWS = 100, 1 << 16
_NAME_KEYS = ("columns", "column names", "channels", "channel names", "names", "sensors")


class Array(NamedTuple):
    """Numbers that are loaded when `data` is sliced. A matrix's longer axis is time."""

    path: tuple[str, ...]  # the groups that hold it, then its name
    data: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    rate: float | None = None

    @property
    def label(self) -> str:
        return "/".join(self.path)

    @property
    def samples(self) -> int:
        return max(self.shape, default=1)

    @property
    def width(self) -> int:
        return math.prod(self.shape) // self.samples

    def rows(self, start: int, stop: int) -> np.ndarray:
        """`[column, sample]`."""
        span = slice(start, min(stop, self.samples))
        if self.shape[0] == self.samples:
            return np.asarray(self.data[span]).reshape(-1, self.width).T
        return np.asarray(self.data[:, span])


class ArrayRecording:
    """`settings` are the file's small values by name: they may give the rate and column names."""

    def __init__(self, arrays: Sequence[Array], settings: Mapping[str, Any]) -> None:
        arrays = [a for a in arrays if a.dtype.kind in "fiumM" and a.shape and all(a.shape)]
        if not arrays:
            raise JtoolError("holds no array of real numbers")
        shortest = min(SETTING_SIZE, max(array.samples for array in arrays))
        arrays = [array for array in arrays if array.samples >= shortest]
        check_size(sum(math.prod(array.shape) for array in arrays))
        if solid := next((array for array in arrays if len(array.shape) > 2), None):
            raise JtoolError(f"holds an array of shape {solid.shape}; a cut is samples × sensors")
        self._columns = [(array, i) for array in arrays for i in range(array.width)]
        self._rate = rate_in_settings(settings)
        self.names = _names(arrays, settings)
        self.numeric = [i for i, (a, _) in enumerate(self._columns) if a.dtype.kind in "fiu"]

    def read(self, columns: Sequence[int]) -> np.ndarray:
        samples = self._shared(columns, "samples", "samples")
        values = np.empty((len(columns), samples), np.float32)
        places: dict[int, list[int]] = {}
        for place, column in enumerate(columns):
            places.setdefault(id(self._columns[column][0]), []).append(place)
        for own in places.values():
            array = self._columns[columns[own[0]]][0]
            picked = [self._columns[columns[place]][1] for place in own]
            step = max(1, _BLOCK_VALUES // array.width)
            for start in range(0, samples, step):
                with np.errstate(over="ignore"):
                    values[own, start : start + step] = array.rows(start, start + step)[picked]
        return values

    def times(self, column: int, *, brief: bool) -> tuple[np.ndarray, str]:
        array, i = self._columns[column]
        times = array.rows(0, _BRIEF_ROWS if brief else _TIME_ROWS)[i]
        if times.dtype.kind in "mM":
            return (times - times[0]) / np.timedelta64(1, "s"), "s"
        return times.astype(float), ""

    def stated_rate(self, columns: Sequence[int]) -> float | None:
        return self._shared(columns, "rate", "Hz") or self._rate

    def _shared(self, columns: Sequence[int], field: str, unit: str) -> Any:
        """The one length or rate that these columns have."""
        found = {getattr(self._columns[i][0], field): self._columns[i][0].label for i in columns}
        found.pop(None, None)
        if len(found) > 1:
            both = " but ".join(f"{path!r} has {n:.10g} {unit}" for n, path in [*found.items()][:2])
            raise JtoolError(f"{both}; pick sensors that were sampled together with --sensor NAME")
        return next(iter(found), None)


def rate_in_settings(settings: Mapping[str, Any]) -> float | None:
    """The rate that a setting such as `fs`, `sample_rate_hz` or `dt` gives."""
    for name, setting in settings.items():
        if len(values := _texts(setting)) != 1:
            continue
        if name in ("dt", "wf_increment") and np.asarray(setting).dtype.kind == "f":
            return rate_of_step(float(values[0]))
        if rate := rate_in_text(f"{name}: {values[0]}"):
            return rate
    return None


def fields(path: tuple[str, ...], data: Any) -> list[Array]:
    """A NumPy or HDF5 array as it is or, if it holds records, one array per field."""
    if not data.dtype.names:
        return [Array(path, data, data.shape or (), data.dtype)]
    select = getattr(data, "fields", data.__getitem__)
    kinds = {name: data.dtype[name] for name in data.dtype.names}
    return [
        Array((*path, name), select(name), data.shape + kind.shape, kind.base)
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


def _texts(setting: Any) -> list[str]:
    cells = np.ravel(setting).tolist()
    return [c.decode("utf-8", "replace") if isinstance(c, bytes) else str(c) for c in cells]


def _names(arrays: Sequence[Array], settings: Mapping[str, Any]) -> tuple[str, ...]:
    """A vector has its own name. A matrix's columns have those listed beside it, or numbers."""
    leaves = [array.path[-1] for array in arrays]
    counts = Counter(leaves)
    alone = sum(not is_time_or_index(leaf) for leaf in leaves) == 1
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

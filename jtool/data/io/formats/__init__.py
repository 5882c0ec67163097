"""The file formats that hold one cut. A format's library is loaded when a file needs it.

Each module has `open_file(path, stack)`, which puts whatever must be closed on that `ExitStack`.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from jtool.data.names import named

_MODULES = {
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".dat": "text",
    ".lvm": "lvm",
    ".tdms": "tdms",
    ".mat": "matlab",
    ".npy": "npy",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".parquet": "parquet",
    ".wav": "wav",
}
SUFFIXES = tuple(_MODULES)
GZIPPED = tuple(f"{end}.gz" for end, module in _MODULES.items() if module == "text")
SHRUNK = "is shorter than when it was last read"


class Position(NamedTuple):
    """Where reading goes on. `Position()` is the start, and only text needs more than `rows`."""

    rows: int = 0  # samples before it
    offset: int = 0  # bytes before it, unzipped
    line: int = 0  # lines before it
    decimal_comma: bool | None = None  # None until a decimal mark has been met
    aside: bool = False  # whether it lies among lines that are no data


START = Position()


class Recording(Protocol):
    """An open file as a table: a row per sample, and columns that are read on demand."""

    names: tuple[str, ...]  # one per column, empty where it has none
    units: tuple[str, ...]  # one per column, from a row of units, and empty where there is none
    numeric: list[int]  # the columns that hold a number per sample
    skipped: tuple[str, ...]  # arrays and channels that look like data, but are not in `numeric`

    def read(self, columns: Sequence[int]) -> np.ndarray:
        """`[column, sample]`, float32."""

    def blocks(
        self,
        columns: Sequence[int],
        start: Position = START,
        *,
        growing: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Iterator[tuple[np.ndarray, Position]]:
        """`read` in blocks of some MB, none of them empty, each with the position after it.

        That position also holds for the same file opened again after it has grown. With
        `growing`, an unfinished last line, segment or frame is left for then.
        """

    def times(self, column: int, *, brief: bool) -> tuple[np.ndarray, str]:
        """A column's first values in float64, and its unit. `brief` takes only what is at hand."""

    def stated_rate(self, columns: Sequence[int]) -> float | None:
        """The sample rate that the file's header gives for these columns."""


def suffix(path: Path) -> str:
    """`.csv`, or `.csv.gz` for a gzipped one."""
    name = path.name.lower()
    return next((end for end in GZIPPED if name.endswith(end)), path.suffix.lower())


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """Open a signal file. Whatever goes wrong in the block is told with the file's name."""
    module = import_module(f"{__name__}.{_MODULES[suffix(path).removesuffix('.gz')]}")
    with named(path), ExitStack() as stack:
        yield module.open_file(path, stack)

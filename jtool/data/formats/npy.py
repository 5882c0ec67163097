"""NumPy's `.npy`: a vector, a matrix or records. It is mapped, so nothing is ever unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from jtool.data.formats.arrays import ArrayRecording, fields, reading


@contextmanager
def open_file(path: Path) -> Iterator[ArrayRecording]:
    with reading("a NumPy array of numbers"):
        yield ArrayRecording(fields(("",), np.lib.format.open_memmap(path, mode="r")), {})

"""NumPy's `.npy`: a vector, a matrix or records. It is mapped, so nothing is ever unpickled."""

from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from jtool.data.io.formats.arrays import ArrayRecording, fields, reading

_KIND = "a NumPy array of numbers"


class _Remapped:
    """An array that is mapped anew for each slice, since a map holds on to the pages read."""

    def __init__(self, file: IO[bytes], mapped: np.memmap) -> None:
        self.shape, self.dtype = mapped.shape, mapped.dtype
        self._file, self._offset, self._is_fortran = file, mapped.offset, np.isfortran(mapped)

    def __getitem__(self, index: Any) -> np.ndarray:
        order: Any = "F" if self._is_fortran else "C"
        return np.memmap(self._file, self.dtype, "r", self._offset, self.shape, order)[index]


def open_file(path: Path, stack: ExitStack) -> ArrayRecording:
    with reading(_KIND):
        mapped = np.lib.format.open_memmap(path, mode="r")
        file = stack.enter_context(path.open("rb"))
    return ArrayRecording(_KIND, fields(("",), _Remapped(file, mapped)), {})

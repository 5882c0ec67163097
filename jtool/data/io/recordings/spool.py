"""A long recording's samples in a temporary file, from which any stretch can be read quickly."""

import tempfile
import threading
import weakref
from bisect import bisect_left, bisect_right

import numpy as np

from jtool.errors import JtoolError
from jtool.paths import cache_dir


class Spool:
    """Stands for a float32 array `[sensor, sample]` that grows, and is sliced as `[:, a:b]`.

    The file ends with this object. It is read, not mapped, so it never counts as memory in use.
    """

    def __init__(self, sensors: int) -> None:
        self.shape = sensors, 0
        self._folder = cache_dir("samples")  # the system's temporary folder may itself be in memory
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._edges = [0]  # of the blocks, each of which is stored as `[sensor, sample]`

    def append(self, block: np.ndarray) -> None:
        sensors, samples = self.shape
        with self._lock:
            try:
                self._file.seek(4 * sensors * samples)
                self._file.write(np.ascontiguousarray(block, np.float32).data)
                self._file.flush()
            except OSError as error:
                raise JtoolError(
                    f"its samples cannot be kept in {self._folder} ({error.strerror}); "
                    "make room there, or set JTOOL_CACHE_DIR"
                ) from None
            self._edges.append(samples + block.shape[1])
            self.shape = sensors, self._edges[-1]

    def __getitem__(self, where: tuple[slice, slice]) -> np.ndarray:
        sensors, samples = self.shape
        start, stop, _ = where[1].indices(samples)
        values = np.empty((sensors, max(stop - start, 0)), np.float32)
        with self._lock:
            for i in range(bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop)):
                first, last = self._edges[i : i + 2]
                a, b = max(start, first), min(stop, last)
                for sensor, row in enumerate(values):
                    self._file.seek(4 * (sensors * first + sensor * (last - first) + a - first))
                    self._file.readinto(row[a - start : b - start].data)
        return values[where[0]]

"""Running a program on the pieces of a NumPy cut, on all cores."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from jtool.cores import usable_cores
from jtool.threads import shared_pool

T = TypeVar("T")


def of_each(work: Callable[[T], Any], pieces: Sequence[T]) -> list[np.ndarray]:
    """`work(piece)` for each piece. All callers share one thread for each core."""
    device = jax.default_device.value  # a choice of the caller holds only in its own thread

    def fetched(piece: T) -> np.ndarray:
        with jax.default_device(device):
            return np.asarray(work(piece))

    alone = len(pieces) == 1 or usable_cores() == 1
    return list(map(fetched, pieces) if alone else shared_pool().map(fetched, pieces))


def device_buffer(*shape: int) -> np.ndarray:
    """Uninitialised float32 on a 64-byte boundary, which JAX on a CPU reads without a copy."""
    size = math.prod(shape)
    raw = np.empty(size + 16, np.float32)
    start = -raw.ctypes.data % 64 // raw.itemsize
    return raw[start : start + size].reshape(shape)

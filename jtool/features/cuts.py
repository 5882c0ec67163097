"""Features of one cut `[sensor, sample]` of any length, from a few compiled programs.

These functions take and give NumPy arrays, and feed the device a bounded piece at a time.
"""

import math

import numpy as np
from jax import Array

from jtool.errors import JtoolError
from jtool.features import prefix
from jtool.features.mending import mended
from jtool.features.names import NAMES
from jtool.features.section import cutting_section
from jtool.features.windows import extract

_FRAME_BATCH = 2**19  # samples in a call
_CALLS_AHEAD = 16  # calls that are under way at once
_WHOLE_BATCH = 2**24  # samples; a larger cut goes a sensor at a time


def whole_features(values: np.ndarray, sample_rate: float) -> np.ndarray:
    """Features `[sensor, 30]` of the whole record, at its own length."""
    _require_room(values.shape[1])
    return _at_own_length(mended(values), sample_rate)


def _require_room(length: int) -> None:
    if length > prefix.LONGEST:
        raise JtoolError(
            f"{length:,} samples are too many to take whole (at most {prefix.LONGEST:,}); "
            "extract the features by frames"
        )


def _at_own_length(values: np.ndarray, sample_rate: float) -> np.ndarray:
    sensors, length = values.shape
    room = prefix.capacity(length)
    batch = sensors if sensors * room <= _WHOLE_BATCH else 1
    parts = []
    for rows in np.split(values, sensors // batch):
        buffer = _device_buffer(batch, room)
        buffer[:, :length], buffer[:, length:] = rows, rows[:, :1]
        parts.append(np.asarray(prefix.extract_prefix(buffer, length, np.float32(sample_rate))))
    return np.concatenate(parts)


def framed_features(values: np.ndarray, sample_rate: float, frame: int) -> np.ndarray:
    """Features `[sensor, 30]`, averaged over the frames that fit the middle of the steady section.

    A section shorter than a frame is one frame of its own length.
    """
    start, stop = cutting_section(values)
    values = mended(values, (start, stop))
    count, spare = divmod(stop - start, frame)
    if count == 0:
        _require_room(stop - start)
        return _at_own_length(values[:, start:stop], sample_rate)
    start += spare // 2
    sensors = len(values)
    frames = values[:, start : start + count * frame].reshape(sensors, count, frame)
    batch = max(1, _FRAME_BATCH // (sensors * frame))

    def begin(first: int) -> tuple[Array, int]:
        piece = frames[:, first : first + batch]
        used = piece.shape[1]
        buffer = _device_buffer(sensors, batch, frame)
        buffer[:, :used], buffer[:, used:] = piece, 0
        return extract(buffer, np.float32(sample_rate)), used

    total = np.zeros((sensors, len(NAMES)))
    firsts = range(0, count, batch)
    for i in range(0, len(firsts), _CALLS_AHEAD):
        for features, used in [begin(first) for first in firsts[i : i + _CALLS_AHEAD]]:
            total += np.asarray(features)[:, :used].sum(axis=1, dtype=np.float64)
    return (total / count).astype(np.float32)


def _device_buffer(*shape: int) -> np.ndarray:
    """Uninitialised float32 on a 64-byte boundary, which JAX on a CPU reads without a copy."""
    size = math.prod(shape)
    raw = np.empty(size + 16, np.float32)
    start = -raw.ctypes.data % 64 // raw.itemsize
    return raw[start : start + size].reshape(shape)

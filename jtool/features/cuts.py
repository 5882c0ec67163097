"""Features of one cut `[sensor, sample]` of any length, from a few compiled programs.

These functions take and give NumPy arrays, and feed the device a bounded piece at a time.
"""

import numpy as np

from jtool.features import chirp
from jtool.features.section import cutting_section
from jtool.features.windows import extract

_FRAME_BATCH = 2**18  # samples in one call
_WHOLE_BATCH = 2**22


def whole_features(values: np.ndarray, sample_rate: float) -> np.ndarray:
    """Features `[sensor, 30]` of the whole record, at its own length."""
    sensors, length = values.shape
    room = chirp.capacity(length)
    batch = min(sensors, max(1, _WHOLE_BATCH // room))
    parts = []
    for first in range(0, sensors, batch):
        rows = values[first : first + batch]
        buffer = np.zeros((batch, room), np.float32)
        buffer[: len(rows), :length] = rows
        parts.append(np.asarray(chirp.extract_prefix(buffer, length, np.float32(sample_rate))))
    return np.concatenate(parts)[:sensors]


def framed_features(values: np.ndarray, sample_rate: float, frame: int) -> np.ndarray:
    """Features `[sensor, 30]` averaged over the frames of the steady section."""
    start, stop = cutting_section(values)
    count, spare = divmod(stop - start, frame)
    if count == 0:
        return whole_features(values[:, start:stop], sample_rate)
    start += spare // 2
    frames = values[:, start : start + count * frame].reshape(len(values), count, frame)
    batch = max(1, _FRAME_BATCH // (len(values) * frame))
    total = 0.0
    for first in range(0, count, batch):
        piece = frames[:, first : first + batch]
        buffer = np.zeros((len(values), batch, frame), np.float32)
        buffer[:, : piece.shape[1]] = piece
        features = np.asarray(extract(buffer, sample_rate=np.float32(sample_rate)))
        total += features[:, : piece.shape[1]].sum(axis=1, dtype=np.float64)
    return np.asarray(total / count, np.float32)

"""Describing a stretch of any length: by the mean over its frames, or as one signal.

NumPy arrays go to the device a bounded piece at a time, so that a few programs serve all lengths.
JAX arrays become part of the caller's program, in which their length may be symbolic.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool.errors import JtoolError
from jtool.features import prefix
from jtool.features.framing import Stretch
from jtool.features.section import shortest_section

_FRAME_BATCH = 2**19  # samples in a call
_SYMBOLIC_BATCH = 16  # frames at a symbolic length; `extract` needs to know how many it gets
_CALLS_AHEAD = 16  # calls that are under way at once
_WHOLE_BATCH = 2**24  # samples; a larger cut goes a sensor at a time

Describe = Callable[[Any], Array]  # [frame, sensor, sample] → [frame, sensor, feature]


def mean_over_frames(describe: Describe, cut: Stretch, frame: int, short: Callable) -> Any:
    """The mean over the frames that fit the middle of `cut`, or `short()` if none does."""
    xp, samples = cut.values.__array_namespace__(), cut.values.shape[1]
    count, start = cut.length // frame, cut.start + cut.length % frame // 2

    def share(numbers: Any, features: Any) -> Any:
        """These frames' part of the mean. Those past the last only fill up a batch."""
        return xp.where((numbers < count)[:, None, None], features / xp.maximum(count, 1), 0).sum(0)

    def of_batch(numbers: Array) -> Array:
        frame_at = partial(lax.dynamic_slice_in_dim, cut.values, slice_size=frame, axis=1)
        frames = jax.vmap(frame_at)(start + jnp.minimum(numbers, count - 1) * frame)
        return share(numbers, describe(frames))

    if xp is np and count:
        frames = cut.values[:, start : start + count * frame].reshape(-1, count, frame)
        parts = (share(*batch) for batch in _in_batches(describe, frames.swapaxes(0, 1)))
        return np.asarray(sum(parts), np.float32)
    if xp is np or samples < frame:
        return short()
    if jax.export.is_symbolic_dim(samples):
        batches = (samples // frame + _SYMBOLIC_BATCH - 1) // _SYMBOLIC_BATCH
        numbers = jnp.arange(batches * _SYMBOLIC_BATCH).reshape(batches, _SYMBOLIC_BATCH)
        return lax.cond(count > 0, lambda: lax.map(of_batch, numbers).sum(0), short)
    of_all = partial(of_batch, jnp.arange(samples // frame))
    return of_all() if shortest_section(samples) >= frame else lax.cond(count > 0, of_all, short)


def _in_batches(describe: Describe, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The numbers and the float64 features of NumPy's frames, from calls of one shape."""
    batch = max(1, _FRAME_BATCH // frames[0].size)

    def begin(first: int) -> tuple[int, Array]:
        piece, buffer = frames[first : first + batch], _device_buffer(batch, *frames.shape[1:])
        buffer[: len(piece)], buffer[len(piece) :] = piece, 0
        return first, describe(buffer)

    firsts = range(0, len(frames), batch)
    for i in range(0, len(firsts), _CALLS_AHEAD):
        for first, features in [begin(first) for first in firsts[i : i + _CALLS_AHEAD]]:
            yield first + np.arange(batch), np.asarray(features).astype(np.float64)


def at_own_length(cut: Stretch, rate: Any, frame: int) -> Any:
    """The features of `cut` as one signal. Under `jit`, it is no longer than `frame`."""
    if not isinstance(cut.values, np.ndarray):
        place = jnp.arange(prefix.capacity(min(frame, cut.values.shape[1])))
        padded = cut.values[:, cut.start + jnp.where(place < cut.length, place, 0)]
        return prefix.extract_prefix(padded, cut.length, rate)
    if (length := int(cut.length)) > prefix.LONGEST:
        raise JtoolError(
            f"{length:,} samples are too many to take whole (at most {prefix.LONGEST:,}); "
            "extract the features by frames"
        )
    sensors, room, parts = len(cut.values), prefix.capacity(length), []
    for rows in np.split(cut.first(length), 1 if sensors * room <= _WHOLE_BATCH else sensors):
        buffer = _device_buffer(len(rows), room)
        buffer[:, :length], buffer[:, length:] = rows, rows[:, :1]
        parts.append(np.asarray(prefix.extract_prefix(buffer, length, rate)))
    return np.concatenate(parts)


def _device_buffer(*shape: int) -> np.ndarray:
    """Uninitialised float32 on a 64-byte boundary, which JAX on a CPU reads without a copy."""
    size = math.prod(shape)
    raw = np.empty(size + 16, np.float32)
    start = -raw.ctypes.data % 64 // raw.itemsize
    return raw[start : start + size].reshape(shape)

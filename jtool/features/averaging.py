"""Describing a stretch of any length: by the mean over its frames, or as one signal.

NumPy arrays go to the device a bounded piece at a time, so that a few programs serve all lengths.
JAX arrays become part of the caller's program, in which their length may be symbolic.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.compiling import runs_here
from jtool._cpu.features import strip_sums
from jtool._cpu.one_core import on_one_core
from jtool._cpu.switch import unfused
from jtool.errors import JtoolError
from jtool.features import formulas, prefix
from jtool.features.framing import Stretch
from jtool.features.moments import moments
from jtool.features.pieces import device_buffer, of_each
from jtool.features.section import shortest_section
from jtool.features.windows import extract

_FRAME_BATCH = 2**18  # samples in a call
_SYMBOLIC_BATCH = 16  # frames at a symbolic length; `extract` needs to know how many it gets
_WHOLE_BATCH = 2**24  # samples that are worked on at once; a larger cut goes by sensors
_WHOLE_APART = 2**15  # samples; on a CPU, each signal that is longer is a piece of its own
_STRIP_SUMS = partial(strip_sums, lambda value: value)

Describe = Callable[[Any], Array]  # [frame, sensor, sample] → [frame, sensor, feature]


def mean_over_frames(describe: Describe, cut: Stretch, frame: int, short: Callable) -> Any:
    """The mean over the frames that fit the middle of `cut`, or `short()` if none does."""
    xp, samples = cut.values.__array_namespace__(), cut.values.shape[1]
    count, start = cut.length // frame, cut.start + cut.length % frame // 2

    def of_batch(numbers: Array) -> Array:
        """These frames' part of the mean. Those past the last only fill up a batch."""
        frame_at = partial(lax.dynamic_slice_in_dim, cut.values, slice_size=frame, axis=1)
        frames = jax.vmap(frame_at)(start + jnp.minimum(numbers, count - 1) * frame)
        shares = describe(frames) / jnp.maximum(count, 1)
        return jnp.where((numbers < count)[:, None, None], shares, 0).sum(0)

    if xp is np and count:
        frames = cut.values[:, start : start + count * frame].reshape(-1, count, frame)
        return _mean_in_batches(describe, frames.swapaxes(0, 1))
    if xp is np or samples < frame:
        return short()
    if jax.export.is_symbolic_dim(samples):
        batches = (samples // frame + _SYMBOLIC_BATCH - 1) // _SYMBOLIC_BATCH
        numbers = jnp.arange(batches * _SYMBOLIC_BATCH).reshape(batches, _SYMBOLIC_BATCH)
        return lax.cond(count > 0, lambda: lax.map(of_batch, numbers).sum(0), short)
    of_all = partial(of_batch, jnp.arange(samples // frame))
    return of_all() if shortest_section(samples) >= frame else lax.cond(count > 0, of_all, short)


def _mean_in_batches(describe: Describe, frames: np.ndarray) -> np.ndarray:
    """The mean of the features of NumPy's frames, from calls of one shape."""
    batch = max(1, _FRAME_BATCH // frames[0].size)

    def total(first: int) -> np.ndarray:
        piece, buffer = frames[first : first + batch], device_buffer(batch, *frames.shape[1:])
        buffer[: len(piece)], buffer[len(piece) :] = piece, 0
        with np.errstate(all="ignore"):
            return np.asarray(describe(buffer))[: len(piece)].sum(0, np.float64)

    totals = of_each(total, range(0, len(frames), batch))
    return (np.sum(totals, axis=0) / len(frames)).astype(np.float32)


def extract_piece(frames: np.ndarray, sample_rate: Any) -> Array:
    """`extract` for a batch of NumPy's frames, while other threads work on other batches."""
    return on_one_core(_extract_piece, extract)(frames, sample_rate)


def _extract_piece(frames: Array, sample_rate: Array) -> Array:
    found = moments(frames.reshape(-1, frames.shape[-1]), sums=_STRIP_SUMS)
    features = formulas.in_hertz(formulas.describe(found, frames.shape[-1]), sample_rate)
    return features.reshape(*frames.shape[:-1], -1)


def _extract_prefix_piece(x: Array, length: Array, sample_rate: Array) -> Array:
    return prefix.features_of_prefix(x, length, sample_rate, _STRIP_SUMS, unfused)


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
    room, program = (
        prefix.capacity(length),
        on_one_core(_extract_prefix_piece, prefix.extract_prefix),
    )

    def of_rows(rows: np.ndarray) -> Array:
        buffer = device_buffer(len(rows), room)
        buffer[:, :length], buffer[:, length:] = rows, rows[:, :1]
        return program(buffer, length, rate)

    sensors, most = len(cut.values), max(1, _WHOLE_BATCH // room)
    apart = sensors > most or (room > _WHOLE_APART and runs_here())
    pieces = np.split(cut.first(length), sensors if apart else 1)
    groups = (pieces[first : first + most] for first in range(0, len(pieces), most))
    return np.concatenate([part for group in groups for part in of_each(of_rows, group)])

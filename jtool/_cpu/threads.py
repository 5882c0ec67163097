"""Rows shared among threads, each of which runs the same one-lane program on its own part.

XLA gives one program only a few workers, and each lane is compiled. Threads need one lane however
many cores there are, and never wait for each other. But a program cannot start them, so they serve
only calls that are not being traced.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from jtool._cpu.lanes import MOST_LANES
from jtool._cpu.switch import allowed
from jtool.cores import usable_cores
from jtool.threads import shared_pool
from jtool.tracing import is_tracing

_PART = 2**20  # samples; for fewer, starting a thread's work costs much of what it saves
_MOST = 32  # programs that XLA runs at once on a device


def threads_for(x: Any) -> int:
    """How many threads `x[..., sample]` is worth: 1, unless it is data on one CPU device."""
    if not isinstance(x, np.ndarray | Array) or is_tracing():
        return 1
    threads = min(x.size // _PART, math.prod(x.shape[:-1]), _MOST)
    if threads > MOST_LANES:
        threads = min(threads, usable_cores())
    if threads <= MOST_LANES or x.dtype != np.float32 or not allowed():
        return 1
    device, *more = x.devices() if isinstance(x, Array) else jax.device_put(0).devices()
    if more or device.platform != "cpu":
        return 1
    return threads


def in_parts(part: Callable[[int, int], Array], threads: int, count: int) -> np.ndarray:
    """`part(first, size)` for equal parts of `count` rows, joined. The last may pass the end.

    A call returns at once, but those of one thread run in turn. The first is this thread's, so it
    is compiled once.
    """
    size = -(-count // threads)
    own = part(0, size)
    others = shared_pool().map(
        lambda first: np.asarray(part(first, size)), range(size, count, size)
    )
    return np.concatenate([own, *others])[:count]

"""Reading cuts and working on them on every core, ahead of their use and in bounded memory.

Threads are enough, since polars, NumPy and XLA all work without Python's lock.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar, cast

import numpy as np

from jtool.cores import usable_cores
from jtool.data.dataset import Cut, Signals
from jtool.errors import JtoolError

AHEAD_BYTES = 2**28  # of signals that wait for their turn, and again of those being worked on,
_AHEAD_CUTS = 64  # and the most cuts that wait,
_CORES = 16  # for each so many cores
_SPARE_THREADS = 1  # to fill a core while another thread waits for the disk

T = TypeVar("T")


def prefetch(cuts: Sequence[Cut]) -> Generator[Signals, None, None]:
    """Each cut's signals, read as far ahead as memory allows.

    A cut is expected to be as large as the largest so far, or as its `stored_bytes()` if it has
    that and it is more. So a long recording after short ones is not read with many of its kind.
    """
    reads: deque[Future[Signals | None]] = deque()
    largest = 1  # in bytes
    current = 0
    room, most = _shares() * AHEAD_BYTES, _shares() * _AHEAD_CUTS

    def read(cut: Cut) -> Signals:
        nonlocal largest
        signals = cut.read()
        largest = max(largest, signals.values.nbytes)
        return signals

    def read_early(place: int) -> Signals | None:
        """None if there is no room after all: a far larger cut has turned up since the request."""
        return read(cuts[place]) if (place - current) * largest <= room else None

    def request() -> None:
        for place in range(current + len(reads) + 1, min(current + most + 1, len(cuts))):
            stored = getattr(cuts[place], "stored_bytes", int)()
            if (place - current) * max(largest, stored) > room:
                break
            reads.append(pool.submit(read_early, place))

    pool = ThreadPoolExecutor(usable_cores() + _SPARE_THREADS)
    try:
        for current, cut in enumerate(cuts):  # noqa: B007
            signals = (reads.popleft().result() if reads else None) or read(cut)
            request()
            yield signals
            del signals
    finally:
        pool.shutdown(cancel_futures=True)


def map_cuts(work: Callable[[int, Signals], T], cuts: Sequence[Cut]) -> Generator[T, None, None]:
    """`work(place, signals)` for each cut, in order: several at once, while later cuts are read."""
    running: deque[Future[T]] = deque()
    cores, room = usable_cores(), _shares() * AHEAD_BYTES
    with closing(prefetch(cuts)) as reading, ThreadPoolExecutor(cores + _SPARE_THREADS) as pool:
        for place in range(len(cuts)):
            signals = next(reading)
            others = min(room // max(signals.values.nbytes, 1), cores)
            running.append(pool.submit(work, place, signals))
            del signals
            while len(running) > others:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def attempt_cuts(
    work: Callable[[int, Signals], T], cuts: Sequence[Cut]
) -> Generator[T | JtoolError, None, None]:
    """`map_cuts`, with the error in the place of a cut that cannot be read or worked on."""
    attempts = [_Attempt(cut) for cut in cuts]

    def attempted(place: int, signals: Signals) -> T | JtoolError:
        try:
            return attempts[place].error or work(place, signals)
        except JtoolError as error:
            return JtoolError(str(error))

    return map_cuts(attempted, cast(Sequence[Cut], attempts))


class _Attempt:
    """A cut that reads as empty if it is unreadable."""

    def __init__(self, cut: Cut) -> None:
        self._cut, self.stored_bytes = cut, getattr(cut, "stored_bytes", int)
        self.error: JtoolError | None = None

    def read(self) -> Signals:
        try:
            return self._cut.read()
        except JtoolError as error:
            self.error = JtoolError(str(error))  # without the traceback, which holds the text
            return Signals((), np.empty((0, 0), np.float32))


def _shares() -> int:
    return -(-usable_cores() // _CORES)

"""Reading cuts in threads, ahead of their use and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from jtool.data.dataset import Cut, Signals

AHEAD_BYTES = 2**28  # of signals that wait for their turn, and again of those being worked on
_AHEAD_CUTS = 64
_THREADS = 4  # they mostly wait, for the parser's and XLA's own threads

T = TypeVar("T")


def prefetch(cuts: Sequence[Cut]) -> Generator[Signals, None, None]:
    """Each cut's signals, read as far ahead as cuts like the largest so far fit `AHEAD_BYTES`."""
    reads: deque[Future[Signals | None]] = deque()
    largest = 1  # in bytes
    current = 0

    def read(cut: Cut) -> Signals:
        nonlocal largest
        signals = cut.read()
        largest = max(largest, signals.values.nbytes)
        return signals

    def read_early(place: int) -> Signals | None:
        """None if there is no room after all: a far larger cut has turned up since the request."""
        return read(cuts[place]) if (place - current) * largest <= AHEAD_BYTES else None

    pool = ThreadPoolExecutor(_THREADS)
    try:
        for current, cut in enumerate(cuts):
            signals = (reads.popleft().result() if reads else None) or read(cut)
            last = min(current + min(AHEAD_BYTES // largest, _AHEAD_CUTS), len(cuts) - 1)
            reads.extend(
                [pool.submit(read_early, i) for i in range(current + len(reads) + 1, last + 1)]
            )
            yield signals
            del signals
    finally:
        pool.shutdown(cancel_futures=True)


def map_cuts(work: Callable[[int, Signals], T], cuts: Sequence[Cut]) -> Generator[T, None, None]:
    """`work(place, signals)` for each cut, in order: several at once, while later cuts are read."""
    running: deque[Future[T]] = deque()
    with closing(prefetch(cuts)) as reading, ThreadPoolExecutor(_THREADS) as pool:
        for place in range(len(cuts)):
            signals = next(reading)
            room = min(AHEAD_BYTES // max(signals.values.nbytes, 1), _THREADS - 1)
            running.append(pool.submit(work, place, signals))
            del signals
            while len(running) > room:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

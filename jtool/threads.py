"""Independent pieces of work on plain threads, for work that leaves Python's lock alone."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from jtool.cores import usable_cores

T = TypeVar("T")

_own = threading.local()  # of a thread of `in_order`: the event that asks it to stop


def side_by_side(function: Callable[..., T], *items: Iterable[Any]) -> list[T]:
    """`list(map(function, *items))`, with a thread for each core. An error cancels what waits.

    >>> side_by_side(pow, [2, 3], [3, 2])
    [8, 9]
    """
    return list(in_order(function, *items, threads=usable_cores()))


def in_order(
    function: Callable[..., T], *items: Iterable[Any], threads: int
) -> Generator[T, None, None]:
    """`map(function, *items)`, worked out ahead on so many threads.

    Once it fails or is closed, running calls end at their next `stop_if_asked`, and no more start.
    """
    calls, stop = list(zip(*items, strict=True)), threading.Event()
    if (threads := min(threads, len(calls))) <= 1:
        yield from (function(*call) for call in calls)
        return
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_own, "stop", stop))
    try:
        yield from pool.map(lambda call: function(*call), calls)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def stop_if_asked() -> None:
    """Long work calls this now and then, since only the main thread hears of an interruption."""
    if hasattr(_own, "stop") and _own.stop.is_set():
        raise KeyboardInterrupt


def in_background(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start `function(*arguments)` on a thread of its own.

    >>> in_background(pow, 2, 3).result()
    8
    """
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


@cache
def shared_pool() -> ThreadPoolExecutor:
    """A thread for each core, for calls into XLA from any caller. No work in it may wait for it."""
    return ThreadPoolExecutor(usable_cores(), "jtool")

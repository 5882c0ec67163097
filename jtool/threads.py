"""Independent pieces of work on plain threads, for work that leaves Python's lock alone."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from jtool.cores import usable_cores

T = TypeVar("T")


def side_by_side(function: Callable[..., T], *items: Iterable[Any]) -> list[T]:
    """`list(map(function, *items))`, with a thread for each core. An error cancels what waits.

    >>> side_by_side(pow, [2, 3], [3, 2])
    [8, 9]
    """
    calls = list(zip(*items, strict=True))
    if (threads := min(usable_cores(), len(calls))) <= 1:
        return [function(*call) for call in calls]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda call: function(*call), calls))


def in_background(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start `function(*arguments)` on a thread of its own.

    >>> in_background(pow, 2, 3).result()
    8
    """
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future

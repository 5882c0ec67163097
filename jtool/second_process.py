"""A second process for the libraries that hold Python's lock: scikit-learn and matplotlib.

It imports them while the first process imports JAX, and then works beside it. Only the `jtool`
command starts one, since a library must not fork its caller. Without it the work is done in place.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, TypeVar

from jtool.cores import usable_cores
from jtool.errors import JtoolError

T = TypeVar("T")

_running: list[Executor] = []


@contextmanager
def started(modules: Sequence[str]) -> Iterator[None]:
    """In the block, `call` uses a process that imports `modules`. Enter it before JAX loads."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    if usable_cores() > 1:
        with suppress(OSError, NotImplementedError):  # a system without semaphores
            pool = ProcessPoolExecutor(1, initializer=_begin)
            for name in modules:
                pool.submit(_load, name)
            _running.append(pool)
    own = multiprocessing.active_children()
    try:
        yield
    finally:
        for process in own:
            process.kill()
        while _running:
            _running.pop().shutdown()


def call(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`. Its module must not import JAX, and its arguments be plain data.

    >>> call(pow, 2, 3)
    8
    """
    if not _running:
        return function(*arguments)
    try:
        return _running[0].submit(function, *arguments).result()
    except BrokenExecutor:
        raise JtoolError("jtool's second process was killed, perhaps for lack of memory") from None


def _begin() -> None:
    """Leave interruptions to the first process, and end with it however it ends."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _load(name: str) -> None:
    """scikit-learn would spend a third of its import on pandas, but only arrays come here."""
    is_barred = sys.modules.setdefault("pandas", None) is None  # type: ignore[arg-type]
    try:
        import_module(name)
    finally:
        if is_barred:
            del sys.modules["pandas"]

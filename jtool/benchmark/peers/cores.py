"""Spreading a peer's work over the cores, in processes that inherit what has been imported."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

from jtool.cores import usable_cores

T = TypeVar("T")

_inherited: list[Callable[[], Any]] = []  # a worker's copy of the jobs, which are never pickled


def start(jobs: Sequence[Callable[[], T]], most: int | None = None) -> Callable[[], list[T]]:
    """Start the jobs, a process to a core. The function returned waits for their results."""
    workers = min(usable_cores(), len(jobs), most or len(jobs))
    pool = ProcessPoolExecutor(workers, get_context("fork"), _inherit, (jobs,))
    results = pool.map(_run, range(len(jobs)))

    def wait() -> list[T]:
        with pool:
            return list(results)

    return wait


def _inherit(jobs: Sequence[Callable[[], Any]]) -> None:
    _inherited[:] = jobs


def _run(number: int) -> Any:
    return _inherited[number]()

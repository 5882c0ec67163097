"""Sides that are whole processes, and the empty caches that they start from."""

import contextlib
import os
import shutil
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil

import jtool
from jtool.benchmark.case import Case, Side
from jtool.benchmark.device import uses_tf32
from jtool.errors import JtoolError

POLL_S = 0.2  # each look takes a little of the cores that are being timed


def cache_variables(folder: Path) -> dict[str, str]:
    """The environment that moves jtool's and torch's disk caches into `folder`."""
    return {
        "JTOOL_CACHE_DIR": str(folder / "jtool"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        "TRITON_CACHE_DIR": str(folder / "triton"),
    }


def process_side(
    arguments: Sequence[object],
    result: Callable[[Path], Any] | None = None,
    *,
    after: Sequence[object] | None = None,
    cores: int | None = None,
) -> Side:
    """A side that runs Python with `arguments` in an empty folder, which `result` receives.

    Every run starts with empty caches, or with those that one untimed run of `after` has left.
    `cores` confines the process to so many.
    """
    scratch = tempfile.TemporaryDirectory()  # removed with the side
    peaks: list[int] = []

    def place(name: str) -> Path:
        return Path(scratch.name) / name

    def prepare() -> None:
        for name in ("folder", "caches"):
            shutil.rmtree(place(name), ignore_errors=True)
        place("folder").mkdir()
        if place("warm").exists():
            shutil.copytree(place("warm"), place("caches"), symlinks=True)

    def run(arguments: Sequence[object] = arguments) -> None:
        command = [sys.executable, *map(str, arguments)]
        with _confined(cores) if cores else contextlib.nullcontext():
            peaks.append(_run(command, place("folder"), place("caches")))

    if after is not None:
        prepare()
        run(after)
        if place("caches").exists():
            place("caches").rename(place("warm"))
    read = None if result is None else lambda: result(place("folder"))
    return Side(run, read, lambda: peaks[-1], prepare)


def processors() -> list[int]:
    """One processor of each core that this process may use. Empty where it cannot choose."""
    cores: dict[object, int] = {}
    for number in sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else ():
        siblings = Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else number, number)
    return list(cores.values())


@contextlib.contextmanager
def _confined(count: int) -> Iterator[None]:
    """Confine this thread, and so the processes that it starts."""
    if len(cores := processors()) < count:
        raise JtoolError(f"this case needs Linux, and {count} cores that the process may use")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def scaling(case: Case) -> Case:
    """jtool on two cores, with itself on one as the peer. The case's builder must take `cores`."""
    return replace(
        case,
        name=f"{case.name}/two-cores",
        jtool=partial(case.jtool, cores=2),
        peers={"one-core": partial(case.jtool, cores=1)},
        floor=None,
        targets={"one-core": 1.7},
        by_default=len(processors()) > 1,
    )


def _import_path() -> list[str]:
    """What a child in another folder needs to find the same modules, this jtool above all."""
    home = str(Path(jtool.__file__).parents[1])
    given = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
    return [home] * (home not in site.getsitepackages()) + [str(Path(p).absolute()) for p in given]


def _run(command: Sequence[str | Path], folder: Path, caches: Path) -> int:
    """Run a command to its end, and return the most memory that it and its children held at once.

    Memory is polled, since a child's `ru_maxrss` starts from its parent's and ignores workers.
    """
    environment = os.environ | cache_variables(caches)
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    environment["PYTHONPATH"] = os.pathsep.join(_import_path())
    if uses_tf32():
        environment["TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"] = "1"
    finished = threading.Event()
    resident = [0]

    def watch(child: psutil.Process) -> None:
        while not finished.wait(POLL_S):
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [child, *child.children(recursive=True)]
                resident.append(sum(member.memory_info().rss for member in family))

    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as child:
        threading.Thread(target=watch, args=[psutil.Process(child.pid)]).start()
        try:
            errors = child.communicate()[1]
        finally:
            finished.set()
    if child.returncode:
        raise RuntimeError(f"exit status {child.returncode}: {os.fsdecode(errors)[-2000:]}")
    return max(resident)

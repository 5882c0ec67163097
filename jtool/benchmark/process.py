"""Sides that are whole processes, and the empty caches that they start from."""

import contextlib
import os
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

import jtool
from jtool.benchmark.case import Side

POLL_S = 0.05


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
    cached: bool = False,
) -> Side:
    """A side that runs Python with `arguments` in an empty folder, with empty caches.

    Relative output paths land in that folder, which `result` receives. The child imports this
    very jtool. With `cached`, one untimed run fills the caches and every later run finds them.
    """
    command = [sys.executable, *map(str, arguments)]
    scratch = tempfile.TemporaryDirectory()  # removed with the side
    peaks: list[int] = []

    def run() -> None:
        folder = Path(scratch.name) / str(len(peaks))
        folder.mkdir()
        caches = (folder.parent if cached else folder) / "caches"
        peaks.append(_run(command, folder, caches))

    def read() -> Any:
        assert result is not None
        return result(Path(scratch.name) / str(len(peaks) - 1))

    if cached:
        run()
    return Side(run, read if result else None, peak_bytes=lambda: peaks[-1])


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

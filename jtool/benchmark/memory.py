"""The peak memory of one call, measured inside this process."""

import ctypes
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any


def peak_bytes(run: Callable[[], Any]) -> int | None:
    """The host memory that `run` takes on top of its inputs and state. None without glibc.

    Freed memory goes back to the system first, so that one side cannot hide in another's leavings.
    """
    if platform.libc_ver()[0] != "glibc":
        return None
    ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")  # the high-water mark starts again
    except OSError:  # some sandboxes forbid it
        return None
    before = _high_water_mark()
    run()
    return max(_high_water_mark() - before, 0)


def _high_water_mark() -> int:
    return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024

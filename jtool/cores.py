"""How many CPU cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that the process may run on, or fewer if its container has a CPU quota."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([own or 1, *_quotas(_MEMBERSHIP, _GROUPS)])


@cache
def _quotas(membership: Path, groups: Path) -> list[int]:
    """The quotas of the process's control groups, in whole cores."""
    quotas = []
    for folder, files in _folders(membership, groups):
        with suppress(OSError, ValueError):  # a group without a quota has no file, "max" or −1
            quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
            quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas


def _folders(membership: Path, groups: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """The process's groups and all above them, with the files that hold quota and period."""
    with suppress(OSError, ValueError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                if not controllers:
                    yield groups / group, ("cpu.max",)
                elif "cpu" in controllers.split(","):
                    yield groups / "cpu" / group, ("cpu.cfs_quota_us", "cpu.cfs_period_us")

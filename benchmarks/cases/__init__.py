"""The cases: every module here exports `cases(quick: bool) -> list[Case]`."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from benchmarks.case import Case
from jtool.errors import unknown

GPU_AIMS = {
    "features-long": {"torch-compile": 2.0},
    "features-windows": {"torch-compile": 2.0},
    "step-sage-topk": {"pyg": 10.0, "torch-dense": 2.0},
    "step-sage-edge": {"pyg": 50.0},
    "step-pognn": {"pyg": 50.0, "torch-dense": 2.0},
}


def collect(quick: bool, gpu: bool) -> list[Case]:
    """Every case, headline ones first. On a GPU, its aims stand in for the CPU's targets."""
    modules = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    found = [case for name in modules for case in importlib.import_module(name).cases(quick)]
    if gpu:
        found = [replace(case, targets=GPU_AIMS.get(case.name, {})) for case in found]
    return sorted(found, key=lambda case: "/" in case.name)


def select(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cases whose names match any of the shell-style patterns."""
    names = [case.name for case in cases]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise unknown("case", pattern, names)
    return [case for case in cases if any(fnmatchcase(case.name, p) for p in patterns)]

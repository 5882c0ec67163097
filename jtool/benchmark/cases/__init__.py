"""The cases: every module here exports `cases(sizes: Sizes) -> list[Case]`."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from jtool.benchmark.case import Case
from jtool.benchmark.sizes import Sizes
from jtool.errors import unknown

GPU_AIMS = {
    "features-long": {"torch-compile": 2.0},
    "features-windows": {"torch-compile": 2.0},
    "step-sage-topk": {"pyg": 10.0, "torch-dense": 2.0},
    "step-sage-edge": {"pyg": 50.0},
    "step-pognn": {"pyg": 50.0, "torch-dense": 2.0},
}


def collect(sizes: Sizes, gpu: bool) -> list[Case]:
    """Every case, headline ones first. On a GPU, its aims stand in for the CPU's targets.

    A case that the user's sizes change has no targets, and only such cases then run by default.
    """
    modules = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    found = [case for name in modules for case in importlib.import_module(name).cases(sizes)]
    if gpu:
        found = [replace(case, targets=GPU_AIMS.get(case.name, {})) for case in found]
    if sizes.own:
        standard = {case.name: case.work for case in collect(Sizes(sizes.quick), gpu)}
        changed = {case.name for case in found if case.work != standard[case.name]}
        found = [
            replace(case, own_size=True, targets={})
            if case.name in changed
            else replace(case, by_default=case.by_default and not changed)
            for case in found
        ]
    return sorted(found, key=lambda case: "/" in case.name)


def select(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cases whose names match any of the shell-style patterns, or else the default ones."""
    if not patterns:
        return [case for case in cases if case.by_default]
    names = [case.name for case in cases]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise unknown("case", pattern, names)
    return [case for case in cases if any(fnmatchcase(case.name, p) for p in patterns)]

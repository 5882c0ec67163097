"""The cases: each of `MODULES` exports `cases(sizes: Sizes) -> list[Case]`."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from jtool.benchmark.case import Case
from jtool.benchmark.sizes import Sizes
from jtool.errors import unknown

MODULES = (
    "training",
    "study",
    "gradient",
    "features",
    "ingest",
    "prediction",
    "steps",
    "pog",
    "oversample",
    "shapes",
)
GPU_AIMS = {
    "features-long": {"torch-compile": 2.0},
    "features-windows": {"torch-compile": 2.0},
    "step-sage-topk": {"pyg": 10.0, "torch-dense": 2.0},
    "step-sage-edge": {"pyg": 50.0, "torch-dense": 2.0},
    "step-pognn": {"pyg": 50.0, "torch-dense": 2.0},
}


def collect(sizes: Sizes, gpu: bool) -> list[Case]:
    """Every case. On a GPU, its aims stand in for the CPU's targets.

    A case that the user's sizes change has no targets, and only such cases then run by default.
    """
    modules = [importlib.import_module(f"{__name__}.{name}") for name in MODULES]
    found = [case for module in modules for case in module.cases(sizes)]
    if gpu:
        found = [replace(case, targets=GPU_AIMS.get(case.name, {})) for case in found]
    if sizes.own:
        standard = {case.name: case.work for case in collect(Sizes(sizes.quick), gpu)}
        changed = {case.name for case in found if case.work != standard[case.name]}
        found = [
            replace(case, own_size=True, targets={})
            if case.name in changed
            else replace(case, by_default=False)
            for case in found
        ]
    return found


def select(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cases whose names match any of the shell-style patterns, or else the default ones."""
    if not patterns:
        return [case for case in cases if case.by_default]
    names = [case.name for case in cases]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise unknown("case", pattern, names)
    return [case for case in cases if any(fnmatchcase(case.name, p) for p in patterns)]

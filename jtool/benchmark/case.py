"""What a benchmark case is made of."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Side:
    """One implementation of a case's work.

    `run` does the work once and returns when it is finished; its first call counts as compilation.
    `result` gives NumPy arrays (any pytree) that must agree with jtool's before anything is timed.
    It is called once, after the first `run`.
    """

    run: Callable[[], Any]
    result: Callable[[], Any] | None = None  # None for a floor, which computes something else
    peak_bytes: Callable[[], int] | None = None  # for work that is done outside this process
    prepare: Callable[[], object] = lambda: None  # called before a sample, and not timed


# Sides are built on demand, so that only one case's data is in memory at a time.
Builder = Callable[..., Side]


@dataclass(frozen=True)
class Case:
    """One piece of work, done by jtool, by its peers and, as bare as possible, by its floor."""

    name: str  # a variant of a headline case is "<headline case>/<variant>"
    work: str  # every size that the user can change, in words
    jtool: Builder
    peers: Mapping[str, Builder]  # variants such as "pyg/eager" report their fastest as "pyg"
    floor: Builder | None = None
    targets: Mapping[str, float] = field(default_factory=dict)  # peer → speed-up
    # Both relative and absolute. Results that are dictionaries can have one for each key.
    tolerance: float | Mapping[str, float] = 1e-4
    outliers: float = 0  # the share of a result's values that may be beyond the tolerance
    budget_s: float = math.inf  # for timing, if less than the usual will do
    whole_process: bool = False  # `run` starts a process: no warm-up, and the child's peak memory
    bytes_needed: int = 0  # roughly, by all sides together
    own_size: bool = False  # whether the user's sizes have changed the work
    by_default: bool = True  # otherwise it runs only if a pattern matches it

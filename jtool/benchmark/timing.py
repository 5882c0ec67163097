"""Checks that a case's sides agree, then times them in turn."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from jtool.benchmark import memory
from jtool.benchmark.case import Case, Side


class Effort(NamedTuple):
    """How long a case is timed. In a round, every side gives one sample."""

    min_rounds: int  # one is enough for whole processes
    max_rounds: int
    budget_s: float  # no further round starts that would end past it
    process_budget_s: float
    sample_s: float  # shorter calls are repeated for this long, and averaged


FULL = Effort(min_rounds=5, max_rounds=15, budget_s=6, process_budget_s=45, sample_s=0.1)
QUICK = Effort(min_rounds=2, max_rounds=5, budget_s=1.5, process_budget_s=8, sample_s=0.02)
PROCESS_ROUNDS = 5  # at most


@dataclass
class Timing:
    """What was measured of one side, or the `error` that kept it from being timed."""

    samples_s: list[float] = field(default_factory=list)
    first_s: float | None = None  # the first call, which compiles; None for a whole process
    peak_bytes: int | None = None
    error: str | None = None


class MismatchError(Exception):
    """A peer's result is not jtool's."""


def check_same(
    ours: Any, theirs: Any, tolerance: float | Mapping[str, float], outliers: float = 0
) -> None:
    """Raise unless two pytrees agree. The absolute tolerance shrinks with results below one."""
    if isinstance(tolerance, Mapping):
        for key, own in tolerance.items():
            check_same({key: ours[key]}, {key: theirs[key]}, own, outliers)
        return
    mine, other = (
        {
            f"result{jax.tree_util.keystr(path)}": np.asarray(leaf, float)
            for path, leaf in jax.tree.leaves_with_path(tree)
        }
        for tree in (ours, theirs)
    )
    if not mine or mine.keys() != other.keys():
        raise MismatchError(f"jtool gives {list(mine)}, the peer {list(other)}")
    scale = min(1.0, max(np.abs(a).max(initial=1e-30) for a in mine.values()))
    for name, a in mine.items():
        b = other[name]
        if a.shape != b.shape:
            raise MismatchError(f"{name} has shape {b.shape}, and jtool's {a.shape}")
        differences = np.abs(a - b) / (np.abs(a) + scale)
        difference = (
            np.quantile(differences, 1 - outliers) if outliers else differences.max(initial=0)
        )
        if not difference <= tolerance:  # NaN fails too
            raise MismatchError(f"{name} is off by {difference:.2g}, over {tolerance:g}")


def measure(case: Case, effort: Effort) -> dict[str, Timing]:
    """Timings of "jtool", each peer variant and "floor". A side that fails drops out alone."""
    builders = {"jtool": case.jtool, **case.peers} | ({"floor": case.floor} if case.floor else {})
    timings = {name: Timing() for name in builders}
    sides: dict[str, Side] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[Timing]:
        try:
            yield timings[name]
        except Exception as error:
            timings[name] = Timing(error=f"{type(error).__name__}: {error}")
            sides.pop(name, None)

    for name, build in builders.items():
        with attempt(name) as timing:
            side = sides[name] = build()
            first_s = _sample(side)
            if case.whole_process:
                timing.samples_s.append(first_s)
            else:
                timing.first_s = first_s
            if name == "jtool":
                expected = jax.tree.map(np.array, side.result and side.result())
            elif name != "floor":
                check_same(expected, side.result and side.result(), case.tolerance, case.outliers)
        if "jtool" not in sides:
            return timings

    while "jtool" in sides and _wants_round([timings[name] for name in sides], case, effort):
        for name, side in list(sides.items()):
            with attempt(name) as timing:
                previous_s = timing.samples_s[-1] if timing.samples_s else timing.first_s
                short = previous_s is not None and previous_s < effort.sample_s
                timing.samples_s.append(_sample(side, effort.sample_s, lead_in=short))

    for name, side in list(sides.items()):
        with attempt(name) as timing:
            if side.peak_bytes:
                timing.peak_bytes = side.peak_bytes()
            elif not case.whole_process:
                timing.peak_bytes = memory.peak_bytes(side.run)
    return timings


def _wants_round(timings: list[Timing], case: Case, effort: Effort) -> bool:
    rounds = len(timings[0].samples_s)
    if rounds < (1 if case.whole_process else effort.min_rounds):
        return True
    spent_s = sum(max(s, effort.sample_s) for timing in timings for s in timing.samples_s)
    budget_s = effort.process_budget_s if case.whole_process else effort.budget_s
    most = PROCESS_ROUNDS if case.whole_process else effort.max_rounds
    return rounds < most and spent_s * (rounds + 1) / rounds <= min(budget_s, case.budget_s)


def _sample(side: Side, at_least_s: float = 0, *, lead_in: bool = False) -> float:
    """Seconds per call. An untimed `lead_in` call wakes the side's threads and fills its caches."""
    side.prepare()
    _settle()
    if lead_in:
        side.run()
    calls, start = 0, time.perf_counter()
    while True:
        side.run()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= at_least_s:
            return elapsed / calls


def _settle(window_s: float = 0.01, windows: int = 30) -> None:
    """Wait until the last side's thread pool stops spinning, lest it take cores from the next."""
    for _ in range(windows):
        before = time.process_time()
        time.sleep(window_s)
        if time.process_time() - before < window_s / 5:
            return

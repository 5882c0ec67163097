"""Labels from measured wear: wear at any cut, tool life, remaining life and wear state."""

import math
from typing import Any, Literal

import numpy as np

from jtool.console import log
from jtool.data.dataset import Dataset, Life, Wear
from jtool.errors import JtoolError

STATES = ("slight", "medium", "severe")
_ROUNDING_MM = 1e-9  # wear that equals a limit reaches it, however its mean was rounded
_SPIKE, _DIP = 1.6, 4  # times above, and times below, the measurements on both sides
_IN_A_ROW, _ROUNDS = (1, 2, 3), 8
_SCATTER = 1.25  # times: how far one measurement may lie above the next by chance


def wear_at(wear: Wear, cuts: np.ndarray, *, edges: Literal["mean", "max"] = "mean") -> np.ndarray:
    """Wear in mm over the edges: linear between measured cuts, NaN before and after them."""
    measured, mm = _complete(wear)
    if not len(measured):
        return np.full(np.shape(cuts), np.nan)
    combined = {"mean": mm.mean(axis=1), "max": mm.max(axis=1)}[edges]
    return np.interp(cuts, measured, combined, left=np.nan, right=np.nan)


def as_measured(wear: Wear, edges: Literal["mean", "max"]) -> tuple[np.ndarray, np.ndarray]:
    """The measured cuts and their wear over the edges, each as written and by itself."""
    rows = np.isfinite(wear.mm).any(axis=1)
    return wear.cuts[rows], getattr(np, f"nan{edges}")(wear.mm[rows], axis=1)


def is_worn(mm: Any, limit_mm: float) -> Any:
    """Whether wear is at or past the limit, also once it is rounded to float32."""
    return mm >= limit_mm * (1 - 1e-6)


def tool_life(wear: Wear, limit_mm: float) -> int | None:
    """The last cut before mean wear first reaches the limit.

    None if it never does, or had already when first measured, some cuts into the tool's life.
    A lone measurement at the limit does not count if the later ones contradict it.

    >>> tool_life(Wear(np.array([1, 11]), np.array([[0.1], [0.3]])), limit_mm=0.25)
    8
    """
    mm = wear_at(wear, wear.cuts)
    kept = ~false_alarms(mm, limit_mm)
    cuts, mm = wear.cuts[kept], mm[kept]
    reached = np.flatnonzero(mm >= limit_mm - _ROUNDING_MM)
    if not reached.size:
        return None
    after = reached[0]
    if after == 0 or np.isnan(mm[after - 1]):
        return 0 if cuts[after] <= 1 else None
    span = slice(after - 1, after + 1)
    return math.ceil(np.interp(limit_mm - _ROUNDING_MM, mm[span], cuts[span])) - 1


def life_of(dataset: Dataset, tool: str) -> Life | None:
    """A tool's life, from its wear if that reaches the limit, or else from `dataset.lives`.

    A tool that was measured but never worn out lasted at least until its last measurement.
    Measured wear overrules a stated life that it contradicts. None if nothing is known.
    """
    wear, limit, stated = (
        dataset.wear.get(tool),
        dataset.facts.wear_limit_mm,
        dataset.lives.get(tool),
    )
    if wear is None or limit is None:
        return stated
    if (life := tool_life(wear, limit)) is not None:
        return Life(life)
    measured = wear.cuts[np.isfinite(wear_at(wear, wear.cuts))]
    if not len(measured):
        return stated
    if reaches_limit(wear, limit):  # when first measured, so the life ended before that
        return stated if stated is not None and stated.cuts < measured[0] else None
    last = int(measured[-1])
    # A tool that broke in its last cut may be measured afterwards, with little flank wear.
    if stated is not None and stated.cuts + stated.failed >= last:
        return stated
    return Life(last, failed=False)


def reaches_limit(wear: Wear, limit_mm: float) -> bool:
    """Whether the tool was ever measured as worn out."""
    mm = wear_at(wear, wear.cuts)
    return bool((mm[~false_alarms(mm, limit_mm)] >= limit_mm - _ROUNDING_MM).any())


def false_alarms(mm: np.ndarray, limit_mm: float) -> np.ndarray:
    """Which of a tool's measurements reach the limit, though the tool is not worn out.

    That is when the next two are below the limit again, or when the next one is, by far, and goes
    on from the one before.
    """
    second, third = _later(mm, 1), _later(mm, 2)
    limit = limit_mm - _ROUNDING_MM
    stands_out = (mm > _SCATTER * second) & ~(_later(mm, -1) > second)
    alarms = (mm >= limit) & (second < limit) & ((third < limit) | stands_out)
    return alarms & (np.cumsum((mm >= limit) & ~alarms) == 0)


def slips(wear: Wear) -> np.ndarray:
    """`[measurement, edge]`: the few values that those around them contradict.

    Such a value, as from a slipped decimal mark, is treated as if it had not been measured.
    """
    found = np.zeros(wear.mm.shape, bool)
    for edge, slipped in zip(wear.mm.T, found.T, strict=True):
        slipped |= (edge == 0) & (np.fmax.accumulate(edge) > 0)  # a 0 that stands for no value
        for _ in range(_ROUNDS):  # one slip can hide another beside it
            rows = np.flatnonzero(~np.isnan(edge) & ~slipped)
            odd = next(filter(np.any, (_spikes(edge[rows], count) for count in _IN_A_ROW)), None)
            if odd is None:
                before, after = _later(edge[rows], -1), _later(edge[rows], 1)
                beside = np.minimum(before, np.nan_to_num(after, nan=np.inf))
                slipped[rows] = _DIP * edge[rows] < beside
                break
            slipped[rows] = odd
    return found


def _spikes(mm: np.ndarray, count: int) -> np.ndarray:
    """The values that stand, `count` in a row, far above those on both sides."""
    least = np.min([_later(mm, i) for i in range(count)], axis=0)
    before, after, then = _later(mm, -1), _later(mm, count), _later(mm, count + 1)
    starts = (least > _SPIKE * np.maximum(np.nan_to_num(before), after)) & ~(least <= then)
    starts &= ~(before > _SPIKE * after)  # else it is the value after them that is wrong
    if count > 1:  # more values must contradict them than there are of them
        starts &= least > _later(mm, 2 * count)
    return np.any([_later(starts, -i) == 1 for i in range(count)], axis=0)


def remaining_life(life: int, cuts: np.ndarray) -> np.ndarray:
    """The cuts left after each of `cuts`; NaN past the wear limit."""
    left = life - np.asarray(cuts, dtype=float)
    return np.where(left >= 0, left, np.nan)


def state_labels(dataset: Dataset, tool: str, cuts: np.ndarray) -> np.ndarray:
    """Each cut's index in `STATES`, or -1 where its state is not known."""
    if tool not in dataset.wear:
        return np.full(np.shape(cuts), -1)
    last_cuts, limits = dataset.facts.state_last_cuts, dataset.facts.state_wear_limits_mm
    if dataset.wear_limit_from_flag and (last_cuts or limits) and tool == next(iter(dataset.wear)):
        log.warning(
            "--wear-limit does not move this data set's wear states, which end at %s; "
            "set state_wear_limits_mm in dataset.toml to move them.",
            "cuts {} and {}".format(*last_cuts) if last_cuts else f"{limits} mm",
        )
    if last_cuts:
        return np.searchsorted(last_cuts, cuts)
    if not limits:
        limit = require_wear_limit(dataset)
        limits = (limit / 3, 2 * limit / 3)
    mm = wear_at(dataset.wear[tool], cuts)
    return np.where(np.isnan(mm), -1, np.searchsorted(limits, mm + _ROUNDING_MM))


def require_wear_limit(dataset: Dataset) -> float:
    """The wear limit in mm, or an error that says how to give it."""
    if dataset.facts.wear_limit_mm is None:
        raise JtoolError(
            f"the wear limit of {dataset.name} is not known; "
            "give --wear-limit MM, or put wear_limit_mm in its dataset.toml"
        )
    return dataset.facts.wear_limit_mm


def _later(mm: np.ndarray, steps: int) -> np.ndarray:
    """The measurement `steps` after each, or NaN where there is none."""
    padded = np.concatenate([none := np.full(abs(steps), np.nan), mm, none])
    return padded[abs(steps) + steps :][: len(mm)]


def _complete(wear: Wear) -> Wear:
    """Fill the gaps of single edges, so that a mean or maximum is always over the same edges.

    An edge is linear between its own measurements, and beyond them wears as the others do.
    """
    mm = np.where(slips(wear), np.nan, wear.mm)
    known = ~np.isnan(mm)
    rows = known.any(axis=1)
    cuts, mm = wear.cuts[rows], mm[rows][:, known.any(axis=0)].astype(float)

    def fill(edge: np.ndarray, outside: float | None) -> np.ndarray:
        has = ~np.isnan(edge)
        return np.interp(cuts, cuts[has], edge[has], left=outside, right=outside)

    if np.isnan(mm).any():
        mm = np.column_stack([fill(edge, np.nan) for edge in mm.T])
        steps = np.ma.masked_invalid(np.diff(mm, axis=0)).mean(axis=1).filled(0)
        trend = np.concatenate([[0], np.cumsum(steps)])
        mm = np.column_stack([fill(edge - trend, None) + trend for edge in mm.T]).clip(0)
    return Wear(cuts, mm)

"""A tool's value as the no-sensor rule plus a running mean of the sensors' departures from it.

For remaining life, that smooths the total life which each cut implies. The functions take NumPy or
JAX arrays, so that calibrating and predicting run the same `update`.
"""

from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_LEVELS = np.linspace(0, 0.995, 200)  # the quantiles at which the errors are stored
_ASSUMED_ERROR = 0.25  # one standard deviation, as a share of the prediction's size


class Tracker(NamedTuple):
    decay: Any  # the share of its weight that an estimate keeps from one cut to the next
    errors: Any  # quantiles of the absolute error, as shares of the prediction's size
    level: Any  # a usual value, below half of which that size does not fall


class Running(NamedTuple):
    """What is remembered of a tool's earlier cuts. It is all zeros for a new tool."""

    total: Any
    weight: Any
    cut: Any


class Evidence(NamedTuple):
    """What one cut says."""

    cut: Any  # its number
    rule: Any  # the value by that number alone
    estimate: Any  # the value by its sensors
    sound: Any  # if not, it adds nothing to what is known


def init() -> Running:
    """The state of a tool before its first cut."""
    return Running(np.float32(0), np.float32(0), np.int32(0))


def update(decay: Any, state: Running, evidence: Evidence) -> tuple[Running, Any]:
    """The tool's state after a cut, and its value there."""
    xp: Any = jnp if isinstance(evidence.estimate, jax.Array) else np
    since = evidence.cut - state.cut
    kept = decay ** abs(since) * (since > 0)  # a number that does not rise starts a new tool
    departure = evidence.estimate - evidence.rule
    new = kept * state.total + departure, kept * state.weight + 1, evidence.cut
    state = Running(*(xp.where(evidence.sound, *pair) for pair in zip(new, state, strict=True)))
    return state, xp.maximum(evidence.rule + state.total / xp.maximum(state.weight, 1), 0)


def interval(tracker: Tracker, value: Any, coverage: float) -> tuple[Any, Any]:
    """The range around `value` that holds the truth with a chance of `coverage`."""
    margin = jnp.interp(coverage, _LEVELS, tracker.errors) * (value + tracker.level) / 2
    return jnp.maximum(value - margin, 0), value + margin


def assumed(decay: float, level: float) -> Tracker:
    """A tracker for when no tool could be held out: its errors are taken to be normal."""
    errors = [NormalDist(0, _ASSUMED_ERROR).inv_cdf((1 + share) / 2) for share in _LEVELS]
    return Tracker(np.float32(decay), np.array(errors, np.float32), np.float32(level))


def calibrate(
    tools: Iterable[tuple[Evidence, np.ndarray]], decays: Sequence[float], level: float
) -> tuple[Tracker, int]:
    """The tracker with the best of `decays`, and that decay's place among them.

    Each tool has arrays of evidence from estimators that never saw it, and its true values or NaN.
    """
    listed, choices = list(tools), np.array(decays)
    longest = max(len(true) for _, true in listed)

    def by_cut(*columns: np.ndarray, fill: float = 0) -> np.ndarray:
        """`[cut, tool, 1]`, so that all tools take their next cut at once."""
        padded = [np.pad(a, (0, longest - len(a)), constant_values=fill) for a in columns]
        return np.stack(padded, 1)[..., None]

    state, each = init(), []
    for cut in zip(*map(by_cut, *(evidence for evidence, _ in listed)), strict=True):
        state, value = update(choices, state, Evidence(*cut))
        each.append(value)
    true = by_cut(*(true for _, true in listed), fill=np.nan)
    values, truth = (a[np.isfinite(true[..., 0])] for a in (np.array(each), true))
    errors = np.abs(values - truth)
    best = int(errors.mean(0).argmin())
    quantiles = np.quantile((2 * errors / (values + level))[:, best], _LEVELS)
    return Tracker(np.float32(decays[best]), quantiles.astype(np.float32), np.float32(level)), best

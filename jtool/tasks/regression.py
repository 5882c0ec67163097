"""Remaining life and wear: fitting a model, and following a tool with it.

A prediction is the no-sensor rule plus a running mean of how far the sensors' estimates of this
tool have been from that rule. For remaining life, that smooths the implied total life.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.runs.folder import Params, Spec
from jtool.tasks import estimators, networks
from jtool.tasks.examples import Examples, retired_early, true_values
from jtool.tasks.job import Job, Trained
from jtool.tasks.scaling import fit_scaler, scale
from jtool.training.loop import after

_LEVELS = np.linspace(0, 0.995, 200)  # the quantiles at which the errors are stored
_MEMORIES = (0.03, 0.1, 0.3, 1.0, 3.0)
_TOOLS_TO_SELECT = 4  # with fewer, a choice between settings is mostly noise
_ASSUMED_ERROR = 0.25  # one standard deviation, as a share of the prediction's size


class Running(NamedTuple):
    """What a tool's earlier cuts left."""

    total: Any
    weight: Any
    cut: Any


def initial_state(spec: Spec) -> Running:
    return Running(np.float32(0), np.float32(0), np.int32(0))


def step(
    spec: Spec, params: Params, state: Running, cut: Any, sound: jax.Array
) -> tuple[Running, dict[str, jax.Array]]:
    """The prediction for `cut`. One that is not `sound` adds nothing to what is known."""
    settings, rule = spec.config.inference, estimators.by_rule(params, cut.number)
    departure = 0.0
    if spec.config.model.kind != "no-sensor":
        x = scale(params["scaler"], cut.features, spec.config.features.scaling)
        departure = estimators.estimate(spec, params, x[None])[0] - rule
    updated = _remember(state, cut.number, departure, params["decay"])
    state = jax.tree.map(partial(jnp.where, sound), updated, state)
    value = jnp.maximum(rule + state.total / jnp.maximum(state.weight, 1), 0)

    def margin(level: float) -> jax.Array:
        return jnp.interp(level, _LEVELS, params["errors"]) * _size(value, params["level"])

    low, high = jnp.maximum(value - margin(settings.coverage), 0), value + margin(settings.coverage)
    if spec.config.task == "wear":
        return state, {"wear_pred_mm": value, "wear_low_mm": low, "wear_high_mm": high}
    change_within = jnp.maximum(value - margin(1 - 2 * settings.risk), 0).astype(jnp.int32)
    return state, {
        "rul_pred": value,
        "rul_low": low,
        "rul_high": high,
        "change_within": change_within,
    }


def fit(
    job: Job, seeds: Sequence[int], watch: Callable[[list[Trained]], Any] | None = None
) -> list[Trained]:
    """A model per seed. `watch` sees the models after each epoch, before any calibration."""
    config, table = job.spec.config, job.table
    y = true_values(config, job.dataset, table)
    bounded = config.task == "rul" and config.train.lower_bounds
    at_least = retired_early(job.dataset, table) if bounded else np.full_like(y, np.nan)
    scaler = fit_scaler(
        table.values[np.isfinite(y) | np.isfinite(at_least)], config.features.scaling
    )
    x = scale(scaler, table.values, config.features.scaling)
    examples = Examples(x, table.tools, table.cuts, y, at_least)
    seen = examples.take(examples.labelled)
    tools = seen.by_tool()
    spans = [
        seen.cuts[rows[-1]] + (config.task == "rul") * seen.y[rows[-1]] for rows in tools.values()
    ]
    level = np.mean(spans) if config.task == "rul" else seen.y.mean()

    count = min(config.inference.folds, len(tools)) if len(tools) > 1 else 0
    count = 0 if count < 2 else count
    folds = [np.isin(table.tools, list(tools)[fold::count]) for fold in range(count)]
    selecting = config.inference.select and count and len(tools) >= _TOOLS_TO_SELECT
    memories = (config.inference.memory, *(_MEMORIES if selecting else ()))
    decays = [np.exp(-1 / (memory * np.mean(spans))) if memory else 0.0 for memory in memories]

    def model(whole: Trained, others: Sequence[Params]) -> Trained:
        best, errors = 0, _assumed_errors()
        if others:
            truth, predicted = _out_of_fold(job.spec, examples, folds, others, np.array(decays))
            best = int(np.abs(predicted - truth[:, None]).mean(0).argmin())
            scores = np.abs(predicted[:, best] - truth) / _size(predicted[:, best], level)
            errors = np.quantile(scores, _LEVELS) * _for_more_tools(len(tools), count)
        fitted = {"decay": decays[best], "errors": errors, "level": level}
        details = {"intervals": "held-out tools" if others else "assumed", "memory": memories[best]}
        if config.task == "rul":
            details["lives"] = dict(zip(tools, map(int, spans), strict=True))
        params = whole.params | jax.tree.map(np.float32, fitted) | {"scaler": scaler}
        return replace(whole, params=params, details=whole.details | details)

    watching = after(watch, lambda wholes: [model(Trained(job.spec, w), []) for w in wholes])
    return [model(*f) for f in estimators.fit_estimators(job, examples, folds, seeds, watching)]


def _remember(state: Running, cut: Any, departure: Any, decay: Any) -> Running:
    since = cut - state.cut  # a number that does not rise starts a new tool
    kept = decay ** abs(since) * (since > 0)
    return Running(kept * state.total + departure, kept * state.weight + 1, cut)


def _size(value: Any, level: Any) -> Any:
    """What errors are measured in: they grow with the prediction, but do not vanish with it."""
    return (value + level) / 2


def _assumed_errors() -> np.ndarray:
    return np.array([NormalDist(0, _ASSUMED_ERROR).inv_cdf((1 + level) / 2) for level in _LEVELS])


def _for_more_tools(tools: int, folds: int) -> float:
    """The final model's errors over the folds': learning from n tools leaves variance 1 + 1/n."""
    return float(np.sqrt((1 + 1 / tools) / (1 + 1 / (tools - tools / folds))))


def _out_of_fold(
    spec: Spec,
    examples: Examples,
    folds: Sequence[np.ndarray],
    fitted: Sequence[Params],
    decays: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels `[row]`, and predictions `[row, decay]` by estimators that never saw that tool."""
    truth, predicted = [], []
    for fold, params in zip(folds, fitted, strict=True):
        held = examples.take(fold)
        rule = estimators.by_rule(params, held.cuts)
        departure = np.zeros_like(rule)
        if spec.config.model.kind != "no-sensor":
            departure = (
                networks.in_blocks(partial(estimators.estimate, spec, params), held.x) - rule
            )
        for rows in held.by_tool().values():
            state = initial_state(spec)
            for row in rows:
                state = _remember(state, held.cuts[row], departure[row], decays)
                if held.labelled[row]:
                    truth.append(held.y[row])
                    predicted.append(np.maximum(rule[row] + state.total / state.weight, 0))
    return np.array(truth), np.array(predicted)

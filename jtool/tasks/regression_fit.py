"""Fitting a single estimator of a number, and its running mean on tools held out in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jtool.data.quality.references import References
from jtool.estimators.rule import apply_rule
from jtool.estimators.scaling import Scaler, fit_scaler, scale
from jtool.estimators.weighing import Estimator
from jtool.runs.arrays import Inline
from jtool.tasks import networks
from jtool.tasks.estimates import estimates, fit_estimators
from jtool.tasks.examples import Examples, Target
from jtool.tasks.job import Job, Trained, tool_groups
from jtool.tasks.protocol import Setting, Watch
from jtool.tracking.running_mean import Evidence, Tracker, assumed, calibrate

_MEMORIES = (0.03, 0.1, 0.3, 1.0, 3.0)
_TOOLS_TO_SELECT = 4  # with fewer, a choice between settings is mostly noise


class Regression(NamedTuple):
    scaler: Scaler
    typical: Any  # [sensor, feature]: the sizes by which corrupt cuts are told
    estimator: Inline[Estimator]
    tracker: Inline[Tracker]
    references: References | None = None
    minutes_per_cut: Any = None


def fit_regressions(
    job: Job, target: Target, seeds: Sequence[int], watch: Watch | None
) -> list[Trained]:
    """A model for each seed. `watch` sees the models after each epoch, before any calibration."""
    config, table = job.spec.config, job.table
    settings, scaling = config.inference, config.features.scaling
    scaler = fit_scaler(table.values[np.isfinite(np.fmax(target.y, target.at_least))], scaling)
    examples = Examples(scale(scaler, table.values, scaling), table.tools, table.cuts, *target[:2])
    tools = list(examples.take(examples.labelled).by_tool())
    folds = [np.isin(table.tools, group) for group in tool_groups(tools, settings.folds)]
    selecting = settings.select and len(tools) >= _TOOLS_TO_SELECT
    memories = (settings.memory, *(_MEMORIES if selecting else ()))
    decays = [np.exp(-1 / (memory * target.span)) if memory else 0.0 for memory in memories]

    def completed(whole: Trained, others: Sequence[Estimator] = ()) -> Trained:
        tracker, best = assumed(decays[0], target.level), 0
        if others:
            tracker, best = calibrate(_held_out(job, examples, folds, others), decays, target.level)
            # Learning from n tools leaves a variance of 1 + 1/n, and the folds had fewer tools.
            fewer = len(tools) * (1 - 1 / len(folds))
            shrinkage = np.sqrt((1 + 1 / len(tools)) / (1 + 1 / fewer))
            tracker = tracker._replace(errors=tracker.errors * np.float32(shrinkage))
        details: dict[str, Any] = {
            "intervals": "held-out tools" if others else "assumed",
            "memory": memories[best],
        }
        if config.model.kind == "network":
            share = config.model.classic_share(len(tools))
            details["weights"] = {"ridge": share, "network": 1 - share}
        model = Regression(scaler, job.typical, whole.model, tracker, job.references)
        return replace(whole, model=model, details=whole.details | details)

    watching = watch and (lambda wholes: watch([*map(completed, wholes)]))
    own = seeds[:1] if config.model.kind in ("no-sensor", "ridge") else seeds  # nothing is drawn
    fitted = fit_estimators(job, examples, target.slope, folds, own, watching)
    return [completed(whole, others) for whole, others in fitted] * (len(seeds) // len(own))


def _held_out(
    job: Job, examples: Examples, folds: Sequence[np.ndarray], estimators: Sequence[Estimator]
) -> Iterator[tuple[Evidence, np.ndarray]]:
    """Each tool's evidence from the estimator that never saw it, and its labels."""
    for fold, estimator in zip(folds, estimators, strict=True):
        held = examples.take(fold)
        by_sensors = partial(estimates, Setting(job.spec.config, job.spec.sensors), estimator)
        estimate = networks.in_blocks(by_sensors, held.x, held.cuts)
        columns = held.cuts, apply_rule(estimator.rule, held.cuts), estimate, held.cuts >= 0
        for rows in held.by_tool().values():
            yield Evidence(*(column[rows] for column in columns)), held.y[rows]

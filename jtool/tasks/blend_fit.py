"""Fitting a blend: its estimators, and their weights on training tools held out in turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from jtool.console import log
from jtool.tasks import experts, unlabeled, verdict
from jtool.tasks.blend import Blend
from jtool.tasks.blend_rows import Rows, training_rows
from jtool.tasks.blend_tracker import Calibration, calibrated
from jtool.tasks.estimates import fold_trees, with_networks
from jtool.tasks.examples import Target
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import Setting, Watch
from jtool.tasks.supervised import Context
from jtool.threads import in_background, side_by_side
from jtool.tracking.belief import weighed

_CLEARLY = 0.8  # of the error, which estimated labels must reach: some may be of unfinished tools


def fit_blends(
    setting: Setting, job: Job, target: Target, seeds: Sequence[int], watch: Watch | None
) -> list[Trained]:
    """A model for each seed. `watch` sees the models after each epoch, before any calibration."""
    config, rows = setting.config, _best_rows(setting, job, target)
    bases = in_background(_classical, setting, rows, seeds).result

    def completed(whole: Trained, folds: Sequence[experts.Experts] = ()) -> Trained:
        tracker, wander, held = calibrated(setting, rows, folds)
        model = Blend(rows.scaler, job.typical, whole.model, rows.ageing, tracker, rows.encoding)
        wandering = np.float32(wander) if config.task == "wear" else None
        model = model._replace(references=job.references, wander=wandering)
        rule, *rest = tracker.informed.weights.mean(0).tolist()
        weights = [rule, *np.reshape(rest, (2, -1)).sum(0).tolist()]
        details = {
            "intervals": "assumed" if held is None else "held-out tools",
            "weights": dict(zip(experts.names(config), weights, strict=True)),
            "estimated_labels": list(rows.target.estimated),
            "verdict": {} if held is None else verdict.inside_the_run(setting, rows, held),
        }
        return replace(whole, model=model, details=whole.details | details)

    if "network" not in config.model.blend:
        return [completed(Trained(job.spec, whole), folds) for whole, *folds in bases()]
    inputs = rows.inputs
    learned = replace(experts.learned_values(config, rows.examples), x=inputs.lately)
    targets = [np.where(own, np.fmax(learned.y, learned.at_least), np.nan) for own in rows.subsets]
    context = Context(experts.views(inputs), inputs.conditions, rows.examples.repeats)
    watching = watch and (lambda wholes: watch([*map(completed, wholes)]))
    fitted = with_networks(job, learned, targets, bases, seeds, watching, context)
    return [completed(whole, folds) for whole, folds in fitted]


def _classical(
    setting: Setting, rows: Rows, seeds: Sequence[int]
) -> list[Sequence[experts.Experts]]:
    """The estimators `[seed, subset]`, without their networks."""
    trees = setting.config.model.trees
    counts = [trees, *[fold_trees(trees)] * len(rows.folds)]
    fit = partial(experts.fit_experts, setting.config, rows.examples, rows.inputs)
    by_subset = side_by_side(fit, rows.subsets, [seeds] * len(counts), counts)
    return list(zip(*by_subset, strict=True))


def _best_rows(setting: Setting, job: Job, target: Target) -> Rows:
    """With estimated labels for the unlabeled tools, if those help on the labelled ones."""
    rows = training_rows(setting, job, target)
    if not setting.config.train.unlabeled or not rows.folds:
        return rows
    if (wider := unlabeled.with_estimated_labels(job, target)) is None:
        return rows
    more = training_rows(setting, job, wider)
    linear = replace(setting, config=setting.config.changed("model", blend=()))
    before, after = (
        _error(calibrated(linear, own, _classical(linear, own, [0])[0][1:])) for own in (rows, more)
    )
    helps = after < _CLEARLY * before
    verdict = "are learned from" if helps else "are left out, since they did not help"
    log.info("%d unlabeled tools %s", len(wider.estimated), verdict)
    return more if helps else rows


def _error(found: Calibration) -> float:
    """The mean over the held-out tools of their RMSE."""
    held = found.held
    assert held is not None
    value = weighed(found.tracker.informed.weights, held.stage, held.values).clip(0)
    return np.sqrt(np.bincount(held.tool, held.share * (value - held.true) ** 2)).sum() / held.tools

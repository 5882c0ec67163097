"""All that a run says about its model: scores, baselines, decisions and health indicators."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import polars as pl

from jtool.estimators.scaling import scale
from jtool.tasks import decisions, pretraining, verdict
from jtool.tasks.catalogue import task_of
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.experiment import Experiment
from jtool.tasks.inference import predict_table, score
from jtool.tasks.job import Trained
from jtool.tasks.life import Life
from jtool.tasks.regression import RegressionTask

BASELINES = ("no-sensor", "ridge", "trees")


class Evaluation(NamedTuple):
    metrics: dict[str, Any]  # metrics.json
    predictions: pl.DataFrame  # predictions.csv
    baselines: dict[str, pl.DataFrame]
    curves: dict[str, np.ndarray]
    indicators: dict[str, tuple[np.ndarray, np.ndarray]]  # by tool: cuts, and the indicator


class Trial(NamedTuple):
    """A model that was trained on one split, and what it and the baselines predict there."""

    experiment: Experiment
    model: Trained
    predictions: pl.DataFrame
    baselines: dict[str, pl.DataFrame]


def trial(experiment: Experiment, seed: int) -> Trial:
    def baselines() -> dict[str, pl.DataFrame]:
        return {
            kind: experiment.predict(experiment.baseline(kind, seed), scanned=True)
            for kind in BASELINES
        }

    job = experiment.job
    # The baselines use the core that compiling the network leaves idle.
    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(baselines)
        (model,) = experiment.fit([seed], learning_curve=job.spec.config.train.learning_curve)
        return Trial(experiment, model, experiment.predict(model), others.result())


def evaluate(experiment: Experiment, model: Trained, trials: Sequence[Trial]) -> Evaluation:
    """What to say about a model. The scores are those of `trials`, on their held-out tools."""
    config, task = model.spec.config, task_of(model.spec)
    dataset, job = experiment.dataset, experiment.job

    def joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
        if not frames:
            return pl.DataFrame(schema=["tool", "cut", *task.columns, "flag"])
        return pl.concat(frames).sort(pl.col("tool").cast(pl.Enum(dataset.tools)), "cut")

    predictions = joined([one.predictions for one in trials])
    baselines = {kind: joined([one.baselines[kind] for one in trials]) for kind in BASELINES}
    tools = predictions.group_by("tool", maintain_order=True)
    found = {
        "task": config.task,
        "model": config.model.kind,
        "data": dataset.name,
        "simulated": dataset.simulated,
        "split": {part: list(tools) for part, tools in experiment.split._asdict().items()},
        "folds": [] if experiment.split.test else [list(t.experiment.split.test) for t in trials],
        "training_cuts": experiment.training_cuts,
        **score(task, predictions),
        "tools": {tool: score(task, rows) for (tool,), rows in tools},
        "baselines": {kind: score(task, rows) for kind, rows in baselines.items()},
        **model.details,
    }
    if isinstance(task, Life):
        lives = {
            tool: list(one.model.details["lives"].values())
            for one in trials
            for tool in one.experiment.split.test
        }
        found["tool_changes"] = decisions.tool_changes(predictions, lives, config.inference.risk)
    # A final model's folds have been trained in full, so its inner ones would add nothing.
    records = model.details.get("verdict", {}) if experiment.split.test else {}
    changes = found.get("tool_changes", {}).get("tools", {})
    for one in trials:
        records = records | _records(one, changes)
    found["verdict"] = verdict.judged({t: records[t] for t in dataset.tools if t in records})
    if isinstance(task, RegressionTask):
        probed = experiment.held_out if experiment.split.test else job.table
        arrays = jax.device_put(model.model)
        found["sensor_influence"] = decisions.sensor_influence(
            task, arrays, dataset, probed, job.table
        )
    indicators = health_indicators(experiment, model)
    if indicators:
        found["pretraining"]["indicator"] = {t: described(*pair) for t, pair in indicators.items()}
    return Evaluation(found, predictions, baselines, model.curves, indicators)


def _records(trial: Trial, changes: dict[str, Any]) -> verdict.Records:
    """The verdict's entries for a trial's held-out tools. For states, an error is a share."""
    task, frames = task_of(trial.model.spec), {"model": trial.predictions}
    frames["counting"] = trial.baselines["no-sensor"]
    if task.conditions:  # without any usable sensor, a blend gives its rule
        table = trial.experiment.held_out
        blank = replace(table, values=np.full_like(table.values, np.nan))
        frames["conditions"] = predict_table(
            task, trial.model.model, trial.experiment.dataset, blank
        )
    records: verdict.Records = {}
    for kind, frame in frames.items():
        for (tool,), rows in frame.drop_nulls(task.columns[0]).group_by("tool"):
            scores = task.score(rows)
            error = scores["rmse"] if "rmse" in scores else 1 - scores["accuracy"]
            records.setdefault(tool, {})[kind] = error
    return {t: own | ({"change": changes[t]} if t in changes else {}) for t, own in records.items()}


def health_indicators(
    experiment: Experiment, model: Trained
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if model.pretrained is None:
        return {}
    table = experiment.sound
    x = scale(model.model.scaler, table.values, model.spec.config.features.scaling)
    values = pretraining.health_indicator(model.spec, model.pretrained, x)
    return {tool: (table.cuts[r], values[r]) for tool, r in rows_by_tool(table.tools).items()}


def described(cuts: np.ndarray, indicator: np.ndarray) -> dict[str, float]:
    """A collapsed indicator has a low loss too; these two figures tell it from a good one."""
    ranks = pl.DataFrame({"cut": cuts, "indicator": indicator})
    correlation = ranks.select(pl.corr("cut", "indicator", method="spearman").fill_nan(0)).item()
    return {"spread": float(indicator.std()), "rank_correlation": float(correlation or 0)}

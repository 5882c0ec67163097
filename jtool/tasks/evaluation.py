"""All that a run says about its model: scores, baselines, decisions and health indicators."""

from typing import Any, NamedTuple

import jax
import numpy as np
import polars as pl

from jtool.estimators.scaling import scale
from jtool.tasks import decisions, pretraining
from jtool.tasks.catalogue import task_of
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.experiment import Experiment
from jtool.tasks.inference import score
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


def baseline_predictions(experiment: Experiment, seed: int) -> dict[str, pl.DataFrame]:
    return {kind: experiment.predict(experiment.baseline(kind, seed)) for kind in BASELINES}


def evaluate(
    experiment: Experiment, model: Trained, baselines: dict[str, pl.DataFrame]
) -> Evaluation:
    config, dataset, job = model.spec.config, experiment.dataset, experiment.job
    task, predictions = task_of(model.spec), experiment.predict(model)
    tools = predictions.group_by("tool", maintain_order=True)
    found = {
        "task": config.task,
        "model": config.model.kind,
        "data": dataset.name,
        "simulated": dataset.simulated,
        "split": {part: list(tools) for part, tools in experiment.split._asdict().items()},
        "training_cuts": experiment.training_cuts,
        **score(task, predictions),
        "tools": {tool: score(task, rows) for (tool,), rows in tools},
        "baselines": {kind: score(task, rows) for kind, rows in baselines.items()},
        **model.details,
    }
    if isinstance(task, Life):
        lives = list(model.details["lives"].values())
        found["tool_changes"] = decisions.tool_changes(predictions, lives, config.inference.risk)
    if isinstance(task, RegressionTask):
        found["sensor_influence"] = decisions.sensor_influence(
            task, jax.device_put(model.model), experiment.held_out, job.table
        )
    indicators = health_indicators(experiment, model)
    if indicators:
        found["pretraining"]["indicator"] = {t: described(*pair) for t, pair in indicators.items()}
    return Evaluation(found, predictions, baselines, model.curves, indicators)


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

"""What a model's predictions would have meant in the shop, and which sensors they rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from jtool.data.dataset import Dataset, FeatureTable
from jtool.tasks.inference import predict_table
from jtool.tasks.protocol import Task
from jtool.threads import side_by_side

_PROBED_CUTS, _MEDIAN_CUTS = 48, 4096


def tool_changes(
    predictions: pl.DataFrame, lives: Mapping[str, list[int]], risk: float
) -> dict[str, Any]:
    """Changing each tool when the model says so, against changing all at one fixed interval.

    `lives` has, for each tool, those of the tools that its model learned from. The fixed interval
    is the longest that at most the share `risk` of them fall short of.
    """
    tools = {}
    for (tool,), rows in predictions.group_by("tool", maintain_order=True):
        if len(ends := (rows["cut"] + rows["rul_true"]).drop_nulls()):
            cuts, within = rows["cut"].to_numpy(), rows["change_within"].to_numpy()
            tools[str(tool)] = change(cuts, within, int(ends[0]), lives[str(tool)], risk)
    return {"risk": risk, "tools": tools, **outcomes([*tools.values()])} if tools else {}


def change(
    cuts: np.ndarray, within: np.ndarray, life: int, lives: Sequence[int], risk: float
) -> dict[str, int]:
    """One tool's life, and the cuts after which the advice and the fixed interval change it."""
    # The advice at a cut stands until the next recorded cut gives new advice.
    changed = (cuts + within)[np.argmax(cuts + within < np.append(cuts[1:], np.inf))]
    interval = np.quantile(lives, risk, method="inverted_cdf")
    return {"life": life, "model": int(changed), "fixed": int(interval)}


def outcomes(changes: Sequence[Mapping[str, int]]) -> dict[str, dict[str, float]]:
    """What the tools' `changes` add up to, by the model and at the fixed interval."""

    def outcome(policy: str) -> dict[str, float]:
        life, changed = (np.array([own[key] for own in changes]) for key in ("life", policy))
        return {
            "life_used": float(np.minimum(changed, life).sum() / max(life.sum(), 1)),
            "overruns": int(np.sum(changed > life)),
            "cuts_overrun": int(np.maximum(changed - life, 0).sum()),
        }

    return {policy: outcome(policy) for policy in ("model", "fixed")}


def sensor_influence(
    task: Task, model: Any, dataset: Dataset, table: FeatureTable, training: FeatureTable
) -> dict[str, float]:
    """The RMS change of the predictions when a sensor is held at its median in `training`."""
    column = task.columns[1]
    probed = table.take(np.arange(0, len(table.cuts), -(-len(table.cuts) // _PROBED_CUTS)))
    some = training.values[:: -(-len(training.cuts) // _MEDIAN_CUTS)]
    median = np.ma.median(np.ma.masked_invalid(some), axis=0).filled(np.nan)

    def predicted(sensor: int | None) -> np.ndarray:
        values = probed.values.copy()
        if sensor is not None:
            values[:, sensor] = median[sensor]
        frame = predict_table(task, model, dataset, replace(probed, values=values))
        return frame[column].to_numpy()

    usual, *held = side_by_side(predicted, [None, *range(len(task.sensors))])
    changes = np.sqrt(np.mean((np.array(held) - usual) ** 2, axis=1))
    return dict(zip(task.sensors, changes.tolist(), strict=True))

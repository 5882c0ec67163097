"""What a model's predictions would have meant in the shop, and which sensors they rest on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from jtool.data.dataset import FeatureTable
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.inference import follow
from jtool.tasks.protocol import CutInput, Task

_PROBED_CUTS = 48


def tool_changes(
    predictions: pl.DataFrame, lives: Mapping[str, list[int]], risk: float
) -> dict[str, Any]:
    """Changing each tool when the model says so, against changing all at one fixed interval.

    `lives` has, for each tool, those of the tools that its model learned from. The fixed interval
    is the longest that at most the share `risk` of them fall short of.
    """
    tools = {}
    for (tool,), rows in predictions.group_by("tool", maintain_order=True):
        ends = (rows["cut"] + rows["rul_true"]).drop_nulls()
        if ends.is_empty():
            continue
        cuts, latest = rows["cut"].to_numpy(), (rows["cut"] + rows["change_within"]).to_numpy()
        # The advice at a cut stands until the next recorded cut gives new advice.
        changed = latest[np.argmax(latest < np.append(cuts[1:], np.inf))]
        interval = int(np.quantile(lives[str(tool)], risk, method="inverted_cdf"))
        tools[str(tool)] = {"life": int(ends[0]), "model": int(changed), "fixed": interval}

    def outcome(policy: str) -> dict[str, float]:
        life, changed = (np.array([t[key] for t in tools.values()]) for key in ("life", policy))
        return {
            "life_used": float(np.minimum(changed, life).sum() / life.sum()),
            "overruns": int(np.sum(changed > life)),
            "cuts_overrun": int(np.maximum(changed - life, 0).sum()),
        }

    if not tools:
        return {}
    return {"risk": risk, "tools": tools, "model": outcome("model"), "fixed": outcome("fixed")}


def sensor_influence(
    task: Task, model: Any, table: FeatureTable, training: FeatureTable
) -> dict[str, float]:
    """The RMS change of the predictions when a sensor is held at its median in `training`."""
    column = task.columns[1]
    probed = table.take(np.arange(0, len(table.cuts), -(-len(table.cuts) // _PROBED_CUTS)))
    median = np.ma.median(np.ma.masked_invalid(training.values), axis=0).filled(np.nan)

    def predicted(values: np.ndarray) -> np.ndarray:
        cuts = probed.cuts.astype(np.int32)
        tools = [map(CutInput, cuts[r], values[r]) for r in rows_by_tool(probed.tools).values()]
        return np.concatenate([follow(task, model, tool)[column] for tool in tools])

    usual, influence = predicted(probed.values), {}
    for number, sensor in enumerate(task.sensors):
        held = probed.values.copy()
        held[:, number] = median[number]
        influence[sensor] = float(np.sqrt(np.mean((predicted(held) - usual) ** 2)))
    return influence

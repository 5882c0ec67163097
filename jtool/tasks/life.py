"""The task `rul`: how many cuts a tool has left, and when to change it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from jtool.data import labels
from jtool.data.dataset import Dataset, Facts, FeatureTable
from jtool.tasks.examples import per_tool
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import CutInput, Prediction, Watch
from jtool.tasks.regression import STATE_ONLY, RegressionTask
from jtool.tasks.regression_fit import Regression, Target, fit_regressions
from jtool.tracking.running_mean import Running, interval


class Life(RegressionTask):
    columns = ("rul_true", "rul_pred", "rul_low", "rul_high", "change_within")
    unused = rf"{STATE_ONLY}|wear\."

    def depends_on_limit(self, facts: Facts) -> bool:
        return True

    def labels(self, dataset: Dataset, table: FeatureTable) -> np.ndarray:
        limit = labels.require_wear_limit(dataset)

        def remaining(tool: str, cuts: np.ndarray) -> Any:
            life = labels.tool_life(dataset.wear[tool], limit)
            return np.nan if life is None else labels.remaining_life(life, cuts)

        return per_tool(remaining, dataset, table)

    def fit(self, job: Job, seeds: Sequence[int], watch: Watch | None) -> list[Trained]:
        dataset, table = job.dataset, job.table
        limit, y = labels.require_wear_limit(dataset), self.labels(dataset, table)

        def at_least(tool: str, cuts: np.ndarray) -> Any:
            """A tool that was retired early had at least the cuts to its last measurement left."""
            wear = dataset.wear[tool]
            if not self.config.train.lower_bounds or labels.reaches_limit(wear, limit):
                return np.nan
            return labels.remaining_life(int(wear.cuts[-1]), cuts)

        known = np.isfinite(y)
        lives = dict(
            zip(table.tools[known].tolist(), map(int, (table.cuts + y)[known]), strict=True)
        )
        life = float(np.mean([*lives.values()]))
        target = Target(y, per_tool(at_least, dataset, table), slope=-1.0, level=life, span=life)
        models = fit_regressions(job, target, seeds, watch)
        for model in models:
            model.details["lives"] = lives
        return models

    def update(
        self, model: Regression, state: Running, cut: CutInput, sound: Any
    ) -> tuple[Running, Prediction]:
        state, prediction = super().update(model, state, cut, sound)
        coverage = 1 - 2 * self.config.inference.risk
        safe, _ = interval(model.tracker, prediction["rul_pred"], coverage)
        return state, prediction | {"change_within": safe.astype(np.int32)}

    def readable(self, predictions: pl.DataFrame) -> pl.DataFrame:
        return predictions.cast({"rul_true": pl.Int64})

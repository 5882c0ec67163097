"""What the tasks that predict a number share: fitting a model, and following a tool with it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl

from jtool.data.dataset import Dataset
from jtool.data.quality.numbering import require_counts
from jtool.errors import JtoolError
from jtool.estimators.rule import apply_rule
from jtool.estimators.scaling import scale
from jtool.tasks import blend, metrics, networks
from jtool.tasks.blend import Blend
from jtool.tasks.blend_fit import fit_blends
from jtool.tasks.estimates import estimates
from jtool.tasks.examples import Target
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import CutInput, Prediction, Quality, Scores, Setting, Watch
from jtool.tasks.regression_fit import Regression, fit_regressions
from jtool.tracking import running_mean
from jtool.tracking.distribution import Distribution, quantile

STATE_ONLY = r"state\.|graph\.(?!edges)|model\.(temporal|terms)"


class Tracked(NamedTuple):
    """What is remembered of a tool's earlier cuts. It is all zeros for a new tool."""

    cut: Any  # the last one's number
    own: blend.Followed | running_mean.Running  # the model's
    spent: Any = np.float32(0)  # of the risk, by the advice so far
    worn: Any = np.False_  # whether the tool was measured at its limit


class RegressionTask(Setting):
    main_score: ClassVar[str] = "rmse"
    columns: ClassVar[tuple[str, ...]]  # true, predicted, low, high, and any others
    needs_windows: ClassVar[bool] = False

    @property
    def model_type(self) -> Any:
        return Blend if self.config.model.kind == "blend" else Regression

    def check_settings(self) -> None:
        model = self.config.model
        if "window" in (model.width, model.hidden):
            raise JtoolError('model.width and model.hidden can be "window" only in the state task')
        if model.kind == "svm":
            raise JtoolError('model.kind can be "svm" only in the state task')

    def check_network(self) -> None:
        networks.check_encoder(self.config, self.sensors, len(self.features))

    def check_data(self, dataset: Dataset) -> None:
        require_counts(dataset)

    def initial_state(self) -> Tracked:
        own = blend.init(self) if self.model_type is Blend else running_mean.init()
        return Tracked(np.int32(0), own)

    def score(self, known: pl.DataFrame) -> Scores:
        return metrics.tool_scores(known, self.columns, life=self.config.task == "rul")

    def _fit(
        self, job: Job, target: Target, seeds: Sequence[int], watch: Watch | None
    ) -> list[Trained]:
        fit = partial(fit_blends, self) if self.model_type is Blend else fit_regressions
        return fit(job, target, seeds, watch)

    def _follow(
        self, model: Blend | Regression, state: Any, cut: CutInput, quality: Quality
    ) -> tuple[Tracked, Prediction, Distribution | None]:
        """The state, the value with its interval, and their distribution if the model has one."""
        is_new = cut.number <= state.cut  # a number that does not rise starts a new tool
        state = jax.tree.map(partial(jnp.where, is_new), self.initial_state(), state)
        coverage, distribution = self.config.inference.coverage, None
        own: Any
        if isinstance(model, Blend):
            since = cut.number - state.cut
            own, distribution = blend.update(self, model, state.own, cut, quality, since)
            shares = np.array([0.5, (1 - coverage) / 2, (1 + coverage) / 2], np.float32)
            values = quantile(distribution, shares).clip(0)
        else:
            x = scale(model.scaler, cut.features, self.config.features.scaling)[None]
            estimate = estimates(self, model.estimator, x, cut.number[None])
            rule = apply_rule(model.estimator.rule, cut.number)
            evidence = running_mean.Evidence(cut.number, rule, estimate[0], quality.sound)
            own, value = running_mean.update(model.tracker.decay, state.own, evidence)
            values = value, *running_mean.interval(model.tracker, value, coverage)
        prediction = dict(zip(self.columns[1:], values, strict=False))
        return state._replace(cut=cut.number, own=own), prediction, distribution

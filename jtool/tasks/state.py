"""The task `state`: slight, medium or severe wear. No model here sees a cut's number."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl

from jtool import _cpu
from jtool.data.dataset import Dataset, Facts, FeatureTable
from jtool.data.labels import STATES, state_labels
from jtool.errors import JtoolError
from jtool.estimators.ridge import apply_ridge
from jtool.estimators.scaling import scale
from jtool.estimators.svm import apply_svm
from jtool.estimators.trees import apply_trees
from jtool.tasks import classifier, metrics, networks
from jtool.tasks.examples import per_tool
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import CutInput, Prediction, Quality, Scores, Setting, Watch
from jtool.tasks.state_fit import Classification, fit_classifications, summary


class Recent(NamedTuple):
    """What is remembered of a tool's earlier cuts."""

    started: Any
    features: Any  # [step, sensor, feature], scaled
    probabilities: Any  # [class]


class State(Setting):
    model_type: ClassVar[Any] = Classification
    main_score: ClassVar[str] = "accuracy"
    unused: ClassVar[str] = (
        r"pretrain\.|inference\.|model\.(pool|ratio|l2_normalize|blend)|wear\."
        r"|train\.(lower_bounds|unlabeled|masking)"
    )

    @property
    def columns(self) -> tuple[str, ...]:
        return "state_true", "state_pred", *(f"p_{name}" for name in self.config.state.classes)

    @property
    def needs_windows(self) -> bool:
        return self.config.state.input == "windows"

    @property
    def _numbers(self) -> list[int]:
        """Each class's place in `STATES`."""
        return [STATES.index(name) for name in self.config.state.classes]

    def check_settings(self) -> None:
        if self.config.pretrain.criterion != "none":
            raise JtoolError(
                'the state task has no pre-training: pretrain.criterion must be "none"'
            )
        if self.config.model.kind == "blend":
            raise JtoolError('model.kind can be "blend" only for remaining life and wear')
        if self.config.graph.edges != "complete":
            raise JtoolError("the state task builds its own graphs: leave graph.edges out")

    def check_network(self) -> None:
        if self.config.model.kind == "network":
            networks.classifier(self.config.changed("model", width=2, hidden=2))

    def check_data(self, dataset: Dataset) -> None:
        """Any numbering of the cuts will do."""

    def depends_on_limit(self, facts: Facts) -> bool:
        return not (facts.state_last_cuts or facts.state_wear_limits_mm)

    def labels(self, dataset: Dataset, table: FeatureTable) -> np.ndarray:
        states = per_tool(partial(state_labels, dataset), dataset, table)
        return np.where(np.isin(states, self._numbers), states, np.nan)

    def fit(self, job: Job, seeds: Sequence[int], watch: Watch | None) -> list[Trained]:
        truth = self.labels(job.dataset, job.table)
        classes = np.select([truth == n for n in self._numbers], range(len(self._numbers)), -1)
        return fit_classifications(job, classes, seeds, watch)

    def initial_state(self) -> Recent:
        shape = (self.config.state.steps, len(self.sensors), len(self.features))
        return Recent(np.False_, np.zeros(shape, "f"), np.zeros(len(self._numbers), "f"))

    def update(
        self, model: Classification, state: Recent, cut: CutInput, quality: Quality
    ) -> tuple[Recent, Prediction]:
        x = scale(model.scaler, cut.features, self.config.features.scaling)[None]
        recent = jnp.where(state.started, jnp.concatenate([state.features[1:], x]), x)
        updated = Recent(True, recent, self._probabilities(model, recent[None], cut))
        state = jax.tree.map(partial(jnp.where, quality.sound), updated, state)
        chances = jnp.where(state.started, state.probabilities, model.prior)
        likeliest = jnp.array(self._numbers)[chances.argmax()]
        return state, dict(zip(self.columns[1:], (likeliest, *chances), strict=True))

    def readable(self, predictions: pl.DataFrame) -> pl.DataFrame:
        numbers = pl.col(self.columns[:2]).cast(pl.Int64)
        return predictions.with_columns(numbers.replace_strict(dict(enumerate(STATES))))

    def score(self, known: pl.DataFrame) -> Scores:
        true, predicted = (known[name].to_numpy() for name in self.columns[:2])
        return metrics.state_scores(true, predicted, self.config.state.classes)

    def _probabilities(self, model: Classification, recent: jax.Array, cut: CutInput) -> jax.Array:
        """`[class]`, from the last cuts' scaled features `[1, step, sensor, feature]`."""
        if model.ridge is not None:
            scores = jax.nn.relu(apply_ridge(model.ridge, summary(recent))[0])
            return scores / scores.sum()
        if model.svm is not None:
            return jax.nn.softmax(apply_svm(model.svm, recent[:, -1])[0])
        chances = model.prior
        if model.network is not None:
            of = partial(classifier.probabilities, self.config, model.network)

            def add(i: jax.Array, total: jax.Array) -> jax.Array:
                return total + jnp.where(i < cut.filled, of(cut.samples[i][None])[0], 0)

            if self.needs_windows:
                # A CPU skips the padding. A GPU would wait for the host in each round of that loop.
                count = _cpu.choose(
                    partial(jnp.int32, cut.filled), partial(jnp.int32, cut.samples.shape[0])
                )
                chances = jax.lax.fori_loop(0, count, add, 0 * chances) / cut.filled
            else:
                chances = of(recent)[0]
        if model.trees is None:
            return chances
        by_trees = apply_trees(model.trees, summary(recent))[0]
        return model.share * by_trees + (1 - model.share) * chances

"""What every task can do. Nothing outside `tasks` and `report` needs to know which one it has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl

from jtool.config.schema import Config
from jtool.data.dataset import Dataset, Facts, FeatureTable
from jtool.nn.convolution import NARROW
from jtool.programs import Effort
from jtool.runs.folder import Condition
from jtool.tasks.job import Job, Trained

Prediction = dict[str, Any]  # by column of `predictions.csv`; texts are indices
Scores = dict[str, Any]
Watch = Callable[[list[Trained]], Sequence[float]]  # scores each seed's model after an epoch


class CutInput(NamedTuple):
    """What a task needs of one cut."""

    number: Any
    features: Any  # [sensor, feature]
    samples: Any = None  # [sample, step, sensor, value], only for a model of raw windows
    filled: Any = None  # how many of the samples are not padding
    conditions: Any = None  # [condition], as `known.as_number` gives them
    measured: Any = None  # wear in mm, or NaN
    minutes: Any = None  # of cutting so far, or NaN


class Quality(NamedTuple):
    """How far a cut's features can be used."""

    sound: Any  # if not, they are unused
    unfamiliar: Any
    masked: Any  # [sensor]


@dataclass(frozen=True)
class Setting:
    """What a task is made of."""

    config: Config
    sensors: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()
    wear_limit: float | None = None

    further: ClassVar[tuple[str, ...]] = ()  # columns that some models give, after the flag

    @property
    def texts(self) -> tuple[int, ...]:
        """How many texts each condition has. A number has none."""
        return tuple(len(condition.texts) for condition in self.conditions)

    @property
    def identity(self) -> str | None:
        return identity(self.config, self)

    @property
    def effort(self) -> Effort:
        """What compiling a prediction may take. A small model's cuts take less than their calls."""
        if self.config.state.input == "windows":
            return "full"
        model = self.config.model
        return "some" if model.has_network and int(model.width) > NARROW else "least"


def identity(config: Config, recipe: object) -> str | None:
    """The name under which the programs of a dataclass are kept; none with a user's own encoder."""
    return None if ":" in config.model.encoder else repr(recipe)


class Task(Protocol):
    """Remaining life, wear or wear state, under given settings. Equal tasks share programs."""

    main_score: ClassVar[str]
    further: ClassVar[tuple[str, ...]]

    @property
    def model_type(self) -> Any:
        """The named tuple that `fit` gives, with `scaler`, `typical` and `references`."""

    @property
    def unused(self) -> str:
        """A pattern of the config keys that it does not read."""

    @property
    def config(self) -> Config: ...

    @property
    def sensors(self) -> tuple[str, ...]: ...

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def conditions(self) -> tuple[Condition, ...]: ...

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of `predictions.csv` between the cut and the flag. The true value is first."""

    @property
    def needs_windows(self) -> bool:
        """Whether the model reads raw signals besides features."""

    def check_settings(self) -> None:
        """Refuse settings that only another task can have."""

    def check_network(self) -> None:
        """Raise any error in the network's edges or parts, before training starts."""

    def check_data(self, dataset: Dataset) -> None:
        """Refuse a data set that the task cannot be defined on."""

    def depends_on_limit(self, facts: Facts) -> bool:
        """Whether the labels of data with these facts depend on its wear limit."""

    def labels(self, dataset: Dataset, table: FeatureTable) -> np.ndarray:
        """Each row's true value as a number, or NaN where it has none."""

    def fit(self, job: Job, seeds: Sequence[int], watch: Watch | None) -> list[Trained]:
        """A model for each seed."""

    def initial_state(self) -> Any:
        """The state of a tool before its first cut, which is all zeros."""

    def update(
        self, model: Any, state: Any, cut: CutInput, quality: Quality
    ) -> tuple[Any, Prediction]:
        """The tool's state after `cut`, and the prediction."""

    def readable(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """A frame of numbers in `columns`, with the types and texts of `predictions.csv`."""

    def score(self, known: pl.DataFrame) -> Scores:
        """The scores of predictions that all have a true value."""

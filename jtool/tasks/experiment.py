"""One split of a data set: what is trained on it, and how that does on its held-out tools."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from jtool.config.schema import Config
from jtool.console import log
from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.extraction import FRAME, extract_table
from jtool.data.labels import require_wear_limit
from jtool.data.quality.screening import corrupt_sensors
from jtool.errors import JtoolError, unknown
from jtool.provenance import jtool_code
from jtool.runs.folder import Spec, digest
from jtool.tasks import networks
from jtool.tasks.catalogue import task_of
from jtool.tasks.inference import predict_table, score
from jtool.tasks.job import Job, Split, Trained, make_job, require_tools, split_tools
from jtool.tasks.protocol import Task

_FOLDS = 5


class Learned(NamedTuple):
    """Tools that a model has learned from, and that can never be held out from it."""

    names: list[str]
    landmarks: np.ndarray  # a few rows of each, which tell it under another name


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    table: FeatureTable
    split: Split
    job: Job
    inherited: Learned | None = None  # by the encoder that training starts from

    @property
    def task(self) -> Task:
        return task_of(self.job.spec)

    @property
    def sound(self) -> FeatureTable:
        return self.table.take(~corrupt_sensors(self.table.values, self.job.typical).any(1))

    @property
    def training_cuts(self) -> dict[str, int]:
        """How many labelled cuts each training tool has."""
        job = self.job
        labelled = np.isfinite(self.task.labels(job.dataset, job.table))
        return dict(Counter(job.table.tools[labelled].tolist()))

    @property
    def held_out(self) -> FeatureTable:
        return self.table.take(np.isin(self.table.tools, self.split.test))

    def identity(self, *names: object) -> str:
        """Changes with `names`, and with anything that the results depend on."""
        table, dataset = self.table, self.dataset
        words = repr((self.job.spec, names, table.tools.tolist(), self.split))
        wear = [tuple(measured) for measured in dataset.wear.values()]
        code = json.dumps([jtool_code(), networks.own_code(self.job.spec.config)], sort_keys=True)
        return digest(
            [words, code, list(dataset.wear), wear, table.cuts, table.values, self.job.start]
        )

    def folds(self) -> list["Experiment"]:
        """The same with groups of the training tools held out in turn; none for a single tool."""
        tools, spec = self.split.train, self.job.spec
        count = min(_FOLDS, len(tools))
        splits = [
            split_tools(self.dataset, tools, tools[i::count]) for i in range(count) if count > 1
        ]
        jobs = (make_job(spec, self.dataset, self.table, split.test) for split in splits)
        pairs = zip(splits, jobs, strict=True)
        return [replace(self, split=s, job=replace(job, start=self.job.start)) for s, job in pairs]

    def with_config(self, config: Config) -> "Experiment":
        """The same split and features under other settings."""
        return replace(self, job=replace(self.job, spec=replace(self.job.spec, config=config)))

    def fit(self, seeds: Sequence[int], *, learning_curve: bool = False) -> list[Trained]:
        """A model per seed. A learning curve scores each epoch, and changes no model."""
        task = self.task

        def watch(models: list[Trained]) -> list[float]:
            scores = [score(task, self.predict(model, scanned=True)) for model in models]
            return [found.get(task.main_score, np.nan) for found in scores]

        return task.fit(self.job, seeds, watch if learning_curve else None)

    def predict(self, model: Trained, *, scanned: bool = False) -> pl.DataFrame:
        task = task_of(model.spec)
        return predict_table(task, model.model, self.dataset, self.held_out, scanned=scanned)

    def baseline(self, kind: str, seed: int) -> Trained:
        """Another kind of model, with everything else the same."""
        return self.with_config(self.job.spec.config.changed("model", kind=kind)).fit([seed])[0]


def require_labels(config: Config, dataset: Dataset) -> None:
    """Fail for want of labels before any time is spent on features."""
    if not dataset.wear:
        raise JtoolError(
            f"{dataset.name} has no wear labels; put them in wear.csv (tool,cut,wear_mm) "
            "or in a <tool>_wear.csv for each tool, or name their `wear_files` in dataset.toml"
        )
    if task_of(config).depends_on_limit(dataset.facts):
        require_wear_limit(dataset)
    task_of(config).check_data(dataset)


def labelled_tools(config: Config, dataset: Dataset, table: FeatureTable) -> list[str]:
    """The tools with a true value for at least one cut."""
    tools = table.tools[np.isfinite(task_of(config).labels(dataset, table))]
    if not len(tools):
        cause = "no cut has a label for this task"
        if task_of(config).depends_on_limit(dataset.facts):
            cause += f" at the wear limit of {require_wear_limit(dataset):g} mm"
        raise JtoolError(f"{dataset.name}: {cause}; check the wear unit and --wear-limit")
    return list(dict.fromkeys(tools.tolist()))


def prepare(
    config: Config, dataset: Dataset, test: Sequence[str] | None, table: FeatureTable | None = None
) -> Experiment:
    """Split the tools, and set up the training on those that are not held out.

    With `test` None, no tool is held out.
    """
    require_tools(dataset, test or ())
    require_labels(config, dataset)
    if table is None:
        table = extract_table(dataset, whole=config.features.whole, frame=config.features.frame)
    split = split_tools(dataset, labelled_tools(config, dataset, table), test)
    if dataset.table is not None and (whole := table.of_whole_cuts) is not None:
        if (config.features.whole, config.features.frame) != (whole, FRAME):
            how = "whole cuts" if whole else f"frames of {FRAME}"
            log.warning("the table holds features of %s, whatever the [features] settings say", how)
        config = config.changed("features", whole=whole, frame=FRAME)  # as raw signals must be cut
    if (only := config.features.only) != "all":
        if name := next((name for name in only if name not in table.features), None):
            raise JtoolError(f"features.only: {unknown('feature', name, table.features)}")
        columns = [table.features.index(name) for name in only]
        table = replace(table, values=table.values[..., columns], features=only)
    source, _, name = config.model.encoder.rpartition(":")
    if source.endswith(".py"):  # the run must find it from any folder
        config = config.changed("model", encoder=f"{Path(source).expanduser().resolve()}:{name}")
    # The seed is an argument of `fit`, so that all seeds share one spec and its programs.
    config = config.model_copy(update={"seed": 0})
    spec = Spec(config, table.sensors, table.features, dataset.facts, dataset.reading)
    task_of(spec).check_network()
    experiment = Experiment(dataset, table, split, make_job(spec, dataset, table, split.test))
    if not experiment.training_cuts:
        raise JtoolError(f"{dataset.name}: every labelled cut of the training tools is corrupt")
    return experiment

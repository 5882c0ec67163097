"""One split of a data set: what is trained on it, and how that does on its held-out tools."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from jtool.config.schema import Config
from jtool.console import log
from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.extraction import extract_table
from jtool.data.labels import require_wear_limit
from jtool.data.quality.screening import Screened, screen_table
from jtool.errors import JtoolError, unknown
from jtool.features.names import OWN, is_further
from jtool.features.settings import FRAME
from jtool.provenance import jtool_code
from jtool.runs.folder import Spec, digest
from jtool.tasks import known, networks
from jtool.tasks.catalogue import task_of
from jtool.tasks.inference import predict_table, score, screen_cuts
from jtool.tasks.job import Job, Split, Trained, make_job, require_tools, split_tools, tool_groups
from jtool.tasks.protocol import Task
from jtool.user_code import absolute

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
        screened = screen_table(self.table, self.job.typical, self.job.references)
        return replace(self.table, values=screened.values).take(~screened.corrupt)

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
        config = self.job.spec.config
        own = [networks.own_code(config), *config.features.own_code()]
        code = json.dumps([jtool_code(), *own], sort_keys=True)
        tables = dataset.lives, dataset.minutes, dataset.measured
        records = [[(tool, *record) for tool, record in own.items()] for own in tables]
        parts = [list(dataset.wear), wear, records, repr(dataset.conditions)]
        return digest([words, code, parts, table.cuts, table.values, self.job.start])

    def folds(self) -> list["Experiment"]:
        """The same with groups of the training tools held out in turn; none for a single tool."""
        tools, folds = self.split.train, []
        for group in tool_groups(tools, _FOLDS):
            split = split_tools(self.dataset, tools, group)
            job = make_job(self.job.spec, self.dataset, self.table, split.test)
            folds.append(replace(self, split=split, job=replace(job, start=self.job.start)))
        return folds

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
        given = task_of(model.spec), model.model, self.dataset, self.held_out
        return predict_table(*given, scanned=scanned, screened=self._screened)

    @cached_property
    def _screened(self) -> Screened:
        """The held-out cuts, as every model of this job judges them."""
        return screen_cuts(self.held_out, self.job.typical, self.job.references)

    def baseline(self, kind: str, seed: int) -> Trained:
        """Another kind of model, on the plain features of each cut alone."""
        config = self.job.spec.config.changed("model", kind=kind)
        return self.with_config(config.changed("inference", memory=0, select=False)).fit([seed])[0]


def require_labels(config: Config, dataset: Dataset) -> None:
    """Fail for want of labels before any time is spent on features."""
    by_lives = config.task == "rul" and bool(dataset.lives)
    if not dataset.wear and not by_lives:
        raise JtoolError(
            f"{dataset.name} has no wear labels; put them in wear.csv (tool,cut,wear_mm) "
            "or in a <tool>_wear.csv for each tool, or name their `wear_files` in dataset.toml"
            + ". Remaining life can also be learned from lives.csv (tool,life)"
            * (config.task == "rul")
        )
    if task_of(config).depends_on_limit(dataset.facts) and dataset.wear:
        require_wear_limit(dataset)
    task_of(config).check_data(dataset)


def labelled_tools(config: Config, dataset: Dataset, table: FeatureTable) -> list[str]:
    """The tools with a true value for at least one cut."""
    tools = table.tools[np.isfinite(task_of(config).labels(dataset, table))]
    if not len(tools):
        cause = "no cut has a label for this task"
        if task_of(config).depends_on_limit(dataset.facts) and dataset.wear:
            cause += f" at the wear limit of {require_wear_limit(dataset):g} mm"
        raise JtoolError(f"{dataset.name}: {cause}; check the wear unit and --wear-limit")
    return list(dict.fromkeys(tools.tolist()))


def _check_further_columns(config: Config, name: str, table: FeatureTable) -> None:
    """A feature table must hold the sets that the config asks for, and should hold no others."""
    settings = config.features
    lacking = [column for column in settings.set_names if column not in table.features]
    if settings.own and not any(column.startswith(OWN) for column in table.features):
        lacking.append(f"the columns of {settings.own[0]}")
    if lacking:
        raise JtoolError(
            f"{name} is a feature table without {lacking[0]}, which [features] asks for; write it "
            "with the same settings (jtool features --config), or train on the raw signals"
        )
    used = table.features if settings.only == "all" else settings.only
    if others := [column for column in used if is_further(column) and not settings.gives(column)]:
        log.warning(
            "the table's columns such as %s are used, but [features] does not ask for them, so the "
            "run will take no raw signals; for that, train with the settings that wrote the table",
            others[0],
        )


def prepare(
    config: Config, dataset: Dataset, test: Sequence[str] | None, table: FeatureTable | None = None
) -> Experiment:
    """Split the tools, and set up the training on those that are not held out.

    With `test` None, no tool is held out.
    """
    require_tools(dataset, test or ())
    require_labels(config, dataset)
    if table is None:
        table = extract_table(dataset, **config.features.keywords)
    split = split_tools(dataset, labelled_tools(config, dataset, table), test)
    if dataset.table is not None and (whole := table.of_whole_cuts) is not None:
        if (config.features.whole, config.features.frame) != (whole, FRAME):
            how = "whole cuts" if whole else f"frames of {FRAME}"
            log.warning("the table holds features of %s, whatever the [features] settings say", how)
        config = config.changed("features", whole=whole, frame=FRAME)  # as raw signals must be cut
    if dataset.table is not None:
        _check_further_columns(config, dataset.name, table)
    if (only := config.features.only) != "all":
        if name := next((name for name in only if name not in table.features), None):
            raise JtoolError(f"features.only: {unknown('feature', name, table.features)}")
        columns = [table.features.index(name) for name in only]
        table = replace(table, values=table.values[..., columns], features=only)
    config = config.changed("model", encoder=absolute(config.model.encoder))
    # The seed is an argument of `fit`, so that all seeds share one spec and its programs.
    config = config.model_copy(update={"seed": 0})
    training = table.take(~np.isin(table.tools, split.test))
    conditions = known.vocabulary(dataset, training) if config.model.kind == "blend" else ()
    spec = Spec(config, table.sensors, table.features, dataset.facts, dataset.reading, conditions)
    known.name_unknown(task_of(spec), dataset, table)
    task_of(spec).check_network()
    experiment = Experiment(dataset, table, split, make_job(spec, dataset, table, split.test))
    if not experiment.training_cuts:
        raise JtoolError(f"{dataset.name}: every labelled cut of the training tools is corrupt")
    return experiment

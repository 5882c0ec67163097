"""A scoreboard's runs: presets on data sets, with the labelled tools held out in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from jtool.config.schema import Config
from jtool.console import log
from jtool.data.dataset import Dataset, FeatureTable
from jtool.errors import JtoolError
from jtool.runs.folder import digest
from jtool.studies import holdout
from jtool.studies.kept import Batch, Result, read
from jtool.studies.runner import Data, all_finite
from jtool.tasks import evaluation
from jtool.tasks.catalogue import task_of
from jtool.tasks.experiment import Experiment, prepare, require_labels
from jtool.tasks.job import tool_groups
from jtool.tasks.networks import trainings_at_once

# What predicts, besides `evaluation.BASELINES`.
MODEL = "model"
WITHOUT_UNLABELED = "without-unlabeled"
MEASURED_CURVE = "no-sensor-measured"

_MOST_ALONE, _GROUPS = 20, 10  # with more tools than the first, they are held out in groups


class Terms(NamedTuple):
    """What every run of a scoreboard is given."""

    measurements: int | None = None  # of each held-out tool's wear
    labelled: int | None = None  # how many training tools keep their labels


class Skipped(NamedTuple):
    """A preset that a data set cannot be scored with."""

    data: str
    preset: str
    reason: str


class Fold(NamedTuple):
    """One run, which is kept in a file."""

    test: Sequence[str]
    draw: int  # of the tools that keep their labels, from 1
    file: Path


@dataclass(frozen=True)
class Entry:
    """One preset on one data set."""

    name: str  # of the data set
    preset: str
    data: Data
    config: Config
    terms: Terms
    folds: list[Fold]

    def batches(self) -> list[Batch]:
        seed, at_once = self.config.seed, trainings_at_once(self.config)
        return [
            Batch(self.label(fold), {seed: fold.file}, partial(_runs, self, fold), at_once)
            for fold in self.folds
        ]

    def label(self, fold: Fold) -> str:
        draw = f", draw {fold.draw}" if self.terms.labelled else ""
        return f"{self.preset} on {self.name} with {', '.join(fold.test)} held out{draw}"

    def results(self) -> list[tuple[Fold, Result]]:
        return [(fold, read(fold.file)) for fold in self.folds]


def plan(
    sources: Mapping[str, Data],
    configs: Mapping[str, Config],
    terms: Terms,
    draws: int,
    folder: Path,
) -> tuple[list[Entry], list[Skipped]]:
    """Extract the features, check the settings on them, and name each run's file in `folder`."""
    entries, skipped = [], []
    for name, data in sources.items():
        for preset, config in configs.items():
            if reason := _obstacle(data, config, terms):
                skipped.append(Skipped(name, preset, reason))
                continue
            groups = _groups(data.labelled(config))
            # One split is enough to check the settings, and to identify them with data and code.
            identity = data.experiment(config, groups[0]).identity(name, preset, config.seed, terms)
            folds = [
                Fold(test, draw, folder / f"{digest([identity, repr((test, draw))])[:24]}.json")
                for draw in range(1, draws + 1)
                for test in groups
            ]
            entries.append(Entry(name, preset, data, config, terms, folds))
    if not entries:
        reasons = dict.fromkeys(one.reason for one in skipped)
        raise JtoolError(f"nothing can be scored: {'. '.join(reasons)}")
    for one in skipped:
        log.warning("%s is skipped: %s", one.preset, one.reason)
    return entries, skipped


def _groups(tools: Sequence[str]) -> list[Sequence[str]]:
    return tool_groups(tools, _MOST_ALONE if len(tools) <= _MOST_ALONE else _GROUPS)


def _obstacle(data: Data, config: Config, terms: Terms) -> str | None:
    """Why the data set cannot have this task, if it cannot. Data that is unreadable is an error."""
    dataset = data.dataset
    try:
        require_labels(config, dataset)
    except JtoolError as error:
        return str(error)
    table = data.table(config)
    try:
        tools = data.labelled(config)
    except JtoolError as error:
        return str(error)
    if len(tools) < 2:
        return f"{dataset.name}: only {tools[0]} has labels for this task, and two tools are needed"
    if (terms.labelled or 1) > (left := len(tools) - len(_groups(tools)[0])):
        return (
            f"{dataset.name}: --labelled {terms.labelled} asks for more than the {left} "
            "labelled tools that are left to train on"
        )
    if config.task == "state":
        states = task_of(config).labels(dataset, table)
        if np.nanmin(states) == np.nanmax(states):
            return f"{dataset.name}: every labelled cut is in the same wear state"
    return None


def _runs(entry: Entry, fold: Fold, seeds: list[int]) -> list[Result]:
    return [_run(entry, fold, seed) for seed in seeds]


def _run(entry: Entry, fold: Fold, seed: int) -> Result:
    config, terms, test = entry.config, entry.terms, fold.test
    dataset, table = entry.data.dataset, entry.data.table(config)
    if terms.labelled:
        train = holdout.drawn(entry.data.labelled(config), test, terms.labelled, seed, fold.draw)
        dataset = holdout.with_labels_of(dataset, [*train, *test])

    def prepared(dataset: Dataset, table: FeatureTable) -> Experiment:
        own = prepare(config, dataset, test, table)
        return holdout.with_measurements(own, terms.measurements) if terms.measurements else own

    experiment = prepared(dataset, table)
    trial = evaluation.trial(experiment, seed)
    frames = {MODEL: trial.predictions}
    if terms.labelled:
        alone = prepared(*holdout.with_only(dataset, table, [*train, *test]))
        frames[WITHOUT_UNLABELED] = alone.predict(alone.fit([seed])[0])
    frames |= trial.baselines
    if terms.measurements and config.task == "wear":
        frames[MEASURED_CURVE] = holdout.measured_curve(experiment, frames["no-sensor"])

    if not all(all_finite(frame.select(experiment.task.columns[:4])) for frame in frames.values()):
        return {"status": "failed", "error": "some predictions are not finite"}
    return {
        "status": "ok",
        "train": list(experiment.split.train),
        "measured": {tool: w.cuts.tolist() for tool, w in experiment.dataset.measured.items()},
        "lives": list(trial.model.details["lives"].values()) if config.task == "rul" else [],
        "predictions": {name: _plain(frame) for name, frame in frames.items()},
    }


def _plain(frame: pl.DataFrame) -> dict[str, list[object]]:
    """The columns that a CSV file can hold."""
    return {column.name: column.to_list() for column in frame if not column.dtype.is_nested()}

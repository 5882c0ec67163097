"""Training and scoring a study's variants, with each tool held out in turn."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jtool.config.schema import Config
from jtool.data.dataset import Dataset
from jtool.errors import JtoolError
from jtool.runs.folder import digest
from jtool.studies import cluster
from jtool.studies.cost import network_cost
from jtool.studies.kept import Batch, Result, complete, read
from jtool.studies.plan import Arm
from jtool.studies.selection import Choice, choose
from jtool.studies.statistics import Runs
from jtool.tasks import evaluation
from jtool.tasks.catalogue import task_of
from jtool.tasks.experiment import Experiment, labelled_tools, prepare, require_labels
from jtool.tasks.inference import score
from jtool.tasks.job import Trained, require_tools, tool_groups
from jtool.tasks.networks import trainings_at_once


class Data:
    """A data set with its features, which are extracted once for each choice of settings."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._extracted = cache(lambda **keywords: cluster.shared_table(dataset, **keywords))

    def table(self, config: Config) -> Any:
        require_labels(config, self.dataset)
        return self._extracted(**config.features.keywords)

    def experiment(self, config: Config, test: Sequence[str]) -> Experiment:
        return prepare(config, self.dataset, test, self.table(config))

    def labelled(self, config: Config) -> list[str]:
        return labelled_tools(config, self.dataset, self.table(config))

    def held_out(self, config: Config, test: Sequence[str]) -> Sequence[str]:
        """The tools to hold out in turn: `test`, or else all that can be scored."""
        require_tools(self.dataset, test)
        labelled = self.labelled(config)
        if unscored := [tool for tool in test if tool not in labelled]:
            raise JtoolError(f"--test: {', '.join(unscored)} has no label to be scored on")
        return test or labelled

    def unlabeled(self, config: Config) -> list[str]:
        """The tools that could be pre-trained on."""
        tools, labelled = self.table(config).tools, self.labelled(config)
        return [t for t in self.dataset.tools if t not in labelled and np.sum(tools == t) > 1]


_Measure = Callable[[Data, Config, Sequence[str], list[int]], list[Result]]


def run_study(
    arms: Sequence[Arm],
    data: Data,
    test: Sequence[str],
    seeds: Sequence[int],
    folder: Path,
    inner_folds: int | None,
) -> list[Runs]:
    """Make every run of a study. `folder` keeps them, and all processes must see the same one.

    An outer run holds out one tool. An inner run holds out some training tools as well, to choose
    among a grid's points. It serves every choice that needs a model without just these tools.
    """
    identities: dict[str, str] = {}
    batches: dict[str, Batch] = {}

    def planned(arm: Arm, tools: Sequence[str], measure: _Measure) -> dict[int, Path]:
        """Add a run to the batches, unless it is there, and give its file for each seed."""
        key, tools = repr((arm.case, arm.name)), sorted(tools)
        if key not in identities:
            # One split is enough to check the settings, and to identify them with data and code.
            first = data.held_out(arm.config, test)[:1]
            identities[key] = data.experiment(arm.config, first).identity(key)
        name = digest([identities[key], repr(tools)])[:24]
        files = {seed: folder / f"{name}-{seed}.json" for seed in seeds}
        run = partial(measure, data, arm.config, tools)
        at_once = trainings_at_once(arm.config, len(seeds))
        batches[name] = Batch(f"{arm.name} on {', '.join(tools)}", files, run, at_once)
        return files

    outer: dict[tuple[str, str, str], dict[int, Path]] = {}
    inner = {}
    for arm in arms:
        tools = data.held_out(arm.config, test)
        if not arm.chooses:
            outer |= {(arm.case, arm.name, t): planned(arm, [t], _outer_runs) for t in tools}
            continue
        points = [p for p in arms if (p.case, p.grid) == (arm.case, arm.grid) and not p.chooses]
        labelled = _tools_to_choose_with(arm, points, data)
        for tool in tools:
            groups = tool_groups([t for t in labelled if t != tool], inner_folds or len(labelled))
            inner[arm.case, arm.name, tool] = {
                p.name: [(group, planned(p, [tool, *group], _inner_runs)) for group in groups]
                for p in points
            }
    complete(list(batches.values()))

    def chosen(arm: Arm, tool: str) -> Choice:
        trials = {
            point: [(group, read(path)) for group, files in own for path in files.values()]
            for point, own in inner[arm.case, arm.name, tool].items()
        }
        return choose(trials)

    def result(arm: Arm, tool: str, seed: int, choice: Choice | None) -> Result:
        place = {"case": arm.case, "variant": arm.name, "tool": tool, "seed": seed}
        if choice is None:
            return place | read(outer[arm.case, arm.name, tool][seed])
        if choice.best is None:
            return place | {"status": "failed", "error": "every point failed on the training tools"}
        return place | read(outer[arm.case, choice.best, tool][seed]) | {"chosen": choice.best}

    def runs(arm: Arm) -> Runs:
        tools = data.held_out(arm.config, test)
        choices = {tool: chosen(arm, tool) for tool in tools if arm.chooses}
        by_tool = {t: [result(arm, t, seed, choices.get(t)) for seed in seeds] for t in tools}
        return Runs(arm, by_tool, choices)

    return [runs(arm) for arm in arms]


def _tools_to_choose_with(arm: Arm, points: Sequence[Arm], data: Data) -> list[str]:
    """The labelled tools, if they are enough and all points are scored on the same labels."""
    labelled = data.labelled(arm.config)
    if len(labelled) < 3:
        raise JtoolError(
            f"variant {arm.grid!r}: choosing among a grid's points needs three labelled tools (one "
            f"to hold out, one to score the points on, one to train them on), but "
            f"{data.dataset.name} has only {', '.join(labelled)}; leave out `choose`"
        )
    first, *others = (task_of(p.config).labels(data.dataset, data.table(p.config)) for p in points)
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise JtoolError(
            f"variant {arm.grid!r}: the grid's points predict different labels, so their scores "
            "cannot be chosen among; vary that setting with [[cases]]"
        )
    return labelled


def _outer_runs(data: Data, config: Config, tools: Sequence[str], seeds: list[int]) -> list[Result]:
    experiment = data.experiment(config, tools)
    models = experiment.fit(seeds, learning_curve=config.train.learning_curve)
    cost = network_cost(models[0])  # which is the same for all seeds
    return [_measured(experiment, model, cost) for model in models]


def _inner_runs(data: Data, config: Config, tools: Sequence[str], seeds: list[int]) -> list[Result]:
    """Each tool is scored by itself, so that a choice can ignore the tool that it is made for."""
    experiment = data.experiment(config, tools)

    def scores(model: Trained) -> dict[str, Any]:
        parts = experiment.predict(model, scanned=True).partition_by("tool", as_dict=True).items()
        return {
            str(tool): score(experiment.task, rows) for (tool,), rows in parts if all_finite(rows)
        }

    return [{"status": "ok", "tools": scores(model)} for model in experiment.fit(seeds)]


def all_finite(predictions: pl.DataFrame) -> bool:
    return all(column.is_finite().all() for column in predictions if column.dtype.is_float())


def _measured(experiment: Experiment, model: Trained, cost: dict[str, Any]) -> Result:
    task, predictions = experiment.task, experiment.predict(model, scanned=True)
    if not all_finite(predictions):
        return {"status": "failed", "error": "some predictions are not finite"}
    result: Result = {
        "status": "ok",
        "scores": score(task, predictions),
        "cost": cost,
        "curves": {title: values.tolist() for title, values in model.curves.items()},
        "predictions": predictions.select("cut", *task.columns[:4]).to_dict(as_series=False),
    }
    if indicators := evaluation.health_indicators(experiment, model):
        seen = [evaluation.described(*indicators[t]) for t in model.details["pretraining"]["cuts"]]
        result["scores"] |= {f"indicator_{k}": np.mean([s[k] for s in seen]) for k in seen[0]}
    return result

"""Training and scoring a study's variants, with each tool held out in turn."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from jtool.config.schema import Config
from jtool.data.dataset import Dataset
from jtool.errors import JtoolError
from jtool.runs.folder import digest
from jtool.studies import cluster
from jtool.studies.cost import network_cost
from jtool.studies.kept import Batch, Result, complete, read
from jtool.studies.plan import Arm
from jtool.tasks import evaluation
from jtool.tasks.experiment import Experiment, labelled_tools, prepare, require_labels
from jtool.tasks.inference import score
from jtool.tasks.job import Trained, require_tools


class Data:
    """A data set with its features, which are extracted once for each way of framing."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._extracted = cache(lambda **framing: cluster.shared_table(dataset, **framing))

    def table(self, config: Config) -> Any:
        require_labels(config, self.dataset)
        return self._extracted(whole=config.features.whole, frame=config.features.frame)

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


def run_study(
    arms: Sequence[Arm], data: Data, test: Sequence[str], seeds: Sequence[int], folder: Path
) -> list[Result]:
    """Every run's result. `folder` keeps them, and all processes must see the same one."""
    batches = {}
    for arm in arms:
        tools = data.held_out(arm.config, test)
        # One split is enough to check the settings, and to identify them with the data and code.
        identity = data.experiment(arm.config, tools[:1]).identity(arm.case, arm.name)
        for tool in tools:
            files = {s: folder / f"{digest([identity, tool])[:24]}-{s}.json" for s in seeds}
            run = partial(_scored, data, arm.config, tool)
            batches[arm.case, arm.name, tool] = Batch(f"{arm.name} on {tool}", files, run)
    complete(list(batches.values()))
    return [
        {"case": case, "variant": name, "tool": tool, "seed": seed} | read(path)
        for (case, name, tool), batch in batches.items()
        for seed, path in batch.files.items()
    ]


def _scored(data: Data, config: Config, tool: str, seeds: list[int]) -> list[Result]:
    experiment = data.experiment(config, [tool])
    models = experiment.fit(seeds, learning_curve=config.train.learning_curve)
    return [_measured(experiment, model) for model in models]


def _measured(experiment: Experiment, model: Trained) -> Result:
    task, predictions = experiment.task, experiment.predict(model)
    numbers = [column for column in predictions if column.dtype.is_float()]
    if not all(column.is_finite().all() for column in numbers):
        return {"status": "failed", "error": "some predictions are not finite"}
    result: Result = {
        "status": "ok",
        "scores": score(task, predictions),
        "cost": network_cost(model),
        "curves": {title: values.tolist() for title, values in model.curves.items()},
        "predictions": predictions.select("cut", *task.columns[:4]).to_dict(as_series=False),
    }
    if indicators := evaluation.health_indicators(experiment, model):
        seen = [evaluation.described(*indicators[t]) for t in model.details["pretraining"]["cuts"]]
        result["scores"] |= {f"indicator_{k}": np.mean([s[k] for s in seen]) for k in seen[0]}
    return result

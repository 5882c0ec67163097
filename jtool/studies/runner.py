"""Running a study. Each finished run is a file, so an interrupted study can go on."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from jtool.config.schema import Config
from jtool.console import log, progress
from jtool.data.dataset import Dataset
from jtool.errors import JtoolError
from jtool.paths import atomic
from jtool.studies import cluster
from jtool.studies.cost import network_cost
from jtool.studies.plan import Arm
from jtool.tasks import evaluation
from jtool.tasks.experiment import Experiment, labelled_tools, prepare, require_labels
from jtool.tasks.inference import score
from jtool.tasks.job import Trained, require_tools

Result = dict[str, Any]  # one run: case, variant, tool, seed, status, and what it measured

_POLL_S = 0.2


class Data:
    """A data set with its features, which are extracted once for each choice of settings."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._extracted = cache(lambda **keywords: cluster.shared_table(dataset, **keywords))

    def table(self, config: Config) -> Any:
        require_labels(config, self.dataset)
        return self._extracted(**config.features.keywords)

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


@dataclass(frozen=True)
class _Fold:
    """One arm with one tool held out. Its seeds are trained together, in one compiled program."""

    arm: Arm
    tool: str
    files: dict[int, Path]  # by seed


def run_study(
    arms: Sequence[Arm], data: Data, test: Sequence[str], seeds: Sequence[int], folder: Path
) -> list[Result]:
    """Every run's result. `folder` keeps them, and all processes must see the same one."""

    def experiment(arm: Arm, tool: str) -> Experiment:
        return prepare(arm.config, data.dataset, [tool], data.table(arm.config))

    folds = []
    for arm in arms:
        for tool in data.held_out(arm.config, test):
            identity = experiment(arm, tool).identity(arm.case, arm.name)[:24]
            folds.append(_Fold(arm, tool, {s: folder / f"{identity}-{s}.json" for s in seeds}))
    if not cluster.all_agree(" ".join(path.name for f in folds for path in f.files.values())):
        # Each would wait for ever for files that the others write under other names.
        raise JtoolError(
            "the processes of this study differ in their data, settings, code or library versions; "
            "start them all with the same command, in the same environment"
        )
    own = cluster.own_share(folds)
    for path in (path for fold in own for path in fold.files.values()):
        if path.exists() and _read(path).get("status") != "ok":
            path.unlink()  # a failed run is tried again
    cluster.meet("planned")

    missing = [(f, left) for f in own if (left := [s for s in seeds if not f.files[s].exists()])]
    total = sum(len(left) for _, left in missing)
    log.info("%d runs to do, %d kept from before", total, len(own) * len(seeds) - total)
    with progress("Study", total) as advance:
        for fold, left in missing:
            for seed, result in _trained(experiment(fold.arm, fold.tool), left):
                if result["status"] != "ok":
                    log.warning(
                        "%s on %s, seed %d: %s", fold.arm.name, fold.tool, seed, result["error"]
                    )
                with atomic(fold.files[seed]) as partial:
                    partial.write_text(json.dumps(result))
            advance(len(left))

    results = []
    for fold in folds:
        for seed, path in fold.files.items():
            while not path.exists():  # if its process dies, jax.distributed ends this one too
                time.sleep(_POLL_S)
            names = {
                "case": fold.arm.case,
                "variant": fold.arm.name,
                "tool": fold.tool,
                "seed": seed,
            }
            results.append(names | _read(path))
    return results


def _read(path: Path) -> Result:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        return {}


def _trained(experiment: Experiment, seeds: list[int]) -> Iterator[tuple[int, Result]]:
    try:
        curve = experiment.job.spec.config.train.learning_curve
        results = [_measured(experiment, m) for m in experiment.fit(seeds, learning_curve=curve)]
    except OSError:
        raise
    except Exception as error:  # a user's encoder may raise anything, and the study must go on
        if len(seeds) == 1:
            yield seeds[0], {"status": "failed", "error": f"{type(error).__name__}: {error}"}
        for seed in seeds if len(seeds) > 1 else ():
            yield from _trained(experiment, [seed])
    else:
        yield from zip(seeds, results, strict=True)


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

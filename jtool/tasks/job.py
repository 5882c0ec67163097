"""What a task is given to learn from, and what it gives back. Held-out tools stop here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.screening import name_corrupt_cuts, typical_sizes
from jtool.errors import JtoolError, unknown
from jtool.runs.folder import Params, Spec
from jtool.training.checkpoints import Checkpoint
from jtool.training.steps import Variables


class Split(NamedTuple):
    """Each tool's part in a run."""

    train: tuple[str, ...]
    unlabeled: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """One training. Its data set and table have no held-out tool, and the table no corrupt cut."""

    spec: Spec
    dataset: Dataset
    table: FeatureTable
    typical: np.ndarray  # [sensor, feature]: what corrupt cuts are told by
    checkpoints: Path | None = None
    start: Variables | None = None  # an earlier run's network, [member, ...]

    def checkpoint(self, name: str) -> Checkpoint | None:
        return None if self.checkpoints is None else Checkpoint(self.checkpoints / name)


@dataclass
class Trained:
    """A model, and what there is to say about its training."""

    spec: Spec
    params: Params
    curves: dict[str, np.ndarray] = field(default_factory=dict)  # by title: [epoch]
    details: dict[str, Any] = field(default_factory=dict)  # for metrics.json
    pretrained: Variables | None = None  # the encoder before supervised training


def split_tools(dataset: Dataset, labelled: Collection[str], test: Sequence[str]) -> Split:
    """Hold out `test`, or else the last labelled tool."""
    require_tools(dataset, test)
    with_labels = [tool for tool in dataset.tools if tool in labelled]
    held_out = tuple(tool for tool in dataset.tools if tool in (test or with_labels[-1:]))
    train = tuple(tool for tool in with_labels if tool not in held_out)
    if not train:
        raise JtoolError(
            f"{dataset.name}: no labelled tool is left to train on once {', '.join(held_out)} is "
            "held out; a run needs one to learn from and another tool to hold out"
        )
    others = tuple(tool for tool in dataset.tools if tool not in train + held_out)
    return Split(train, others, held_out)


def require_tools(dataset: Dataset, names: Sequence[str]) -> None:
    for name in names:
        if name not in dataset.tools:
            raise JtoolError(f"{dataset.name}: {unknown('tool', name, dataset.tools)}")


def make_job(spec: Spec, dataset: Dataset, table: FeatureTable, test: Collection[str]) -> Job:
    """Drop the held-out tools, then name and drop the corrupt cuts of the others."""
    table = table.take(~np.isin(table.tools, list(test)))
    typical = typical_sizes(table.values)
    table = table.take(~name_corrupt_cuts(dataset, table, typical, "left out of training"))
    sound = set(zip(table.tools.tolist(), table.cuts.tolist(), strict=True))
    known = replace(
        dataset,
        wear={tool: wear for tool, wear in dataset.wear.items() if tool not in test},
        cuts=tuple(cut for cut in dataset.cuts if (cut.tool, cut.number) in sound),
        table=None if dataset.table is None else table,
    )
    return Job(spec, known, table, typical)

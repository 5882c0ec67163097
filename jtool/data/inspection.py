"""What a data set holds and what is wrong with it, from one pass over its cuts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jtool.data.cache import CutFeatures
from jtool.data.dataset import Cut, Dataset
from jtool.data.faults import examine
from jtool.data.labels import life_of, wear_at
from jtool.data.quality.account import what_was_read
from jtool.data.quality.findings import Finding
from jtool.data.quality.omissions import LeftOut
from jtool.data.quality.records import record_gaps
from jtool.data.sensors import unchanged


class ToolSummary(NamedTuple):
    name: str
    cuts: int
    measured: int  # cuts with a wear value of their own
    labelled: int  # these and the cuts between them
    life: int | None  # None unless the tool is known to have failed
    samples: int | None  # in the median cut; None for a feature table


@dataclass(frozen=True)
class Inspection:
    name: str
    simulated: bool
    sensors: tuple[str, ...]
    features: tuple[str, ...]  # of a feature table; empty for raw cuts
    sample_rate_hz: float | None
    wear_limit_mm: float | None
    tools: tuple[ToolSummary, ...]
    findings: tuple[Finding, ...]
    read: tuple[tuple[str, str], ...]  # what was read: the sensors, the tables and the passes
    left_out: tuple[LeftOut, ...]
    lasted: Mapping[str, int]  # a lower bound on the life of each tool that has not failed

    @property
    def cuts(self) -> int:
        return sum(tool.cuts for tool in self.tools)


def inspect_dataset(dataset: Dataset) -> Inspection:
    """Summarise a data set and find its faults. Its cuts are read in bounded memory.

    Open it with `strict=False`, so that a bad wear file is a finding too.

    >>> from jtool.data.simulator import simulated_dataset
    >>> inspect_dataset(simulated_dataset(cuts=3, samples=100)).cuts
    18
    """
    findings, table, rows = examine(dataset)
    if table is not None:  # the first file decided the columns, but most cuts may have others
        known = {sensor.name: sensor for sensor in dataset.reading.sensors}
        usual = tuple(known.get(sensor.name, sensor) for sensor in unchanged(table.sensors))
        dataset = replace(dataset, reading=replace(dataset.reading, sensors=usual))
    lives = {tool: life_of(dataset, tool) for tool in dataset.tools}
    return Inspection(
        dataset.name,
        dataset.simulated,
        () if table is None else table.sensors,
        () if dataset.table is None else dataset.table.features,
        dataset.facts.sample_rate_hz,
        dataset.facts.wear_limit_mm,
        tuple(_summary(dataset, tool, rows) for tool in dataset.tools),
        (*findings, *record_gaps(dataset)),
        tuple(what_was_read(dataset)),
        dataset.left_out,
        {tool: life.cuts for tool, life in lives.items() if life and not life.failed},
    )


def _summary(dataset: Dataset, tool: str, rows: Mapping[Cut, CutFeatures]) -> ToolSummary:
    tools, numbers = dataset.numbering
    cuts, lengths = numbers[tools == tool], [r.samples for c, r in rows.items() if c.tool == tool]
    samples = int(np.median(lengths)) if lengths else None
    measured = labelled = 0
    if (wear := dataset.wear.get(tool)) is not None:
        measured = int(np.isin(cuts, wear.cuts).sum())
        labelled = int(np.isfinite(wear_at(wear, cuts)).sum())
    known = life_of(dataset, tool)
    life = known.cuts if known and known.failed else None
    return ToolSummary(tool, len(cuts), measured, labelled, life, samples)

"""What a data set holds and what is wrong with it, from one pass over its cuts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jtool.console import progress
from jtool.data.dataset import Cut, Dataset, FeatureTable
from jtool.data.faults import gap_findings, length_findings, table_findings
from jtool.data.labels import tool_life, wear_at
from jtool.data.quality.account import contradicted_wear, what_was_read
from jtool.data.quality.findings import Finding
from jtool.data.quality.omissions import LeftOut
from jtool.data.quality.screening import corrupt_findings
from jtool.data.quality.signal_faults import signal_findings
from jtool.errors import JtoolError
from jtool.features import NAMES

_COPIES = ("duplicated cut", "duplicated channel")


class ToolSummary(NamedTuple):
    name: str
    cuts: int
    measured: int  # cuts with a wear value of their own
    labelled: int  # these and the cuts between them
    life: int | None  # None where the wear limit is unknown or not reached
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
    read: tuple[tuple[str, str], ...]  # what the sensors, the wear and the passes were read from
    left_out: tuple[LeftOut, ...]

    @property
    def cuts(self) -> int:
        return sum(tool.cuts for tool in self.tools)


class _Reading(NamedTuple):
    """All that is kept of a cut."""

    sensors: tuple[str, ...]
    features: np.ndarray  # [sensor, feature]
    samples: int


def inspect_dataset(dataset: Dataset) -> Inspection:
    """Summarise a data set and find its faults. One cut is in memory at a time.

    Open it with `strict=False`, so that a bad wear file is a finding too.
    """
    lengths: dict[str, dict[int, int]] = {}
    if (table := dataset.table) is not None:
        tools, cuts = table.tools, table.cuts
        findings = corrupt_findings(table) + table_findings(table)
    else:
        tools = np.array([cut.tool for cut in dataset.cuts])
        cuts = np.array([cut.number for cut in dataset.cuts])
        readings, findings = _read_all(dataset)
        for cut, reading in readings.items():
            lengths.setdefault(cut.tool, {})[cut.number] = reading.samples
        findings += [*gap_findings(tools, cuts), *length_findings(lengths)]
        if readings:
            table = _table(readings, findings)
            findings += corrupt_findings(table)
            findings += [finding for finding in table_findings(table) if finding.kind in _COPIES]
    findings += [*dataset.errors, *contradicted_wear(dataset)]
    summaries = []
    for tool in dataset.tools:
        own = cuts[tools == tool]
        findings += _wear_findings(dataset, tool, own)
        summaries.append(_summary(dataset, tool, own, lengths.get(tool, {})))
    return Inspection(
        dataset.name,
        dataset.simulated,
        () if table is None else table.sensors,
        () if dataset.table is None else dataset.table.features,
        dataset.facts.sample_rate_hz,
        dataset.facts.wear_limit_mm,
        tuple(summaries),
        tuple(findings),
        tuple(what_was_read(dataset)),
        dataset.left_out,
    )


def _read_all(dataset: Dataset) -> tuple[dict[Cut, _Reading], list[Finding]]:
    from jtool.features.cuts import of_cut  # a feature table needs no JAX

    rate = dataset.facts.sample_rate_hz or 1.0  # it scales features, and so changes no finding
    readings, findings = {}, []
    with progress("Inspecting", len(dataset.cuts)) as advance:
        for cut in dataset.cuts:
            try:
                signals = cut.read()
                features = of_cut(signals.values, rate)
            except JtoolError as error:
                findings.append(Finding("unreadable", cut.tool, cut.number, None, str(error)))
            else:
                readings[cut] = _Reading(signals.sensors, features, signals.values.shape[1])
                findings += signal_findings(cut, signals)
                del signals
            advance(1)
    return readings, findings


def _table(readings: Mapping[Cut, _Reading], findings: list[Finding]) -> FeatureTable:
    """The cuts that have the commonest set of sensors. The others are added to `findings`."""
    folded = {cut: [name.casefold() for name in read.sensors] for cut, read in readings.items()}
    usual = Counter(frozenset(names) for names in folded.values()).most_common(1)[0][0]
    cuts = [cut for cut, names in folded.items() if set(names) == usual]
    sensors = readings[cuts[0]].sensors
    for cut, reading in readings.items():
        if set(folded[cut]) != usual:
            words = f"has the sensors {', '.join(reading.sensors)}, not {', '.join(sensors)}"
            findings.append(Finding("unreadable", cut.tool, cut.number, None, words))
    rows = [readings[c].features[[folded[c].index(name) for name in folded[cuts[0]]]] for c in cuts]
    keys = np.array([cut.tool for cut in cuts]), np.array([cut.number for cut in cuts])
    return FeatureTable(*keys, np.stack(rows), sensors, NAMES)


def _wear_findings(dataset: Dataset, tool: str, cuts: np.ndarray) -> Iterator[Finding]:
    if (wear := dataset.wear.get(tool)) is None:
        return
    unmeasured = np.setdiff1d(cuts, wear.cuts)
    for cut, mm in zip(unmeasured.tolist(), wear_at(wear, unmeasured), strict=True):
        words = "has no label" if np.isnan(mm) else "its label is interpolated"
        yield Finding("missing wear", tool, cut, None, f"not measured; {words}")
    means = wear_at(wear, wear.cuts)
    for i in np.flatnonzero(np.diff(means) < -1e-9):
        words = f"goes down from {means[i]:.4g} to {means[i + 1]:.4g} mm"
        yield Finding("falling wear", tool, int(wear.cuts[i + 1]), None, words)


def _summary(
    dataset: Dataset, tool: str, cuts: np.ndarray, lengths: Mapping[int, int]
) -> ToolSummary:
    samples = int(np.median(list(lengths.values()))) if lengths else None
    wear, limit = dataset.wear.get(tool), dataset.facts.wear_limit_mm
    if wear is None:
        return ToolSummary(tool, len(cuts), 0, 0, None, samples)
    measured, labelled = np.isin(cuts, wear.cuts), np.isfinite(wear_at(wear, cuts))
    life = None if limit is None else tool_life(wear, limit)
    return ToolSummary(tool, len(cuts), int(measured.sum()), int(labelled.sum()), life, samples)

"""Finding a data set's faults, for every command. The checks are in `jtool.data.quality`."""

from collections import Counter
from contextlib import closing
from itertools import compress

import numpy as np

from jtool import features
from jtool.console import log, progress
from jtool.data.cache import CutFeatures
from jtool.data.dataset import Cut, Dataset, FeatureTable, Signals
from jtool.data.extraction import table_of
from jtool.data.names import same_names, spelling_key
from jtool.data.quality.account import doubts, wear_findings
from jtool.data.quality.findings import SPELLED_OUT, Finding, summarise
from jtool.data.quality.screening import (
    Screened,
    corrupt_sensors,
    learn_references,
    typical_sizes,
    without_dead_sensors,
)
from jtool.data.quality.signal_faults import signal_findings
from jtool.data.quality.table_faults import at_row, feature_findings, gap_findings
from jtool.data.streaming import attempt_cuts
from jtool.errors import JtoolError

_HANDLING = {
    "corrupt": "left out of training, and predicted from earlier cuts",
    "odd sensor": "masked, and the other sensors are used",
    "duplicated cut": "kept, unless it is said to be left out",
    "truncated": "used as far as it goes, unless it is corrupt",
    "missing values": "a missing feature is estimated from the others",
    "dead": "masked, and the other sensors are used",
    "clipped flat": "used as recorded",
    "clipped": "used as recorded",
    "duplicated channel": "used twice; pick sensors with --sensor",
    "gap": "life is counted by cut number",
}
_CLEARER_IN_SIGNALS = ("missing values", "dead", "clipped flat", "clipped")


def table_findings(table: FeatureTable) -> list[Finding]:
    """A table's dead, clipped and duplicated channels, duplicated cuts, missing features and gaps.

    Corrupt cuts and odd sensors are passed over.

    >>> import numpy as np
    >>> from jtool.data.dataset import FeatureTable
    >>> tools, cuts, values = np.array(["t1", "t1"]), np.array([1, 3]), np.ones((2, 1, 1))
    >>> print(*table_findings(FeatureTable(tools, cuts, values, ("force",), ("rms",))))
    t1: lacks cut 2
    """
    found = [f for f in _findings(table) if f.kind not in ("corrupt", "odd sensor")]
    return [*gap_findings(table.tools, table.cuts), *found]


def name_faults(
    dataset: Dataset,
    table: FeatureTable,
    judged: tuple[np.ndarray, Screened] | None = None,
    *,
    gaps: bool = True,
) -> None:
    """Log the faults of `dataset`'s `table`, and what a run does about each.

    `judged` holds the sizes of a run's features, and how it screened the table. Without a run, the
    table's tools are judged by one another.
    """
    findings = _findings(table, judged)
    corrupt = sum(finding.kind == "corrupt" for finding in findings)
    findings += gap_findings(table.tools, table.cuts) if gaps else ()
    lead = "in a run: " if judged is None else ""
    labels: dict[object, str] = {(cut.tool, cut.number): cut.label for cut in dataset.cuts}
    while corrupt <= SPELLED_OUT and findings and findings[0].kind == "corrupt":
        kind, tool, cut, _, words = findings.pop(0)  # so few are named by their files
        label = labels.get((tool, cut), f"cut {cut} of {tool}")
        log.warning("%s is corrupt (%s); %s", label, words, lead + _HANDLING[kind])
    for kind, words in summarise(findings):
        if kind in _HANDLING:
            log.warning("%s: %s; %s", kind, words, lead + _HANDLING[kind])


def examine(dataset: Dataset) -> tuple[list[Finding], FeatureTable | None, dict[Cut, CutFeatures]]:
    """All faults of `dataset`, and the table and the rows of its usable cuts, each read once."""
    rows, findings = _read_all(dataset)
    table = table_of(list(rows), list(rows.values()), features.NAMES) if rows else dataset.table
    if table is not None:
        findings += [f for f in _findings(table) if not (rows and f.kind in _CLEARER_IN_SIGNALS)]
    tools, cuts = dataset.numbering
    findings += [*gap_findings(tools, cuts), *dataset.errors, *doubts(dataset)]
    for tool in filter(dataset.wear.__contains__, dataset.tools):
        findings += wear_findings(tool, dataset.wear[tool], cuts[tools == tool])
    return findings, table, rows


def _findings(
    table: FeatureTable, judged: tuple[np.ndarray, Screened] | None = None
) -> list[Finding]:
    """The findings other than gaps, with the corrupt rows' first."""
    if not len(table.cuts):
        return []
    if judged is None:
        typical = typical_sizes(table)
        judged = typical, learn_references(table, typical)[1]
    typical, screened = judged
    alive, names = without_dead_sensors(table.values, typical, table.features), table.sensors
    wild = corrupt_sensors(alive, typical)
    blamed = screened.masked | wild
    findings = [
        at_row(table, "corrupt", row, f"huge or missing values in {', '.join(sensors)}")
        for row in np.flatnonzero(screened.corrupt).tolist()
        for sensors in [compress(names, blamed[row])]
    ]
    # A sensor that is masked for being dead or missing is named as that.
    lacking = np.isnan(alive) & np.isfinite(typical)
    absent = 2 * lacking.sum(-1) > np.isfinite(typical).sum(-1)
    words = "is unlike the other tools' where the other sensors are alike"
    findings += [
        at_row(table, "odd sensor", row, words)._replace(sensor=names[sensor])
        for row, sensor in np.argwhere(screened.masked & ~absent & ~screened.corrupt[:, None])
    ]
    # A cut that is corrupt only for its dead sensors is still checked, so that they are named.
    dead = (lacking & ~np.isnan(table.values)).any(axis=-1)
    sound = table.take(~(wild & ~dead).any(axis=1))
    return [*findings, *table.noticed, *feature_findings(sound, typical)]


def _read_all(dataset: Dataset) -> tuple[dict[Cut, CutFeatures], list[Finding]]:
    """The cuts that can be read and have the commonest sensors, and all faults of the signals."""
    rate = dataset.facts.sample_rate_hz or 1.0  # it scales features, and so changes no finding
    rows, findings = {}, []

    def look_at(place: int, signals: Signals) -> tuple[CutFeatures, list[Finding]]:
        values = features.of_cut(signals.values, rate)
        row = CutFeatures(signals.sensors, values, signals.values.shape[1], 0)
        return row, list(signal_findings(dataset.cuts[place], signals))

    results = attempt_cuts(look_at, dataset.cuts)
    with progress("Inspecting", len(dataset.cuts)) as advance, closing(results):
        for cut, result in zip(dataset.cuts, results, strict=True):
            if isinstance(result, JtoolError):
                findings.append(Finding("unreadable", cut.tool, cut.number, None, str(result)))
            else:
                rows[cut] = result[0]
                findings += result[1]
            advance(1)
    keys = {row.sensors: frozenset(map(spelling_key, row.sensors)) for row in rows.values()}
    counts = Counter(keys[row.sensors] for row in rows.values())
    usual = max(keys, key=lambda sensors: counts[keys[sensors]], default=())
    for cut in [cut for cut, row in rows.items() if not same_names(usual, row.sensors)]:
        words = f"has the sensors {', '.join(rows.pop(cut).sensors)}, not {', '.join(usual)}"
        findings.append(Finding("unreadable", cut.tool, cut.number, None, words))
    return rows, findings

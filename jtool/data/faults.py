"""The faults that a feature table shows, without a look at the raw signals."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from jtool.data.dataset import FeatureTable
from jtool.data.quality.findings import Finding, Kind
from jtool.data.quality.screening import corrupt_sensors, typical_sizes

_EVIDENCE = 4  # different values that must coincide before two things count as copies
_AT_RAIL = 3  # cuts that must peak at the very same value before it counts as a limit
_ROUNDING = 1e-5
_ODD_LENGTH = 4 / 3  # times shorter or longer than the tool's other cuts,
_ODD_DEVIATIONS = 6  # and this many median deviations from them


def table_findings(table: FeatureTable) -> list[Finding]:
    """Dead, clipped and duplicated channels, duplicated cuts, missing features and gaps.

    Corrupt cuts are passed over: `corrupt_findings` names them.
    """
    corrupt = corrupt_sensors(table.values, typical_sizes(table)).any(axis=1)
    sound = table.take(~corrupt)
    findings = list(gap_findings(table.tools, table.cuts))
    if len(sound.cuts):
        for check in (_duplicated_cuts, _duplicated_channels, _dead_or_clipped, _missing_features):
            findings += check(sound)
    return findings


def first_copies(table: FeatureTable) -> np.ndarray:
    """For each row, the first row that holds the same recording: itself, unless it is a copy."""
    rows = table.values.reshape(len(table.cuts), len(table.sensors) * len(table.features))
    seen: dict[bytes, int] = {}
    telling = _is_telling(rows)
    return np.array(
        [seen.setdefault(row.tobytes(), i) if telling[i] else i for i, row in enumerate(rows)], int
    )


def gap_findings(tools: np.ndarray, cuts: np.ndarray) -> Iterator[Finding]:
    """Gaps in each tool's rising cut numbers, and tools of one cut."""
    for tool in dict.fromkeys(tools.tolist()):
        numbers = cuts[tools == tool].tolist()
        if len(numbers) == 1:
            yield Finding("single cut", tool, None, None, "has only one cut")
        for before, after in pairwise([0, *numbers]):
            if after - before == 2:
                yield Finding("gap", tool, before + 1, None, f"lacks cut {before + 1}")
            elif after - before > 2:
                yield Finding(
                    "gap", tool, before + 1, None, f"lacks cuts {before + 1} to {after - 1}"
                )


def length_findings(lengths: Mapping[str, Mapping[int, int]]) -> Iterator[Finding]:
    """Each cut beside its tool's others or, where those are too few, beside all."""
    everything = [samples for own in lengths.values() for samples in own.values()]
    for tool, own in lengths.items():
        peers = np.array(list(own.values()) if len(own) >= 3 else everything)
        usual = np.median(peers)
        margin = _ODD_DEVIATIONS * np.median(np.abs(peers - usual))
        for cut, samples in own.items():
            if max(samples / usual, usual / samples) > _ODD_LENGTH and (
                abs(samples - usual) > margin
            ):
                kind: Kind = "truncated" if samples < usual else "overlong"
                words = f"{samples:,} samples, where {usual:,.0f} are usual"
                yield Finding(kind, tool, cut, None, words)


def _at(
    table: FeatureTable, kind: Kind, row: int, words: str, sensor: int | None = None
) -> Finding:
    name = None if sensor is None else table.sensors[sensor]
    return Finding(kind, str(table.tools[row]), int(table.cuts[row]), name, words)


def _is_telling(values: np.ndarray) -> np.ndarray:
    """Whether the last axis holds enough different numbers not to recur by chance."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=-1)
    return (ordered[..., 1:] > ordered[..., :-1]).sum(axis=-1) + 1 >= _EVIDENCE


def _duplicated_cuts(table: FeatureTable) -> Iterator[Finding]:
    for row, first in enumerate(first_copies(table)):
        if first != row:
            original = f"{table.tools[first]} cut {table.cuts[first]}"
            yield _at(table, "duplicated cut", row, f"the same recording as {original}")


def _duplicated_channels(table: FeatureTable) -> Iterator[Finding]:
    """Copies are neighbours once a cut's sensors are sorted by a sum of their features."""
    values = np.nan_to_num(table.values, posinf=0, neginf=0)
    order = np.argsort(np.arcsinh(values).sum(axis=-1), axis=1, kind="stable")
    ordered = np.take_along_axis(values, order[..., None], axis=1)
    alike = np.isclose(ordered[:, 1:], ordered[:, :-1], rtol=10 * _ROUNDING, atol=0).mean(axis=-1)
    live = np.take_along_axis(_is_telling(values) & ~_is_flat(table), order, axis=1)
    for row, place in np.argwhere((alike > 0.9) & live[:, 1:]):
        first, copy = sorted(order[row, place : place + 2])
        yield _at(table, "duplicated channel", row, f"the same as {table.sensors[first]}", copy)


def _feature(table: FeatureTable, name: str) -> np.ndarray:
    """`[row, sensor]`, NaN if the table has no such feature."""
    if name in table.features:
        return table.values[..., table.features.index(name)]
    return np.full(table.values.shape[:2], np.nan, np.float32)


def _is_flat(table: FeatureTable) -> np.ndarray:
    """`[row, sensor]`: where the signal has no spread, or the same features in all of a tool."""
    noise = _ROUNDING / 10 * np.nan_to_num(np.abs(_feature(table, "mean")))
    flat = (_feature(table, "std") <= noise) | (_feature(table, "max") == _feature(table, "min"))
    flat |= (_feature(table, "variance") == 0) | (_feature(table, "peak_to_peak") == 0)
    given = np.isfinite(table.values).any(axis=-1)
    values = np.nan_to_num(table.values)
    flat |= given & ~values.any(axis=-1)
    for tool in np.unique(table.tools):
        own = table.tools == tool
        if own.sum() >= _EVIDENCE:
            frozen = (values[own] == values[own][0]).all(axis=(0, 2))
            flat[own] |= frozen & ~frozen.all() & given[own]  # if all are, the cuts are copies
    return flat


def _dead_or_clipped(table: FeatureTable) -> Iterator[Finding]:
    """A sensor clips where several cuts, not all of them flat, peak at its very largest value."""
    flat = _is_flat(table)
    high, low = _feature(table, "max"), _feature(table, "min")
    extreme = np.where(np.abs(low) > np.abs(high), low, high)
    size = np.abs(extreme)
    at_rail = (size > 0) & (size >= (1 - _ROUNDING / 10) * np.fmax.reduce(size, axis=0))
    originals = first_copies(table) == np.arange(len(table.cuts))
    clipped = at_rail & (at_rail[originals].sum(axis=0) >= _AT_RAIL) & (at_rail & ~flat).any(axis=0)
    for row, sensor in np.argwhere(clipped):
        kind: Kind = "clipped flat" if flat[row, sensor] else "clipped"
        yield _at(table, kind, row, f"at its limit of {extreme[row, sensor]:.4g}", sensor)
    for row, sensor in np.argwhere(flat & ~clipped):
        yield _at(table, "dead", row, "does not change", sensor)


def _missing_features(table: FeatureTable) -> Iterator[Finding]:
    present = np.isfinite(table.values)
    counts = (~present & present.any(axis=0)).sum(axis=-1)
    for row, sensor in np.argwhere(counts):
        yield _at(table, "missing values", row, f"lacks {counts[row, sensor]} feature(s)", sensor)
    for sensor in np.flatnonzero(~present.any(axis=(0, 2))):
        yield Finding("dead", None, None, table.sensors[sensor], "has no values in any cut")

"""The faults that only a cut's raw signals `[sensor, sample]` show."""

from collections.abc import Iterator

import numpy as np

from jtool.data.dataset import Cut, Signals
from jtool.data.quality.findings import Finding, Kind
from jtool.features import cutting_section
from jtool.features.dropouts import count_missing, missing
from jtool.features.passes.count import stretches

_CLIPPED = 0.01  # of the cutting section, at the signal's very highest or lowest value,
_PILED_UP = 3  # and this many times as often as at the next value, which no waveform does
_FLAT = 0.9  # of the cutting section at that value leaves nothing to measure
_BLOCKS = 128
_SHORTEST_BLOCK = 32
_IDLE, _CUTTING = 1 / 3, 2 / 3  # vibration as a share of that in the cutting section
_PASS_BLOCKS = 8  # the least that counts as a pass
_MOST_PASSES = 4  # more are the teeth or slots of an interrupted cut


def signal_findings(cut: Cut, signals: Signals) -> Iterator[Finding]:
    """Stretches of NaN, dead and clipped channels, re-entry and a missing tool exit."""
    start, stop = cutting_section(signals.values)
    values = signals.values
    if count_missing(values):
        values = np.where(missing(values), np.nan, values)
    for sensor, signal in zip(signals.sensors, values, strict=True):
        for kind, words in _channel_faults(signal, slice(start, stop)):
            yield Finding(kind, cut.tool, cut.number, sensor, words)
    if pauses := _pauses(values, slice(start, stop)):
        words = f"drops to idle at sample {pauses[0]:,} and cuts again"
        yield Finding("re-entry", cut.tool, cut.number, None, words)
    if start > 0 and stop == signals.values.shape[1]:
        yield Finding("no exit", cut.tool, cut.number, None, "the record ends mid-cut")


def _channel_faults(signal: np.ndarray, section: slice) -> Iterator[tuple[Kind, str]]:
    low, high = signal.min(), signal.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        lost = ~np.isfinite(signal)
        runs = stretches(lost)
        first, last = runs[np.diff(runs).argmax()]
        yield (
            "missing values",
            f"{lost.sum():,} of {len(signal):,} samples are missing; "
            f"the longest stretch is {last - first:,} from sample {first + 1:,}",
        )
        if lost.all():
            return
        signal = np.where(lost, np.nan, signal)
        low, high = np.nanmin(signal), np.nanmax(signal)
    if low == high:
        yield "dead", f"constant at {low:.4g}"
        return
    cutting = signal[section]
    for rail, other, inward in ((high, low, np.fmax), (low, high, np.fmin)):
        count = np.count_nonzero(cutting == rail)
        if count < max(_CLIPPED * len(cutting), 8):
            continue
        nearest = inward.reduce(signal, where=signal != rail, initial=other)
        if nearest != other and count > _PILED_UP * np.count_nonzero(cutting == nearest):
            share = count / len(cutting)
            kind: Kind = "clipped flat" if share >= _FLAT else "clipped"
            yield kind, f"at {rail:.4g} for {share:.0%} of the cutting"
            return


def _pauses(values: np.ndarray, section: slice) -> list[int]:
    """Where the tool leaves the work between two passes, by the sensors that fall quiet."""
    length = max(values.shape[1] // _BLOCKS, _SHORTEST_BLOCK)
    count = values.shape[1] // length
    inside = slice(-(-section.start // length), section.stop // length)
    if inside.stop - inside.start < _PASS_BLOCKS or inside.stop - inside.start == count:
        return []
    with np.errstate(all="ignore"):
        spread = np.stack([row[: count * length].reshape(count, -1).std(axis=1) for row in values])
        spread /= np.median(spread[:, inside], axis=1, keepdims=True)
    telling = spread[np.isfinite(spread).all(axis=1) & (spread.min(axis=1) < _IDLE)]
    if not len(telling):
        return []
    level = np.median(telling, axis=0)
    ends = [
        b for a, b in stretches(level >= _IDLE) if (level[a:b] > _CUTTING).sum() >= _PASS_BLOCKS
    ]
    return [int(end * length) for end in ends[:-1]] if len(ends) <= _MOST_PASSES else []

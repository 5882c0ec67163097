"""How many passes a recording holds, and roughly where.

Neither a pass's length nor its force is known, so both are searched: for each length of block and
each threshold, the stretches above the threshold are counted. Passes are what gives the same count
over a wide range of thresholds.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jtool.features.passes.activity import log_activity
from jtool.features.passes.blocks import Blocks
from jtool.threads import side_by_side

_STEP = 0.05  # between thresholds, in the logarithm of the activity
_NARROWEST = 0.3  # range of thresholds that a count must hold for
_WIDE = 0.5  # a range that is good enough however wide another count's is
_PASS_BLOCKS = 8  # the fewest in a typical pass
_BURST = 1 / 5  # of a typical pass: anything shorter is a rapid move or a knock
_FLICKER = 1 / 200  # of a typical pass: a shorter pause is none
_FAINT = np.log(3)  # below the passes around it
_DIP = np.log(5)  # a fall by less may lie within a pass
_TOOTH_SECONDS = 0.25  # the longest time from tooth to tooth: one tooth at 240 rpm
_TEETH = 16  # the fewest blows in a pass


class Count(NamedTuple):
    """One way of reading a recording."""

    passes: np.ndarray  # [pass, 2], in samples; an unfinished one stops past the end
    faint: np.ndarray  # [pass]: whether it is far weaker than the others, as an air cut is
    bursts: int = 0  # loud stretches that are too short to be passes
    threshold: float = 0.0  # above the quietest block
    width: float = 0.0  # of the range of thresholds that gives this many


def count_passes(blocks: Blocks, rate: float | None, shortest_pause: float) -> Count:
    """The likeliest reading. `shortest_pause` is in samples.

    Zeros on all sensors are a dropout if most passes and most pauses then have none. Otherwise they
    are what the sensors read at rest.
    """
    zero = ~(blocks.mean.any(0) | blocks.spread.any(0))
    if zero.any():
        lost = np.convolve(zero, [1, 1, 1])[1:-1] > 0  # a dropout's ends lie inside blocks
        mean, spread = np.where(lost, np.nan, [blocks.mean, blocks.spread])
        count = _likeliest(Blocks(mean, spread, blocks.size), rate, shortest_pause)
        zeros = np.diff(np.searchsorted(np.flatnonzero(zero), count.passes.ravel() // blocks.size))
        if len(zeros) > 1 and max(np.mean(zeros[::2] > 0), np.mean(zeros[1::2] > 0)) <= 0.5:
            return count
    return _likeliest(blocks, rate, shortest_pause)


def _likeliest(blocks: Blocks, rate: float | None, shortest_pause: float) -> Count:
    scales = []
    while blocks.mean.shape[1] >= 2 * _PASS_BLOCKS:
        scales.append(blocks)
        blocks = blocks.merged(2)

    @np.errstate(all="ignore")
    def at_scale(blocks: Blocks) -> list[Count]:
        return list(_readings(blocks, shortest_pause))

    readings = [reading for found in side_by_side(at_scale, scales) for reading in found]
    readings = [
        r for r in readings if not (_are_teeth(r, readings, rate) or _are_dips(r, readings))
    ]
    if not readings:
        return Count(np.empty((0, 2), np.int64), np.empty(0, bool))
    # The most passes, not the widest range: the first passes of a new tool may be faint, and a
    # spindle that turns in the air is loud beside one that stands.
    least = min(max(reading.width for reading in readings) / 3, _WIDE)
    return max((r for r in readings if r.width >= least), key=lambda r: len(r.passes))


def stretches(mask: np.ndarray) -> np.ndarray:
    """The start and stop `[stretch, 2]` of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _readings(blocks: Blocks, shortest_pause: float) -> Iterator[Count]:
    if (activity := log_activity(blocks)) is None:
        return
    thresholds = np.arange(activity.min(), activity.max(), _STEP)
    found = (_tidied(stretches(activity > t), shortest_pause / blocks.size) for t in thresholds)
    for count, group in groupby(zip(thresholds, found, strict=True), lambda pair: len(pair[1])):
        alike = list(group)
        if count and (width := len(alike) * _STEP) >= _NARROWEST:
            threshold, passes = alike[len(alike) // 2]
            levels = np.array([np.median(activity[start:stop]) for start, stop in passes])
            beside = np.median(sliding_window_view(np.pad(levels, 4, "reflect"), 9), axis=1)
            loud = stretches(activity > threshold)
            outside = np.searchsorted(passes.ravel(), loud[:, 0], "right") % 2 == 0
            bursts = outside & (np.diff(loud)[:, 0] >= _BURST / 4 * _typical(passes))
            passes[passes == len(activity)] += 1  # it goes on into the samples that fill no block
            faint, height = levels < beside - _FAINT, threshold - activity.min()
            yield Count(passes * blocks.size, faint, int(bursts.sum()), height, width)


def _tidied(found: np.ndarray, shortest_pause: float) -> np.ndarray:
    """The passes among the stretches: without flicker and bursts, and with re-entries joined."""
    if not len(found):
        return found
    found = _joined(found, _pauses(found) < max(_FLICKER * _typical(found), shortest_pause))
    if (typical := _typical(found)) < _PASS_BLOCKS:
        return found[:0]
    # Each end of a stretch may be rounded out by a block.
    is_pass = np.diff(found)[:, 0] - 2 >= _BURST * typical
    if is_pass.sum() > 2:
        # A pause far shorter than the others, within the length of one pass, is a re-entry.
        brief = _pauses(found) < min(np.median(_pauses(found[is_pass])) / 2, typical / 10)
        found = _joined(found, brief & (found[1:, 1] - found[:-1, 0] < 1.3 * typical))
    return found[np.diff(found)[:, 0] - 2 >= _BURST * typical]


def _typical(found: np.ndarray) -> float:
    """A median length, which neither many flickers nor one very long stretch decide."""
    lengths = np.sort(np.diff(found)[:, 0])
    weights = np.sqrt(lengths).cumsum()
    return lengths[np.searchsorted(weights, weights[-1] / 2)]


def _pauses(found: np.ndarray) -> np.ndarray:
    return found[1:, 0] - found[:-1, 1]


def _joined(found: np.ndarray, across: np.ndarray) -> np.ndarray:
    return np.column_stack([found[np.r_[True, ~across], 0], found[np.r_[~across, True], 1]])


def _are_teeth(reading: Count, others: list[Count], rate: float | None) -> bool:
    """Whether these follow each other as fast as teeth do, and many make up a longer pass."""
    count = len(reading.passes)
    if not any(count >= _TEETH * len(other.passes) for other in others):
        return False
    period = np.median(np.diff(reading.passes[:, 0]))
    return rate is not None and period < _TOOTH_SECONDS * rate


def _are_dips(reading: Count, others: list[Count]) -> bool:
    """Whether shallow dips part these, where a lower threshold joins them by twos or a few more."""
    return reading.width < _DIP and any(
        max(len(reading.passes) / 6, 2) <= len(other.passes) <= len(reading.passes) / 1.8
        and other.threshold + other.width / 2 < reading.threshold
        and other.width > 0.7 * reading.width
        for other in others
    )

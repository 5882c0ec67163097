"""How hard the tool works in each block of a recording, by the sensors that agree on it."""

import numpy as np

from jtool.features.passes.blocks import Blocks, bridged

_RARE = 0.001  # of the blocks: less than this is neither the idle state nor the cutting one
_CONTRAST = 2.0  # between cutting and idle, in a sensor that tells them apart
_RANGE = 30  # times below or above a sensor's median, everything is equally quiet or loud
_AGREEMENT = 0.5  # the least correlation with the leading sensor


def log_activity(blocks: Blocks) -> np.ndarray | None:
    """`[block]`: the median logarithm of the telling sensors' activity. None if none is telling.

    A sensor's activity is its vibration where that changes, since a dynamometer's level drifts
    over a long recording. Otherwise it is the distance of its level from the idle one.
    """
    mean, spread = bridged(blocks.mean), bridged(blocks.spread)
    spread = np.where(_is_clipped(mean, spread), spread.max(1, keepdims=True), spread)
    vibration = _logarithm(spread)
    vibrates = _has_contrast(vibration, blocks.size) & ~_follows_slope(mean, spread, vibration)
    loudness = vibration[vibrates] if vibrates.any() else _logarithm(np.hypot(mean, spread))
    loudness = loudness.sum(0)
    idle = np.median(mean[:, loudness <= np.quantile(loudness, 20 * _RARE)], axis=1, keepdims=True)
    activity = np.where(vibrates[:, None], vibration, _logarithm(np.hypot(mean - idle, spread)))
    activity = activity[_has_contrast(activity, blocks.size)]
    if not len(activity):
        return None
    agreement = np.atleast_2d(np.corrcoef(activity))
    leader = (agreement.clip(0) @ _separation(activity)).argmax()
    return np.median(activity[agreement[leader] >= _AGREEMENT], axis=0)


def _is_clipped(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The blocks at a level where a sensor's range ends, as flat blocks at its top show."""
    size = np.abs(mean)
    limit = np.max(size, axis=1, keepdims=True, where=spread < 1e-6 * size, initial=0)
    low, high = np.quantile(size, [20 * _RARE, 0.9], axis=1, keepdims=True)
    return (limit >= high) & (limit > low) & (np.abs(size - limit) < 0.03 * (limit - low))


def _logarithm(measure: np.ndarray) -> np.ndarray:
    """The logarithm of each row, less what stands out for only one block."""
    padded = np.pad(measure, [(0, 0), (1, 1)], mode="edge")
    before, after = padded[:, :-2], padded[:, 2:]
    measure = measure.clip(np.minimum(before, after), np.maximum(before, after))
    middle, high = np.quantile(measure, [0.5, 1 - _RARE], axis=1, keepdims=True)
    scale = np.where(middle > 0, middle, np.where(high > 0, high, 1))
    return np.log(measure.clip(scale / _RANGE, scale * _RANGE))


def _has_contrast(logarithms: np.ndarray, size: int) -> np.ndarray:
    """`[sensor]`: where loud and quiet differ by more than chance allows in blocks of this size."""
    low, high = np.quantile(logarithms, [_RARE, 1 - _RARE], axis=1)
    return high - low > max(np.log(_CONTRAST), 5 / size**0.5)


def _follows_slope(mean: np.ndarray, spread: np.ndarray, vibration: np.ndarray) -> np.ndarray:
    """`[sensor]`: where the spread of the loud blocks is only the rise or fall of the level."""
    loud = vibration > np.quantile(vibration, [_RARE, 1 - _RARE], axis=1).mean(0)[:, None]
    sloped = spread < np.abs(np.gradient(mean, axis=1))
    return 2 * (loud & sloped).sum(1) > loud.sum(1)


def _separation(rows: np.ndarray) -> np.ndarray:
    """The share of each row's variance that two states explain at best (Otsu's criterion)."""
    count = rows.shape[1]
    sums = np.sort(rows - rows.mean(1, keepdims=True), axis=1).cumsum(1)[:, :-1]
    lower = np.arange(1, count)
    return (sums**2 / (lower * (count - lower))).max(1) / rows.var(1)

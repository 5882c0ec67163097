"""Where exactly a pass starts and stops, from that pass and the idle time before it alone."""

from typing import Any

import numpy as np

from jtool.features.passes.blocks import Blocks, bridged

_BLOCKS = 256  # to twice as many, in a pass
_SHORTEST = 32  # samples in a block, unless a pass would then have fewer blocks than this
_REACH = 4  # idle time is looked for within a pass's length over this
_OUT, _IN = 1 / 3, 2 / 3  # of the way from idle to cutting
_ROUNDS = 6


def exact_edges(values: Any, start: int, stop: int, low: int, high: int) -> tuple[int, int]:
    """Better edges than the rough `start` and `stop`, between the limits `low` and `high`.

    Edges give the levels of idle and cutting, which give new edges. Repeating that until nothing
    moves leaves no trace of the rough ones.
    """
    reach = (stop - start) // 2
    low, high = max(low, start - reach), min(high, stop + reach)
    size = 0
    for _ in range(_ROUNDS):
        if size != (size := _block_size(stop - start)):
            first = -(-low // size) * size  # blocks lie alike wherever the limits are
            blocks = Blocks.of(values, first, high, size)
            mean, spread = bridged(blocks.mean), bridged(blocks.spread)
        inside = max((start - first) // size, 0), min((stop - first) // size, mean.shape[1])
        before, after = _edges(mean, spread, *inside)
        moved = (
            start if before is None else first + before * size,
            stop if after is None else first + after * size,
        )
        if moved == (start, stop):
            break
        start, stop = moved
    return start, stop


def _block_size(length: int) -> int:
    """A power of two, so that a small change in a pass's length seldom changes it."""
    size = max(length // _BLOCKS, min(_SHORTEST, length // _SHORTEST), 2)
    return 1 << size.bit_length() - 1


def _edges(
    mean: np.ndarray, spread: np.ndarray, start: int, stop: int
) -> tuple[int | None, int | None]:
    """The blocks where the pass from about `start` to `stop` does so; None where none shows it."""
    earlier = np.arange(max(start - (stop - start) // _REACH, 0), start)
    if not len(earlier):
        return None, None
    usual = np.median(spread[:, start:stop], axis=1, keepdims=True)
    quiet = earlier[np.nan_to_num(spread[:, earlier] / usual).clip(max=1).sum(0).argmin()]
    distance = np.hypot(mean - mean[:, quiet, None], spread)
    level = np.median(distance[:, start:stop], axis=1)
    telling = 2 * distance[:, quiet] < level
    if not telling.any():
        return None, None
    activity = (distance[telling] / level[telling, None]).clip(max=1).mean(0)
    activity = (activity - activity[quiet]) / (1 - activity[quiet])
    cutting, idle = start + np.flatnonzero(activity[start:stop] > _IN), activity < _OUT
    if not len(cutting):
        return None, None
    later = np.flatnonzero(idle[cutting[-1] :]) + cutting[-1]
    return int(np.flatnonzero(idle[: cutting[0]])[-1]) + 1, int(later[0]) if len(later) else None

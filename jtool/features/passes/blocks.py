"""A recording summed up as the level and the vibration of each sensor in blocks of samples."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jtool.threads import side_by_side

_PIECE = 1 << 20  # values that are read at a time
_MOST = 1 << 18  # blocks in an overview


class Blocks(NamedTuple):
    """Both arrays are `[sensor, block]`, and NaN where a block lacks over half of its samples."""

    mean: np.ndarray
    spread: np.ndarray  # the standard deviation
    size: int  # samples in a block

    @classmethod
    def of(cls, values: Any, start: int, stop: int, size: int, apply: Callable = map) -> "Blocks":
        """The whole blocks in `values[:, start:stop]`. `apply` maps over its pieces."""
        sensors = values.shape[0]
        stop -= (stop - start) % size
        step = max(_PIECE // (sensors * size), 1) * size

        @np.errstate(all="ignore")
        def of_piece(first: int) -> np.ndarray:
            piece = np.array(values[:, first : min(first + step, stop)], np.float64, order="C")
            return _moments(piece.reshape(sensors, -1, size))

        parts = [np.empty((2, sensors, 0)), *apply(of_piece, range(start, stop, step))]
        mean, variance = np.concatenate(parts, axis=2)
        return cls(mean, np.sqrt(variance), size)

    def merged(self, count: int) -> "Blocks":
        """Blocks that are `count` times as long."""
        whole = self.mean.shape[1] // count
        shape = len(self.mean), whole, count
        mean, between = _moments(self.mean[:, : whole * count].reshape(shape))
        within, _ = _moments(self.spread[:, : whole * count].reshape(shape) ** 2)
        return Blocks(mean, np.sqrt(between + within), self.size * count)


class Overview:
    """The blocks of a whole recording, which get longer as it grows, to stay few."""

    def __init__(self, shortest: int) -> None:
        self._shortest = shortest  # samples in a block
        self._blocks: Blocks | None = None

    def of(self, values: Any) -> Blocks:
        """The blocks of `values`, which begin with those of the call before."""
        known = self._blocks or Blocks.of(values, 0, 0, self._shortest)
        while values.shape[1] > _MOST * known.size:
            known = known.merged(2)
        done = known.mean.shape[1] * known.size
        new = Blocks.of(values, done, values.shape[1], known.size, side_by_side)
        mean, spread = np.hstack([known.mean, new.mean]), np.hstack([known.spread, new.spread])
        self._blocks = Blocks(mean, spread, known.size)
        return self._blocks


def bridged(rows: np.ndarray) -> np.ndarray:
    """`rows` with a straight line across each stretch of NaN. A row of only NaN becomes zeros."""
    places, rows = np.arange(rows.shape[1]), rows.copy()
    for row, known in zip(rows, np.isfinite(rows), strict=True):
        if not known.all():
            row[:] = np.interp(places, places[known], row[known]) if known.any() else 0
    return rows


def _moments(x: np.ndarray) -> np.ndarray:
    """The mean and the variance of the finite values along the last axis, if half are."""
    mean = x.mean(-1)
    if np.isfinite(mean).all():
        centred = x - mean[..., None]
        return np.stack([mean, np.vecdot(centred, centred) / x.shape[-1]])
    known = np.isfinite(x)
    known &= 2 * known.sum(-1, keepdims=True) >= x.shape[-1]
    mean = x.sum(-1, where=known) / known.sum(-1)
    return np.stack([mean, ((x - mean[..., None]) ** 2).sum(-1, where=known) / known.sum(-1)])

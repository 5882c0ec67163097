"""Finding the passes in a continuous recording `[sensor, sample]`, in NumPy and bounded memory.

The whole recording decides how many passes there are (`count`). Each pass's own surroundings then
decide where it starts and stops (`edges`), so a later pass does not move an earlier one.
"""

from bisect import bisect_left
from functools import partial
from typing import Any

import numpy as np

from jtool.features.passes.blocks import Overview
from jtool.features.passes.count import Count, count_passes
from jtool.features.passes.edges import exact_edges
from jtool.threads import side_by_side

__all__ = ["PassFinder", "find_passes"]

_SLOW = 200  # Hz; a controller's log has few samples in a pass
_MARGIN = 0.03  # of a pass's length: the idle time that is kept on each side of it


def find_passes(
    values: Any, sample_rate: float | None = None, *, shortest_pause: float = 0.0
) -> np.ndarray:
    """The start and stop `[pass, 2]` of each pass in `values [sensor, sample]`.

    `values` is read a piece at a time, so it may be a memory map or an HDF5 data set. A pass comes
    with a little idle time on each side, as a file of that one cut would have. `sample_rate`, in
    Hz, helps to tell the blows of single teeth from passes. A pause of under `shortest_pause`
    seconds does not end a pass. A recording that never changes between idle and cutting has none.

    >>> noise = np.random.default_rng(0).normal(size=(2, 30_000))
    >>> loudness = np.tile(np.repeat([1, 20, 1], [1000, 8000, 1000]), 3)
    >>> find_passes(noise * loudness, sample_rate=1000).round(-3).tolist()
    [[1000, 9000], [11000, 19000], [21000, 29000]]
    """
    values = values if hasattr(values, "shape") else np.asarray(values)
    return PassFinder(sample_rate, shortest_pause).find(values)


class PassFinder:
    """`find_passes` for a recording that grows: each call reads only what is new."""

    count: Count  # of the last call

    def __init__(self, sample_rate: float | None = None, shortest_pause: float = 0.0) -> None:
        if shortest_pause and not sample_rate:
            raise ValueError("shortest_pause is in seconds, and so needs the sample rate")
        self._rate, self._pause = sample_rate, shortest_pause * (sample_rate or 0)
        self._overview = Overview(4 if sample_rate and sample_rate < _SLOW else 32)
        self._settled: list[tuple[int, int]] = []

    def find(self, values: Any, *, growing: bool = False) -> np.ndarray:
        """The passes in `values`, which begin with those of the call before.

        With `growing`, a last pass that may not be over is left out.
        """
        if len(values.shape) != 2 or values.shape[0] > max(values.shape[1], 256):
            raise ValueError(f"signals need the shape [sensor, sample], not {values.shape}")
        samples = values.shape[1]
        with np.errstate(all="ignore"):
            self.count = count_passes(self._overview.of(values), self._rate, self._pause)
            rough = self.count.passes.clip(max=samples)
            limits = np.column_stack([np.r_[0, rough[:-1, 1]], np.r_[rough[1:, 0], samples]])
            edges = side_by_side(partial(self._edges, values), rough, limits[: len(rough)])
        if edges:
            start, stop = edges[-1]
            is_over = samples - stop >= max(2 * _MARGIN * (stop - start), self._pause)
            self._settled = edges if is_over else edges[:-1]
        return _with_margins(edges, samples)[: len(self._settled) if growing else None]

    @np.errstate(all="ignore")
    def _edges(self, values: Any, rough: np.ndarray, limits: np.ndarray) -> tuple[int, int]:
        """The edges that an earlier call found for this pass, or else new ones."""
        slack = _MARGIN * (rough[1] - rough[0])
        nearest = bisect_left(self._settled, (rough[0] - slack,))
        for edges in self._settled[nearest : nearest + 1]:
            if np.abs(rough - edges).max() < slack:
                return edges
        return exact_edges(values, *rough.tolist(), *limits.tolist())


def _with_margins(edges: list[tuple[int, int]], samples: int) -> np.ndarray:
    starts, stops = np.array(edges, np.int64).reshape(-1, 2).T
    margins = (_MARGIN * (stops - starts)).astype(np.int64)
    middles = (stops[:-1] + starts[1:]) // 2
    earliest, latest = np.r_[0, middles], np.r_[middles, samples]
    starts, stops = np.maximum(starts - margins, earliest), np.minimum(stops + margins, latest)
    return np.column_stack([starts, stops])

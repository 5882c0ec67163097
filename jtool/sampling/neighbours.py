"""Nearest neighbours and distances, in blocks: no full distance matrix is ever held."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_BLOCK = 2**21  # distances held at a time


class Neighbours(NamedTuple):
    """Each row's neighbours, nearest first. A small pool gives fewer than were asked for."""

    distances: np.ndarray  # [row, k]
    indices: np.ndarray  # [row, k]

    def take(self, rows: np.ndarray) -> "Neighbours":
        return Neighbours(self.distances[rows], self.indices[rows])


def nearest(queries: np.ndarray, pool: np.ndarray, k: int) -> Neighbours:
    """The `k` rows of `pool` nearest to each query."""
    from sklearn.neighbors import NearestNeighbors

    return Neighbours(
        *NearestNeighbors(n_neighbors=min(k, len(pool))).fit(pool).kneighbors(queries)
    )


def nearest_others(members: np.ndarray, pool: np.ndarray, k: int) -> Neighbours:
    """Like `nearest` for rows that are in the pool, leaving out each row itself or a twin of it."""
    distances, indices = nearest(members, pool, k + 1)
    return Neighbours(distances[:, 1:], indices[:, 1:])


def after_deletion(own: Neighbours, X: np.ndarray, kept: np.ndarray) -> Neighbours:
    """Turn neighbours within `X` into those within `X[kept]`, searching only where one was lost."""
    k = min(own.indices.shape[1], len(kept) - 1)
    position = np.full(len(X), -1)
    position[kept] = np.arange(len(kept))
    distances, indices = own.distances[kept, :k], position[own.indices[kept, :k]]
    stale = (indices < 0).any(1)
    if stale.any():
        distances[stale], indices[stale] = nearest_others(X[kept[stale]], X[kept], k)
    return Neighbours(distances, indices)


def majority_count(own: Neighbours, other: Neighbours, k: int) -> np.ndarray:
    """How many of each minority row's `k` nearest are majority rows. Its own class wins ties."""
    order = np.hstack([own.distances, other.distances]).argsort(1, kind="stable")
    return (order[:, :k] >= own.distances.shape[1]).sum(1)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows, each of which has a bounded number of distances to `columns` others."""
    step = max(1, _BLOCK // columns)
    return (slice(start, start + step) for start in range(0, rows, step))


def distance_factors(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows `left` and `right` whose products are the squared distances from `a` to `b`."""
    left = np.c_[-2 * a, (a * a).sum(1), np.ones(len(a))]
    return left, np.c_[b, np.ones(len(b)), (b * b).sum(1)]


def distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The distances [left, right] between rows of `distance_factors`."""
    squared = left @ right.T
    return np.sqrt(np.abs(squared, out=squared), out=squared)  # rounding can turn 0 negative

"""Sub-clusters of a minority class, inside which rows are blended."""

import numpy as np

from jtool.sampling.neighbours import blocks, distance_factors, distances

MAX_ROWS = 20_000  # average linkage holds every pair's distance twice: 8 · rows² bytes


def cluster(X: np.ndarray, reach: float) -> np.ndarray:
    """Each row's cluster, by average linkage up to `reach` × the mean nearest-neighbour distance.

    Equal rows count once, since their distance of 0 would stop all merging.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    X, inverse = np.unique(X, axis=0, return_inverse=True)
    if len(X) == 1:
        return np.zeros(len(inverse), np.intp)
    pairs, nearest = _pair_distances(X)
    return fcluster(linkage(pairs, "average"), reach * nearest.mean(), "distance")[inverse.ravel()]


def partners(clusters: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of `rows`, another random row of its cluster, or itself where it is alone."""
    order = clusters.argsort(kind="stable")
    sizes = np.bincount(clusters)
    start, size = (sizes.cumsum() - sizes)[clusters[rows]], sizes[clusters[rows]]
    place = order.argsort()[rows] - start
    return order[start + (place + rng.integers(1, np.maximum(size, 2))) % size]


def _pair_distances(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What SciPy's `pdist` gives, by matrix products, and each row's least distance."""
    count = len(X)
    left, right = distance_factors(X, X)
    pairs, nearest = np.empty(count * (count - 1) // 2), np.full(count, np.inf)
    filled = 0
    for rows in blocks(count, count):
        block = distances(left[rows], right[rows.start :])
        np.fill_diagonal(block, np.inf)
        nearest[rows] = np.minimum(nearest[rows], block.min(1))
        nearest[rows.start :] = np.minimum(nearest[rows.start :], block.min(0))
        for row, line in enumerate(block, 1):
            pairs[filled : filled + len(line) - row] = line[row:]
            filled += len(line) - row
    return pairs, nearest

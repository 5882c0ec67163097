"""MWMOTE (Barua et al., 2014): blend the minority rows that majority rows at the boundary face."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jtool.errors import JtoolError
from jtool.sampling import clusters
from jtool.sampling.base import Oversampler, Synthesis
from jtool.sampling.neighbours import (
    Neighbours,
    after_deletion,
    blocks,
    distance_factors,
    distances,
    majority_count,
    nearest,
    nearest_others,
)


@dataclass(kw_only=True)
class MWMOTE(Oversampler):
    """Delete suspected noise, weight the boundary rows, and blend them within their clusters.

    Attributes:
        noise_neighbours: A row is a suspect if this many of its nearest are all majority rows.
        k1: The majority neighbours of each minority row, which form the majority's boundary.
        k2: The minority neighbours of each row of that boundary; None is half the minority.
        closeness_cutoff: Cf, the largest value of dimension / distance that counts.
        cluster_reach: Clusters merge up to this multiple of the mean nearest-neighbour distance.
    """

    noise_neighbours: int = 5
    k1: int = 3
    k2: int | None = None
    closeness_cutoff: float = 5.0
    cluster_reach: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_whole("noise_neighbours", "k1", *(() if self.k2 is None else ("k2",)))
        self._check_real("closeness_cutoff", "cluster_reach")

    def _synthesise(
        self, minority: np.ndarray, majority: np.ndarray, rng: np.random.Generator
    ) -> Synthesis:
        if len(minority) > clusters.MAX_ROWS:
            raise JtoolError(
                f"a minority class has {len(minority):,} rows, but {type(self).__name__} clusters "
                f"at most {clusters.MAX_ROWS:,}; use fewer rows, or SMOTE or ADASYN"
            )
        own = nearest_others(minority, minority, self._most_neighbours())
        other = nearest(minority, majority, self._most_neighbours())
        k = self.noise_neighbours
        suspects = np.flatnonzero(majority_count(own, other, k) == k)
        noise, gmeans = self._noise(minority, majority, suspects, own, other, rng)

        kept = np.delete(np.arange(len(minority)), noise)
        own, other = after_deletion(own, minority, kept), other.take(kept)
        minority = minority[kept]
        boundary = majority[np.unique(other.indices[:, : self.k1])]
        k2 = min(self.k2 or (len(kept) + 1) // 2, len(kept))
        weights = selection_weights(minority, boundary, k2, self.closeness_cutoff)
        total = self._shortfall(len(kept), len(majority))
        counts = self._counts(weights / weights.sum(), total, own, other, rng)

        first = np.repeat(np.arange(len(kept)), counts)
        second = clusters.partners(clusters.cluster(minority, self.cluster_reach), first, rng)
        return Synthesis(kept, kept[first], kept[second], rng.random(total), len(suspects), gmeans)

    def _most_neighbours(self) -> int:
        return max(self.noise_neighbours, self.k1)

    def _noise(
        self,
        minority: np.ndarray,
        majority: np.ndarray,
        suspects: np.ndarray,
        own: Neighbours,
        other: Neighbours,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, Mapping[int, float]]:
        """The rows to delete, and the G-means that chose them. A class is never wiped out."""
        return suspects if len(suspects) < len(minority) else suspects[:0], {}

    def _counts(
        self,
        probability: np.ndarray,
        total: int,
        own: Neighbours,
        other: Neighbours,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """How many of the `total` new rows start from each minority row."""
        return rng.multinomial(total, probability)


def selection_weights(
    minority: np.ndarray, boundary: np.ndarray, k2: int, cutoff: float
) -> np.ndarray:
    """Each minority row's sum of closeness × density over the majority's `boundary` rows.

    Closeness is min(dimension / distance, cutoff) / cutoff for a boundary row's `k2` nearest (and
    any tied with the last), else 0. Density is closeness over its sum for that boundary row. So the
    weight is positive exactly on the minority's boundary. The paper's factor CMAX scales all
    weights alike and is left out.
    """
    left, right = distance_factors(boundary, minority)
    saturated = minority.shape[1] / cutoff
    weights = np.zeros(len(minority))
    for rows in blocks(len(boundary), len(minority)):
        block = distances(left[rows], right)
        inside = block <= np.partition(block, k2 - 1)[:, k2 - 1, None]
        closeness = np.divide(saturated, np.maximum(block, saturated, out=block), out=block)
        closeness *= inside
        weights += (1 / closeness.sum(1)) @ np.square(closeness, out=closeness)
    return weights

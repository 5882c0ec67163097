"""IMWMOTE, from "Tool State Recognition Based on POGNN-GRU under Unbalanced Data"."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from jtool.sampling import noise
from jtool.sampling.mwmote import MWMOTE
from jtool.sampling.neighbours import Neighbours, majority_count


@dataclass(kw_only=True)
class IMWMOTE(MWMOTE):
    """MWMOTE that deletes only the suspects that harm a classifier, and counts as ADASYN does.

    Attributes:
        density_neighbours: k′, the neighbours in each class whose distances enter equation 1.
        distance_weight: w, equation 1's weight of centre distances against densities.
        search_steps: The most deletion counts that the G-mean search tries.
        smote_neighbours: The neighbours that SMOTE blends with during that search.
        svm_penalty: C of that search's SVM. Lower it where features outnumber rows.
        k3: The neighbours in which a boundary row's share α of majority rows is counted.
        probability_weight: λ, the weight of MWMOTE's probability against α.
    """

    density_neighbours: int = 5
    distance_weight: float = 0.5
    search_steps: int = 20
    smote_neighbours: int = 5
    svm_penalty: float = 1.0
    k3: int = 5
    probability_weight: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_whole("density_neighbours", "smote_neighbours", "k3")
        self._check_whole("search_steps", least=2)
        self._check_real("svm_penalty")
        self._check_real("distance_weight", "probability_weight", most=1, zero=True)

    def _most_neighbours(self) -> int:
        mine = self.density_neighbours, self.smote_neighbours, self.k3
        return max(super()._most_neighbours(), *mine)

    def _noise(
        self,
        minority: np.ndarray,
        majority: np.ndarray,
        suspects: np.ndarray,
        own: Neighbours,
        other: Neighbours,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, Mapping[int, float]]:
        if len(suspects) == 0:
            return suspects, {}
        centres = np.stack([minority.mean(0), majority.mean(0)])
        to_centres = np.linalg.norm(minority[suspects] - centres[:, None], axis=-1)
        densities = [n.distances[suspects, : self.density_neighbours].mean(1) for n in (own, other)]
        values = noise.decision_values(to_centres, np.stack(densities), self.distance_weight)
        ranked = suspects[values.argsort(kind="stable")]

        # The G-mean ignores deleted rows, so unchecked it would delete an overlapping class whole.
        most = min(len(ranked), len(minority) // 2)
        counts = np.linspace(0, most, min(self.search_steps, most + 1)).round().astype(int).tolist()
        near = Neighbours(*(part[:, : self.smote_neighbours] for part in own))
        deletions = [ranked[:count] for count in counts]
        trials = noise.balanced_trials(minority, majority, near, deletions, self.svm_penalty, rng)
        gmeans = self._gmeans(trials)
        return ranked[: counts[np.argmax(gmeans)]], dict(zip(counts, gmeans, strict=True))

    def _gmeans(self, trials: Iterable[noise.Trial]) -> list[float]:
        return noise.gmeans(trials)

    def _counts(
        self,
        probability: np.ndarray,
        total: int,
        own: Neighbours,
        other: Neighbours,
        rng: np.random.Generator,
    ) -> np.ndarray:
        alpha = majority_count(own, other, self.k3) * (probability > 0)
        hardness = alpha / alpha.sum() if alpha.any() else probability
        weight = self.probability_weight
        return apportion(weight * probability + (1 - weight) * hardness, total)


def apportion(shares: np.ndarray, total: int) -> np.ndarray:
    """Whole numbers in proportion to `shares` that sum to `total`: largest remainders round up."""
    exact = shares / shares.sum() * total
    counts = exact.astype(np.intp)
    counts[(counts - exact).argsort(kind="stable")[: total - counts.sum()]] += 1
    return counts

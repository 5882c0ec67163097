"""SMOTE and ADASYN, run by imbalanced-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jtool.sampling.base import Oversampler, Synthesis


@dataclass(kw_only=True)
class SMOTE(Oversampler):
    """Blend random minority rows with one of their nearest minority `neighbours`."""

    neighbours: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_whole("neighbours")

    def _synthesise(
        self, minority: np.ndarray, majority: np.ndarray, rng: np.random.Generator
    ) -> Synthesis:
        total = self._shortfall(len(minority), len(majority))
        return Synthesis(np.arange(len(minority)), *self._blends(minority, majority, total, rng))

    def _blends(
        self, minority: np.ndarray, majority: np.ndarray, total: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        from imblearn import over_sampling

        return self._trace(over_sampling.SMOTE, "k_neighbors", minority, majority, total)

    def _trace(
        self, method: type, search: str, minority: np.ndarray, majority: np.ndarray, total: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Run a sampler of imbalanced-learn, and find `first`, `second` and `mu` of its new rows.

        It is given a sparse identity matrix for data and, as its argument `search`, a neighbour
        search that looks the real rows up. Each row that it makes then holds its parents' weights.
        """
        from scipy.sparse import csr_matrix, identity
        from sklearn.neighbors import NearestNeighbors

        X = np.concatenate([minority, majority])

        class Search(NearestNeighbors):
            def fit(self, rows: csr_matrix) -> Any:
                return super().fit(rows @ X)

            def kneighbors(self, rows: csr_matrix, **options: Any) -> Any:
                return super().kneighbors(rows @ X, **options)

        sampler = method(
            sampling_strategy={1: len(minority) + total},
            random_state=np.random.RandomState(np.random.MT19937(self.seed)),
            **{search: Search(n_neighbors=min(self.neighbours + 1, len(minority)))},
        )
        y = np.repeat([1, 0], [len(minority), len(majority)])
        made = sampler.fit_resample(identity(len(X), format="csr"), y)[0][len(X) :]
        first, second = made.indptr[:-1], made.indptr[1:] - 1  # one entry where a row is a copy
        return made.indices[first], made.indices[second], made.data[second]


@dataclass(kw_only=True)
class ADASYN(SMOTE):
    """SMOTE that starts more often from rows with majority rows among their `neighbours`.

    Where no row has one, all rows are alike and this is SMOTE.
    """

    def _blends(
        self, minority: np.ndarray, majority: np.ndarray, total: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        from imblearn import over_sampling

        # It rounds each row's count, and so can fall short. Ask for more, and draw `total` of them.
        try:
            first, second, mu = self._trace(
                over_sampling.ADASYN, "n_neighbors", minority, majority, total + len(minority)
            )
        except RuntimeError:  # how it reports fully separated classes
            return super()._blends(minority, majority, total, rng)
        drawn = rng.permutation(len(mu))[:total]
        return first[drawn], second[drawn], mu[drawn]

"""IMWMOTE on three wear states, from features to the balanced set.

The peer is the same method with scikit-learn's `LinearSVC` in the G-mean search, one fit on each
core. It shares all other steps, which already are scikit-learn's, SciPy's and NumPy's.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from jtool.benchmark.case import Case, Side
from jtool.benchmark.sizes import Sizes
from jtool.sampling import IMWMOTE
from jtool.sampling.neighbours import blocks
from jtool.sampling.noise import Trial

FEATURES = 210
STATE_ENDS = (0.06, 0.63)  # shares of a tool's life, as in PHM2010
MAJORITY = 1


def cases(sizes: Sizes) -> list[Case]:
    rows = 5_000 if sizes.quick else 20_000
    return [
        Case(
            name="oversample",
            work=f"IMWMOTE, {rows:,} simulated samples × {FEATURES}, 3 classes, float64",
            jtool=partial(_side, IMWMOTE, rows),
            peers={"numpy": partial(_side, _WithLinearSVC, rows)},
            floor=partial(_floor, rows),
            targets={"numpy": 2.0},
        )
    ]


class _WithLinearSVC(IMWMOTE):
    def _gmeans(self, trials: Iterable[Trial]) -> list[float]:
        from sklearn.svm import LinearSVC
        from sklearn.utils.parallel import Parallel, delayed

        def gmean(trial: Trial) -> float:
            svm = LinearSVC(dual=False, fit_intercept=False).fit(trial.X, trial.y)
            return trial.gmean(svm.coef_[0])

        return Parallel(n_jobs=-1, prefer="threads")(map(delayed(gmean), trials))


def _samples(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated, z-scored features that drift with a tool's age, with 1% of the labels redrawn."""
    rng = np.random.default_rng(0)
    age = rng.random(rows)
    factors = np.c_[8 * age, 4 * age**3, 2 * np.exp(-20 * age), 0.3 * rng.normal(size=(rows, 13))]
    X = factors @ rng.normal(size=(16, FEATURES)) + rng.normal(size=(rows, FEATURES))
    y = np.digitize(age, STATE_ENDS)
    y[: rows // 100] = rng.integers(3, size=rows // 100)
    return (X - X.mean(0)) / X.std(0), y


def _side(sampler: type[IMWMOTE], rows: int) -> Side:
    run = partial(sampler().fit_resample, *_samples(rows))
    return Side(run, run)


def _floor(rows: int) -> Side:
    """One product of each minority row with its own class and with the majority."""
    X, y = _samples(rows)
    majority = X[y == MAJORITY]
    minorities = [X[y == label] for label in np.unique(y) if label != MAJORITY]

    def run() -> None:
        for minority in minorities:
            for pool in (minority, majority):
                for block in blocks(len(minority), len(pool)):
                    np.matmul(minority[block], pool.T)

    return Side(run)

"""IMWMOTE's noise removal: rank the suspects, and score each number of deletions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jtool.sampling.base import interpolate
from jtool.sampling.neighbours import Neighbours, after_deletion
from jtool.sampling.svm import linear_svm


class Trial(NamedTuple):
    """A balanced training set: the majority, the kept minority, and then rows made by SMOTE."""

    X: np.ndarray  # [row, feature + 1], the last column constant
    y: np.ndarray  # [row], −1 for the majority and 1 for the minority
    real: int  # the rows before the made ones

    def gmean(self, w: np.ndarray) -> float:
        """The geometric mean of both classes' recall on the real rows, for the classifier `w`."""
        y = self.y[: self.real]
        correct = y * (self.X[: self.real] @ w) > 0
        return float(np.sqrt(correct[y > 0].mean() * correct[y < 0].mean()))


def decision_values(centres: np.ndarray, densities: np.ndarray, w: float) -> np.ndarray:
    """Equation 1: the lower a suspect's value, the likelier it is noise.

    Both arguments are [2, suspect], for the minority and then the majority: the distance to the
    class's centre, and the mean distance to its nearest rows. Each is divided by its largest entry.
    """

    def misplacement(distances: np.ndarray) -> np.ndarray:
        own, other = distances / (distances.max() or 1)
        return own * (1 - other)

    return 1 - w * misplacement(centres) - (1 - w) * misplacement(densities)


def balanced_trials(
    minority: np.ndarray,
    majority: np.ndarray,
    own: Neighbours,
    deletions: Iterable[np.ndarray],
    penalty: float,
    rng: np.random.Generator,
) -> Iterator[Trial]:
    """For each set of minority rows to delete, up to half of them, the set that SMOTE balances.

    A row draws the same random numbers in every trial, so that trials differ by their deletions
    and not by luck. Rows are centred and scaled to a mean squared length of 1: otherwise the SVM
    would depend on units, and with many features would learn the noise by heart. Scaling them
    by √`penalty` on top of that is the same as setting the SVM's C.
    """
    rows = np.concatenate([majority, minority])
    rows -= rows.mean(0)
    rows = np.c_[rows / np.sqrt(np.square(rows).sum(1).mean()), np.ones(len(rows))] * penalty**0.5
    size, scaled = len(majority), rows[len(majority) :]
    y = np.repeat([-1.0, 1.0], size)
    shuffled = rng.permutation(len(minority))
    choices, steps = rng.random((2, 2 * size // len(minority) + 1, len(minority)))

    for deleted in deletions:
        kept = shuffled[~np.isin(shuffled, deleted)]
        neighbours = after_deletion(own, minority, kept).indices
        if len(kept) == 1:
            neighbours = np.zeros((1, 1), np.intp)
        turn, row = np.divmod(np.arange(size - len(kept)), len(kept))
        first = kept[row]
        second = kept[neighbours[row, (choices[turn, first] * neighbours.shape[1]).astype(int)]]
        made = interpolate(scaled, first, second, steps[turn, first])
        yield Trial(np.concatenate([rows[:size], scaled[kept], made]), y, size + len(kept))


def gmeans(trials: Iterable[Trial]) -> list[float]:
    """The G-mean of a linear SVM trained on each trial. Each SVM starts from the one before."""
    scores, w = [], None
    for trial in trials:
        w = linear_svm(trial.X, trial.y, np.zeros(trial.X.shape[1]) if w is None else w)
        scores.append(trial.gmean(w))
    return scores

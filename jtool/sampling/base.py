"""What all oversamplers share: input checks, the walk over classes, and the plan they return."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jtool.errors import JtoolError

_LARGEST_VALUE = 1e100  # squared distances must stay finite


@dataclass(frozen=True)
class ClassReport:
    """What happened to one class, which ends with `rows - removed + made` rows."""

    rows: int
    removed: int = 0
    made: int = 0
    suspects: int = 0  # rows suspected of being noise
    gmeans: Mapping[int, float] = field(default_factory=dict)  # suspects deleted → G-mean


@dataclass(frozen=True)
class Plan:
    """A resampled set: the `kept` rows, then one row x[first] + mu · (x[second] − x[first]) each.

    All indices are rows of the input, so a plan made on features applies to raw samples too.
    """

    kept: np.ndarray  # [kept], int, rising
    first: np.ndarray  # [made], int
    second: np.ndarray  # [made], int
    mu: np.ndarray  # [made], float in [0, 1]
    labels: np.ndarray  # [made]
    report: Mapping[Hashable, ClassReport]

    def apply(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The resampled rows and labels. `X` is [row, ...]; integers become floats."""
        X = np.asarray(X)
        if X.dtype.kind != "f":
            X = X.astype(np.float64)
        made = interpolate(X, self.first, self.second, self.mu)
        labels = np.concatenate([np.asarray(y)[self.kept], self.labels])
        return np.concatenate([X[self.kept], made]), labels


class Synthesis(NamedTuple):
    """One class's part of a plan, with indices into that class's rows."""

    kept: np.ndarray
    first: np.ndarray
    second: np.ndarray
    mu: np.ndarray
    suspects: int = 0
    gmeans: Mapping[int, float] = {}


@dataclass(kw_only=True)
class Oversampler(ABC):
    """Grows each smaller class against the largest one, as a two-class problem of its own.

    `beta` is the share of the gap between the two classes' sizes that is filled.
    Distances are Euclidean, so scale the features first.
    """

    seed: int = 0
    beta: float = 1.0

    def __post_init__(self) -> None:
        self._check_whole("seed", least=0)
        self._check_real("beta", most=1)

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The balanced rows and labels, for `X[row, ...]` and `y[row]`. This also sets `report_`.

        >>> from jtool.sampling import IMWMOTE
        >>> X, y = np.random.default_rng(0).random((30, 2)), np.repeat([0, 1], [20, 10])
        >>> np.bincount(IMWMOTE().fit_resample(X + 3 * y[:, None], y)[1]).tolist()
        [20, 20]
        """
        plan = self.plan(X, y)
        self.report_ = plan.report
        return plan.apply(X, y)

    def plan(self, X: ArrayLike, y: ArrayLike) -> Plan:
        """Choose the rows to keep and the pairs to blend. `X` is [row, ...] and `y` is [row].

        >>> from jtool.sampling import SMOTE
        >>> SMOTE().plan([[0], [1], [2], [8], [9]], ["new"] * 3 + ["worn"] * 2).labels.tolist()
        ['worn']
        """
        X, y = _checked_features(X), np.asarray(y)
        classes = _rows_by_class(y, len(X))
        largest = max(classes.values(), key=len)
        centre = X[largest].mean(0)  # distances come from products, which an offset would spoil
        majority = X[largest] - centre

        parts, report = [], {}
        for label, rows in classes.items():
            rng = np.random.default_rng(self.seed)
            if len(rows) in (1, len(largest)):  # no pair to blend, or nothing to make
                copies = np.zeros(self._shortfall(len(rows), len(largest)), np.intp)
                part = Synthesis(np.arange(len(rows)), copies, copies, np.zeros(len(copies)))
            else:
                part = self._synthesise(X[rows] - centre, majority, rng)
            parts.append((rows[part.kept], rows[part.first], rows[part.second], part.mu))
            report[label] = ClassReport(
                len(rows), len(rows) - len(part.kept), len(part.mu), part.suspects, {**part.gmeans}
            )
        kept, first, second, mu = map(np.concatenate, zip(*parts, strict=True))
        return Plan(np.sort(kept), first, second, mu, y[first], report)

    @abstractmethod
    def _synthesise(
        self, minority: np.ndarray, majority: np.ndarray, rng: np.random.Generator
    ) -> Synthesis:
        """Plan one class of two rows or more."""

    def _shortfall(self, minority: int, majority: int) -> int:
        return round(self.beta * (majority - minority))

    def _check_whole(self, *names: str, least: int = 1) -> None:
        for name in names:
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least):
                raise JtoolError(f"{name} must be a whole number of {least} or more, not {value!r}")

    def _check_real(self, *names: str, most: float = np.inf, zero: bool = False) -> None:
        for name in names:
            value = getattr(self, name)
            finite = isinstance(value, Real) and np.isfinite(float(value))
            if not (finite and (0 < value <= most or (zero and value == 0))):
                span = f"{'[' if zero else '('}0, {most}{']' if most < np.inf else ')'}"
                raise JtoolError(f"{name} must be a number in {span}, not {value!r}")


def interpolate(X: np.ndarray, first: np.ndarray, second: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """The rows X[first] + mu · (X[second] − X[first])."""
    start, rows = X[first], X[second]
    rows -= start
    rows *= mu.astype(X.dtype).reshape(-1, *[1] * (X.ndim - 1))
    rows += start
    return rows


def _checked_features(X: ArrayLike) -> np.ndarray:
    try:
        X = np.asarray(X, np.float64)
    except (TypeError, ValueError) as error:
        raise JtoolError(f"X must be an array of numbers: {error}") from error
    if X.ndim < 2 or X.size == 0:
        raise JtoolError(f"X must have rows and features, but its shape is {X.shape}")
    X = X.reshape(len(X), -1)
    usable = np.abs(X) <= _LARGEST_VALUE
    if not usable.all():
        row, column = np.unravel_index(usable.argmin(), X.shape)
        raise JtoolError(
            f"X holds {X[row, column]} in row {row}, column {column}; "
            f"oversampling needs finite values within ±{_LARGEST_VALUE}"
        )
    return X


def _rows_by_class(y: np.ndarray, count: int) -> dict[Hashable, np.ndarray]:
    if y.shape != (count,):
        raise JtoolError(f"y must hold one label for each of {count} rows, not shape {y.shape}")
    classes = defaultdict(list)
    for row, label in enumerate(y.tolist()):
        if label is None or label != label:
            raise JtoolError(f"y has no label in row {row}")
        classes[label].append(row)
    if len(classes) < 2:
        raise JtoolError(f"oversampling needs two classes or more, but every label is {label!r}")
    return {label: np.array(rows) for label, rows in classes.items()}

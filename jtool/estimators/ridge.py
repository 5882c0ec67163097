"""Ridge regression, which also learns from lower bounds."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.linalg import lu_factor, lu_solve

_BOUND_ROUNDS = 20


class Ridge(NamedTuple):
    weights: np.ndarray  # [input, output]
    bias: np.ndarray  # [output]


def fit_ridge(x: np.ndarray, y: np.ndarray, at_least: np.ndarray, penalty: float) -> Ridge:
    """Least squares of `y [row, output]` on `x [row, ...]`, plus `penalty` × inputs × ‖weights‖².

    A row whose `y` is NaN only costs where its prediction is below `at_least`.
    """
    x = x.reshape(len(x), -1).astype(float)
    centre = x.mean(0)
    x = x - centre
    factor = lu_factor(x.T @ x + penalty * x.shape[1] * np.eye(x.shape[1]), check_finite=False)

    def solved(target: np.ndarray) -> np.ndarray:
        return lu_solve(factor, x.T @ target, check_finite=False)

    target = np.where(np.isnan(y), at_least, y)
    for _ in range(_BOUND_ROUNDS if np.isnan(y).any() else 0):
        target = np.where(np.isnan(y), np.fmax(at_least, x @ solved(target) + target.mean(0)), y)
    weights = solved(target)
    return Ridge(weights.astype(np.float32), (target.mean(0) - centre @ weights).astype(np.float32))


def apply_ridge(ridge: Ridge, x: Any) -> Any:
    """The predictions `[row, output]`, in NumPy or JAX."""
    with jax.default_matmul_precision("highest"):
        return x.reshape(len(x), -1) @ ridge.weights + ridge.bias[None]

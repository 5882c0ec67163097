"""A linear SVM that starts from an earlier solution, which scikit-learn's cannot."""

import numpy as np

_MAX_STEPS = 100  # a guard against rounding; a cold start takes about ten steps


def linear_svm(X: np.ndarray, y: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The w that minimises ½‖w‖² + Σ max(0, 1 − y · Xw)², for labels of ±1.

    With a column of ones in `X`, this is the problem that `LinearSVC` solves by default. Each
    Newton step is a ridge regression on the rows inside the margin, exact once they stay the same.
    """
    from scipy.optimize import minimize_scalar

    def loss(step: float, w: np.ndarray, dw: np.ndarray, gap: np.ndarray, dg: np.ndarray) -> float:
        return np.square(w + step * dw).sum() / 2 + np.square(np.maximum(gap + step * dg, 0)).sum()

    w, gap = start, 1 - y * (X @ start)
    for _ in range(_MAX_STEPS):
        inside = gap > 0
        target = _ridge(X[inside], y[inside])
        target_gap = 1 - y * (X @ target)
        if np.array_equal(target_gap > 0, inside):
            return target
        dw, dg = target - w, target_gap - gap
        step = minimize_scalar(loss, bounds=(0, 2), args=(w, dw, gap, dg)).x
        w, gap = w + step * dw, gap + step * dg
    return w


def _ridge(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The w that minimises ½‖w‖² + ‖y − Xw‖², through the smaller of the two Gram matrices."""
    rows, columns = X.shape
    if rows < columns:
        return X.T @ np.linalg.solve(X @ X.T + np.eye(rows) / 2, y)
    return np.linalg.solve(X.T @ X + np.eye(columns) / 2, X.T @ y)

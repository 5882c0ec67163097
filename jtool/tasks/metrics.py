"""Scores of predictions against true values."""

import numpy as np

from jtool.tasks.protocol import Scores


def regression_scores(
    true: np.ndarray, predicted: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Scores:
    """MAPE is in percent, and skips true values of 0."""
    error = np.abs(predicted - true)
    relative = error[true > 0] / true[true > 0]
    return {
        "cuts": len(true),
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(error.mean()),
        "mape": float(100 * relative.mean()) if len(relative) else None,
        "coverage": float(np.mean((low <= true) & (true <= high))),
        "interval_width": float(np.mean(high - low)),
    }


def state_scores(true: np.ndarray, predicted: np.ndarray, classes: tuple[str, ...]) -> Scores:
    """Shares from 0 to 1. `confusion` is `[true, predicted]`.

    Macro means are over the classes that are true or predicted at least once, as in scikit-learn;
    the G-mean is over those that are true.
    """
    confusion = np.array(
        [[np.sum((true == t) & (predicted == p)) for p in classes] for t in classes]
    )
    hits, actual, said = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    per_class = {
        "precision": hits / np.maximum(said, 1),
        "recall": hits / np.maximum(actual, 1),
        "f1": 2 * hits / np.maximum(actual + said, 1),
    }
    met, recalls = actual + said > 0, per_class["recall"][actual > 0]
    return {
        "cuts": len(true),
        "accuracy": float(hits.sum() / len(true)),
        **{f"macro_{name}": float(values[met].mean()) for name, values in per_class.items()},
        "g_mean": float(recalls.prod() ** (1 / len(recalls))),
        "classes": {
            name: {"cuts": int(actual[i])} | {k: float(v[i]) for k, v in per_class.items()}
            for i, name in enumerate(classes)
        },
        "confusion": confusion.tolist(),
    }

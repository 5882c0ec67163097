"""Scores of a predictions table. Only rows with a true value count."""

from typing import Any

import numpy as np
import polars as pl

from jtool.runs.schema import Config
from jtool.tasks.inference import COLUMNS

Scores = dict[str, Any]


def score(config: Config, predictions: pl.DataFrame) -> Scores:
    """The task's scores over all rows; none if no row has a true value."""
    columns = COLUMNS[config.task][:4]
    known = predictions.drop_nulls(columns[0])
    if known.is_empty():
        return {}
    values = [known[name].to_numpy() for name in columns]
    if config.task == "state":
        return state_scores(values[0], values[1], config.state.classes)
    return regression_scores(*(column.astype(float) for column in values))


def score_tools(config: Config, predictions: pl.DataFrame) -> dict[str, Scores]:
    groups = predictions.group_by("tool", maintain_order=True)
    return {str(tool): score(config, rows) for (tool,), rows in groups}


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

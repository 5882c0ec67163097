"""From the estimators' values to a prediction with an interval, as the `rul` preset weighs them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.optimize import nnls

from jtool.benchmark.peers.blend_classical import Fitted
from jtool.benchmark.peers.blend_data import Config, Split

PRIOR_TOOLS = 3


def blended(
    config: Config, split: Split, ridges: list[list[Fitted]], others: Sequence[list[np.ndarray]]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each subset's predictions, and the weights `[stage, value]` that the folds call for.

    `others` has each further estimator's share of life left, for each subset.
    """
    decay = np.exp(-np.array([1, 30]) / (config["inference"]["memory"] * split.lives.mean()))
    values, stages = [], []
    for subset, (seen, asked) in enumerate(split.subsets()):
        life, cuts = np.exp(np.log(split.lives[seen]).mean()), split.cuts[asked]
        *shares, direct = (fitted.values for fitted in ridges[subset])
        found = np.c_[life * np.array([*shares, *(other[subset] for other in others)]).T, direct]
        values.append(_followed(life - cuts, found, cuts, split.familiar[asked], decay))
        stages.append((cuts / life).clip(0, 1))

    count, tools = values[0].shape[1] // 2 + 1, len(split.tools)
    prior = np.append(1, np.full(2 * count - 2, 1 / 2)) / count
    linear = min(config["model"]["classic_tools"] / tools, 1) ** 2
    prior += linear * (np.eye(len(prior))[count - 1] - prior)
    errors = np.concatenate(values[1:]).clip(0) - split.left[np.concatenate(split.tools), None]
    share = np.concatenate([np.full(len(rows), 1 / len(rows)) for rows in split.tools])
    stage, firmness = np.concatenate(stages[1:]), PRIOR_TOOLS / tools
    common = _weights(errors, share, prior, firmness)
    weights = np.array([_weights(errors, share * s, common, firmness) for s in (1 - stage, stage)])
    weighed = [
        ((own @ weights.T) * np.c_[1 - at, at]).sum(1).clip(0)
        for own, at in zip(values, stages, strict=True)
    ]
    return weighed, weights


def _followed(
    rule: np.ndarray, found: np.ndarray, cuts: np.ndarray, trust: np.ndarray, decay: np.ndarray
) -> np.ndarray:
    """The rule, then the rule plus each estimator's mean departure from it, with each memory."""
    record = np.cumsum(np.diff(cuts, prepend=np.inf) <= 0)
    age = cuts[:, None] - cuts
    counts = (record[:, None] == record) & (age >= 0) & trust
    memories = (counts * np.exp(np.log(own) * np.abs(age)) for own in decay)
    means = [m @ (found - rule[:, None]) / (m.sum(1, keepdims=True) + 1e-30) for m in memories]
    return rule[:, None] + np.c_[np.zeros(len(rule)), *means]


def _weights(
    errors: np.ndarray, share: np.ndarray, prior: np.ndarray, firmness: float
) -> np.ndarray:
    """Least squares over weights from 0 that add up to 1, drawn to `prior`."""
    moments = (errors.T * share) @ errors
    root = np.linalg.cholesky(moments / (prior @ moments @ prior) + firmness * np.eye(len(prior))).T
    target, heavy = np.linalg.solve(root.T, firmness * prior), 1e3 * np.abs(root).max()
    return nnls(np.vstack([root, np.full(len(prior), heavy)]), np.append(target, heavy))[0]


def predictions(config: Config, split: Split, values: list[np.ndarray]) -> pl.DataFrame:
    """The held-out tool's rows, with an interval from the folds' errors."""
    rows, level, folds = split.records[0], split.lives.mean(), np.concatenate(values[1:])
    errors = np.abs(folds - split.left[np.concatenate(split.tools)]) / (folds + level)
    value = values[0][: len(rows)]
    margin = np.quantile(errors, config["inference"]["coverage"]) * (value + level)
    columns = {"cut": split.cuts[rows], "rul_true": split.left[rows], "rul_pred": value}
    interval = {"rul_low": (value - margin).clip(0), "rul_high": value + margin}
    return pl.DataFrame(columns | interval, nan_to_null=True)


def scores(predicted: pl.DataFrame) -> dict[str, float]:
    true, value, low, high = (pl.col(f"rul_{end}") for end in ("true", "pred", "low", "high"))
    found = predicted.drop_nulls().select(
        rmse=((value - true) ** 2).mean().sqrt(),
        mae=(value - true).abs().mean(),
        coverage=true.is_between(low, high).mean(),
        interval_width=(high - low).mean(),
    )
    return found.row(0, named=True)

"""The ridge regressions and extra trees of the `rul` preset, and its three baselines."""

from typing import Any, NamedTuple

import numpy as np

from jtool.benchmark.peers.blend_data import Config, Split


class Fitted(NamedTuple):
    model: Any
    values: np.ndarray  # for the rows that its subset is to predict


def ridge(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray, asked: np.ndarray, penalty: float
) -> Fitted:
    x = x.reshape(len(x), -1)
    centre = x[rows].mean(0, float)
    seen, count = x[rows] - centre, x.shape[1]
    weights = np.linalg.solve(seen.T @ seen + penalty * count * np.eye(count), seen.T @ y[rows])
    bias = y[rows].mean() - centre @ weights
    return Fitted((weights, bias), x[asked] @ weights + bias)


def trees(x: np.ndarray, y: np.ndarray, rows: np.ndarray, asked: np.ndarray, **size: int) -> Fitted:
    from sklearn.ensemble import ExtraTreesRegressor

    x = x.reshape(len(x), -1)
    forest = ExtraTreesRegressor(max_features=1 / 3, n_jobs=-1, **size).fit(x[rows], y[rows])
    return Fitted(forest, forest.set_params(n_jobs=1).predict(x[asked]))


def _changes(split: Split) -> np.ndarray:
    lately, _, above_mean = np.split(split.views, 3, -1)
    return np.concatenate([lately, above_mean], 1)


def ridges(config: Config, split: Split) -> list[list[Fitted]]:
    """For each subset: the share left by the present cut and by the trend, and the cuts left."""
    tasks = (split.x, split.share_left), (_changes(split), split.share_left), (split.x, split.left)
    penalty = config["model"]["ridge_penalty"]
    return [
        [ridge(x, y, split.rows(tools), asked, penalty) for x, y in tasks]
        for tools, asked in split.subsets()
    ]


def _count(config: Config, fold: int) -> int:
    """A fold has a third as many trees."""
    return -(-config["model"]["trees"] // (3 if fold else 1))


def forests(config: Config, split: Split, seed: int) -> list[Fitted]:
    """One for each subset."""
    x = _changes(split)
    return [
        trees(
            x,
            split.share_left,
            split.rows(tools),
            asked,
            n_estimators=_count(config, fold),
            max_leaf_nodes=128,
            random_state=seed,
        )
        for fold, (tools, asked) in enumerate(split.subsets())
    ]


def baseline(config: Config, split: Split, kind: str) -> list[np.ndarray]:
    """Each subset's predictions from one cut alone. The folds' are for its interval."""
    model, found = config["model"], []
    for fold, (tools, asked) in enumerate(split.subsets()):
        task = split.x, split.left, np.concatenate([split.tools[t] for t in tools]), asked
        if kind == "ridge":
            values = ridge(*task, model["ridge_penalty"]).values
        elif kind == "trees":
            size: dict[str, Any] = {
                "n_estimators": _count(config, fold),
                "max_leaf_nodes": 1024,
                "random_state": 0,
            }
            values = trees(*task, **size).values
        else:
            values = split.lives[tools].mean() - split.cuts[asked]
        found.append(values.clip(0))
    return found

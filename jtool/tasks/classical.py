"""Models without a network: fitted in NumPy or scikit-learn, stored as arrays, applied in JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jtool.runs.folder import Params
from jtool.training.batches import to_bucket

_BOUND_ROUNDS = 20
_MOST_LEAVES = 1024


def fit_ridge(x: np.ndarray, y: np.ndarray, at_least: np.ndarray, penalty: float) -> Params:
    """Least squares of `y [row, output]` on `x [row, ...]`, plus `penalty` × inputs × ‖weights‖².

    A row whose `y` is NaN only costs where its prediction is below `at_least`.
    """
    x = x.reshape(len(x), -1).astype(float)
    centre = x.mean(0)
    x = x - centre
    solver = np.linalg.solve(x.T @ x + penalty * x.shape[1] * np.eye(x.shape[1]), x.T)
    target = np.where(np.isnan(y), at_least, y)
    for _ in range(_BOUND_ROUNDS if np.isnan(y).any() else 0):
        target = np.where(np.isnan(y), np.fmax(at_least, x @ (solver @ target) + target.mean(0)), y)
    weights = solver @ target
    return {"weights": np.float32(weights), "bias": np.float32(target.mean(0) - centre @ weights)}


def apply_ridge(params: Params, x: Any) -> Any:
    """NumPy or JAX."""
    with jax.default_matmul_precision("highest"):
        return x.reshape(len(x), -1) @ params["weights"] + params["bias"][None]


def fit_trees(x: np.ndarray, y: np.ndarray, count: int, seed: int) -> Params:
    """Extra trees for `y [row, output]`, as `[tree, node]` arrays. A leaf is its own child."""
    from sklearn.ensemble import ExtraTreesRegressor

    tried = 1 / 3 if y.shape[1] == 1 else 0.1  # of the inputs; classes want fewer than numbers do
    forest = ExtraTreesRegressor(
        count, max_features=tried, max_leaf_nodes=_MOST_LEAVES, random_state=seed, n_jobs=-1
    )
    forest.fit(x.reshape(len(x), -1), y[:, 0] if y.shape[1] == 1 else y)
    trees = [estimator.tree_ for estimator in forest.estimators_]

    def stacked(name: str, dtype: Any) -> np.ndarray:
        arrays = [getattr(tree, name) for tree in trees]
        table = np.zeros((count, 2 * _MOST_LEAVES, *arrays[0].shape[1:]), dtype)
        for row, array in zip(table, arrays, strict=True):
            row[: len(array)] = array
        return table

    children = np.stack([stacked(f"children_{side}", np.int32) for side in ("left", "right")], -1)
    own = np.arange(2 * _MOST_LEAVES, dtype=np.int32)[:, None]
    return {
        "children": np.where(children < 0, own, children),
        "feature": np.maximum(stacked("feature", np.int32), 0),
        "threshold": stacked("threshold", np.float32),
        "value": stacked("value", np.float32)[..., 0],
        "depth": np.int32(max(tree.max_depth for tree in trees)),
    }


def apply_trees(params: Params, x: jax.Array) -> jax.Array:
    flat = x.reshape(len(x), -1)
    tree = jnp.arange(len(params["feature"]))[None]

    def descend(_: int, node: jax.Array) -> jax.Array:
        value = jnp.take_along_axis(flat, params["feature"][tree, node], axis=1)
        return params["children"][tree, node, (value > params["threshold"][tree, node]).astype(int)]

    roots = jnp.zeros((len(x), tree.size), jnp.int32)
    return params["value"][tree, jax.lax.fori_loop(0, params["depth"], descend, roots)].mean(1)


def fit_svm(x: np.ndarray, classes: np.ndarray, count: int) -> Params:
    """An RBF support-vector machine for each of `count` classes against the rest."""
    from sklearn.svm import SVC

    x = x.reshape(len(x), -1)
    gamma = 1 / (x.shape[1] * (x.var() or 1))
    weights, bias = np.zeros((len(x), count)), np.full(count, -1e3)  # an absent class never wins
    for number in np.unique(classes):
        machine = SVC(gamma=gamma).fit(x, classes == number)
        weights[machine.support_, number] = machine.dual_coef_[0]
        bias[number] = machine.intercept_[0]
    support = weights.any(1)
    svm = {"support": to_bucket(x[support]), "weights": to_bucket(weights[support])}
    return jax.tree.map(np.float32, svm | {"bias": bias, "gamma": gamma})


def apply_svm(params: Params, x: jax.Array) -> jax.Array:
    """Each class's decision value."""
    squared = jnp.sum((x.reshape(len(x), 1, -1) - params["support"][None]) ** 2, axis=-1)
    return apply_ridge(params, jnp.exp(-params["gamma"] * squared))

"""Growing extra trees with scikit-learn. Nothing here imports JAX, so a second process can."""

from typing import Any, NamedTuple

import numpy as np

from jtool import second_process
from jtool.threads import side_by_side

MOST_ROWS = 4096  # that one tree sees. With more, each tree draws its own, and time stops growing


class Trees(NamedTuple):
    """The arrays start with the axes `[tree, node]`. A leaf is its own child."""

    children: Any
    feature: Any
    threshold: Any
    value: Any
    depth: Any  # of the deepest tree


def fit_trees(x: np.ndarray, y: np.ndarray, count: int, seed: int, leaves: int = 1024) -> Trees:
    """`count` trees of at most `leaves` that predict `y [row, output]` from `x [row, ...]`."""
    flat = np.ascontiguousarray(x.reshape(len(x), -1), np.float32)
    return second_process.call(_forest, flat, np.asarray(y, float), count, seed, leaves)


def _forest(x: np.ndarray, y: np.ndarray, count: int, seed: int, leaves: int) -> Trees:
    """The trees of `ExtraTreesRegressor`, without its checks for each of them."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise ValueError("extra trees need finite inputs and targets")
    tried = 1 / 3 if y.shape[1] == 1 else 0.1  # of the inputs; classes want fewer than numbers do
    by_column = np.asfortranarray(x) if len(x) <= MOST_ROWS else None

    def grown(own_seed: int) -> Any:
        seen = by_column, y
        if by_column is None:
            rows = np.sort(np.random.default_rng(own_seed).choice(len(x), MOST_ROWS, replace=False))
            seen = np.asfortranarray(x[rows]), y[rows]
        tree = ExtraTreeRegressor(max_features=tried, max_leaf_nodes=leaves, random_state=own_seed)
        with config_context(skip_parameter_validation=True):
            return tree.fit(*seen, check_input=False).tree_

    trees = side_by_side(grown, np.random.RandomState(seed).randint(2**31 - 1, size=count).tolist())

    def stacked(name: str, dtype: Any) -> np.ndarray:
        arrays = [getattr(tree, name) for tree in trees]
        table = np.zeros((count, 2 * leaves, *arrays[0].shape[1:]), dtype)
        for row, array in zip(table, arrays, strict=True):
            row[: len(array)] = array
        return table

    children = np.stack([stacked(f"children_{side}", np.int32) for side in ("left", "right")], -1)
    own = np.arange(2 * leaves, dtype=np.int32)[:, None]
    return Trees(
        children=np.where(children < 0, own, children),
        feature=np.maximum(stacked("feature", np.int32), 0),
        threshold=stacked("threshold", np.float32),
        value=stacked("value", np.float32)[..., 0],
        depth=np.int32(max(tree.max_depth for tree in trees)),
    )

"""Metrics, scaling and the classical models, against scikit-learn or by hand."""

import jax
import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from jtool.data.labels import STATES
from jtool.estimators import forest, ridge, scaling, svm, trees
from jtool.tasks import metrics

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 40, 2, 3)).astype(np.float32)
Y = X[:, 0, 0] + X[:, 1, 2] ** 2


def flat(x):
    return x.reshape(len(x), -1)


def test_regression_scores():
    true, predicted = np.array([0.0, 2, 4]), np.array([3.0, 3, 2])
    scores = metrics.regression_scores(true, predicted, predicted - 2, predicted + 2)
    assert scores == pytest.approx(
        {
            "cuts": 3,
            "rmse": (14 / 3) ** 0.5,
            "mae": 2,
            "mape": 50,
            "coverage": 2 / 3,
            "interval_width": 4,
        }
    )


@pytest.mark.parametrize("present", [2, 3])
def test_state_scores_are_scikit_learns(present):
    true, predicted = np.random.default_rng(1).choice(STATES[:present], (2, 50))
    scores = metrics.state_scores(true, predicted, STATES)
    macro = reference.precision_recall_fscore_support(true, predicted, average="macro")[:3]
    assert [scores[f"macro_{k}"] for k in ("precision", "recall", "f1")] == pytest.approx(macro)
    assert scores["accuracy"] == reference.accuracy_score(true, predicted)
    recalls = reference.recall_score(true, predicted, average=None)
    assert scores["g_mean"] == pytest.approx(recalls.prod() ** (1 / present))


@pytest.mark.parametrize("kind", ["standard", "log", "min-max"])
def test_scaling_ignores_units_and_gaps_and_is_the_same_in_jax(kind):
    values = X.copy()
    values[:, 0, 0], values[:, 0, 1], values[3, 1, 1] = np.exp(X[:, 0, 0]), 7, np.nan

    def scaled(v):
        return scaling.scale(scaling.fit_scaler(v, kind), v, kind)

    usual = scaled(values)
    np.testing.assert_allclose(scaled(values * np.float32(1e-9)), usual, atol=1e-4)
    assert (usual[:, 0, 1] == 0).all() and usual[3, 1, 1] == 0 and usual[:, 0, 0].std() > 0.1
    in_jax = jax.jit(scaling.scale, static_argnums=2)(
        scaling.fit_scaler(values, kind), values, kind
    )
    np.testing.assert_allclose(in_jax, usual, atol=1e-5)


def test_ridge_is_scikit_learns():
    params = ridge.fit_ridge(X, Y[:, None], Y[:, None], 0.5)
    expected = Ridge(0.5 * 6).fit(flat(X), Y).predict(flat(NEW))
    np.testing.assert_allclose(ridge.apply_ridge(params, NEW)[:, 0], expected, atol=1e-5)


def test_trees_as_arrays_are_scikit_learns():
    forest = ExtraTreesRegressor(7, max_features=1 / 3, max_leaf_nodes=1024, random_state=3)
    found = jax.jit(trees.apply_trees)(trees.fit_trees(X, Y[:, None], 7, 3), NEW)
    np.testing.assert_allclose(found[:, 0], forest.fit(flat(X), Y).predict(flat(NEW)), atol=1e-5)


def test_the_svm_as_arrays_is_scikit_learns():
    classes = (Y > 1).astype(int)
    found = jax.jit(svm.apply_svm)(svm.fit_svm(X, classes, 3), NEW)
    expected = SVC().fit(flat(X), classes).decision_function(flat(NEW))
    np.testing.assert_allclose(found[:, 1], expected, atol=1e-4)
    assert (found.argmax(1) < 2).all()


def test_both_ways_through_the_trees_end_in_the_same_leaves():
    steep = 4.0 ** np.arange(len(X))[:, None].clip(0, 15)  # one outlier after another: deep trees
    for leaves in (2, 5, 16):
        grown = jax.device_put(trees.fit_trees(X, steep, 5, 0, leaves))
        x = np.concatenate([X, NEW]).reshape(len(X) + len(NEW), -1).astype(np.float32)
        found = [jax.jit(way)(grown, x) for way in (trees._by_doubling, trees._by_descending)]
        np.testing.assert_array_equal(*found)


def test_trees_that_each_see_some_of_the_rows_learn_from_all(monkeypatch):
    monkeypatch.setattr(forest, "MOST_ROWS", 50)
    x = np.linspace(0, 1, 1000)[:, None]
    grown = trees.fit_trees(x, x, 20, 0)
    assert np.count_nonzero(grown.value, axis=1).max() < 100
    np.testing.assert_allclose(jax.jit(trees.apply_trees)(grown, x), x, atol=0.04)

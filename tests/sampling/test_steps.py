"""The blocked and warm-started steps against their plain forms."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.svm import LinearSVC

from jtool.sampling import clusters, neighbours, noise
from jtool.sampling.mwmote import selection_weights
from jtool.sampling.svm import linear_svm


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 1600)


def test_selection_weights_follow_the_formula(blobs):
    X, y = blobs
    minority, boundary = X[y == 2], X[y == 1]
    expected = np.zeros(len(minority))
    for distances in cdist(boundary, minority):
        near = distances.argsort()[:7]
        closeness = np.minimum(4 / distances[near], 5) / 5
        expected[near] += closeness * closeness / closeness.sum()
    np.testing.assert_allclose(selection_weights(minority, boundary, 7, 5), expected)


@pytest.mark.parametrize("copies", [1, 2])
def test_clusters_match_scikit_learns_with_or_without_duplicates(blobs, copies):
    X = blobs[0]
    reach = 3 * np.sort(cdist(X, X))[:, 1].mean()
    expected = AgglomerativeClustering(None, linkage="average", distance_threshold=reach).fit(X)
    found = clusters.cluster(np.tile(X, (copies, 1)), 3)
    assert len(set(found)) == expected.n_clusters_ > 2
    assert len(set(zip(found, np.tile(expected.labels_, copies), strict=True))) == len(set(found))


def test_a_partner_is_any_other_row_of_the_cluster():
    rows = np.repeat(np.arange(6), 30)
    partners = clusters.partners(np.array([2, 1, 2, 4, 1, 2]), rows, np.random.default_rng(0))
    assert [set(row) for row in partners.reshape(6, 30)] == [{2, 5}, {4}, {0, 5}, {3}, {1}, {0, 2}]


@pytest.mark.parametrize("count", [3, 200])
def test_neighbours_after_deletion_are_those_of_a_new_search(blobs, count):
    X = blobs[0]
    kept = np.random.default_rng(0).permutation(len(X))[:count]
    found = neighbours.after_deletion(neighbours.nearest_others(X, X, 5), X, kept)
    distances = cdist(X[kept], X[kept])
    np.testing.assert_array_equal(found.indices, distances.argsort()[:, 1:6])
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, 1:6])


def test_trials_are_balanced_by_smote_on_the_kept_rows():
    minority, majority = np.array([[0.0], [1], [10], [11], [5]]), np.full((40, 1), 20.0)
    own = neighbours.nearest_others(minority, minority, 1)
    rng = np.random.default_rng(0)
    (trial,) = noise.balanced_trials(minority, majority, own, [np.array([4])], 1, rng)
    assert (trial.real, len(trial.X), trial.y.sum()) == (44, 80, 0)
    x = trial.X[:, 0]
    x = 20 * (x - x.min()) / np.ptp(x)
    np.testing.assert_allclose(np.sort(x[40:44]), [0, 1, 10, 11])
    assert ((x[44:] < 1).sum(), (abs(x[44:] - 10.5) < 0.5).sum()) == (18, 18)


@pytest.mark.parametrize("shape", [(300, 5), (30, 80)])
@pytest.mark.parametrize("start", [0, 50])
def test_the_svm_matches_scikit_learns_from_any_start(shape, start):
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1.0], shape[0])
    X = rng.normal(size=shape) + 0.5 * y[:, None] + 1
    expected = LinearSVC(dual=False, tol=1e-10).fit(X, y)
    w = linear_svm(np.c_[X, np.ones(len(X))], y, start * rng.normal(size=shape[1] + 1))
    np.testing.assert_allclose(w, np.r_[expected.coef_[0], expected.intercept_], atol=1e-6)

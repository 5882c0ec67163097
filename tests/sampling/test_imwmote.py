import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler

from jtool.errors import JtoolError
from jtool.sampling import IMWMOTE, MWMOTE, clusters, noise
from jtool.sampling.imwmote import apportion
from jtool.sampling.mwmote import selection_weights

MINORITY = [-6, -5, 0, 1, 3, 12.4]
MAJORITY = [4.5, 9.5, *range(10, 23)]
LINE = np.array(MINORITY + MAJORITY)[:, None], np.repeat(["few", "many"], [6, 15])


def spy(monkeypatch, target, function):
    """Record what `function` returns when it is called under the name `target`."""
    results = []

    def record(*arguments):
        results.append(function(*arguments))
        return results[-1]

    monkeypatch.setattr(target, record)
    return results


def test_an_example_worked_out_step_by_step(monkeypatch):
    values = spy(monkeypatch, "jtool.sampling.noise.decision_values", noise.decision_values)
    weights = spy(monkeypatch, "jtool.sampling.mwmote.selection_weights", selection_weights)
    groups = spy(monkeypatch, "jtool.sampling.clusters.cluster", clusters.cluster)
    X, y = LINE
    plan = IMWMOTE(noise_neighbours=1, density_neighbours=1, k1=2, k2=2, k3=3).plan(X, y)
    report = plan.report["few"]

    # Suspects: the nearest row to 3 is 4.5, and to 12.4 it is 12.
    assert report.suspects == 2

    # Equation 1. The centres are 0.9 and 14.8; the largest distance to one is 11.8.
    # The nearest rows of each class are 2 and 1.5 from 3, and 9.4 and 0.4 from 12.4.
    boundary_value = 1 - 2.1 / 11.8 * (1 - 11.8 / 11.8) / 2 - 2 / 9.4 * (1 - 1.5 / 9.4) / 2
    noise_value = 1 - 11.5 / 11.8 * (1 - 2.4 / 11.8) / 2 - 9.4 / 9.4 * (1 - 0.4 / 9.4) / 2
    np.testing.assert_allclose(values, [[boundary_value, noise_value]])

    # Each SVM splits between 4.5 and 9.5, so it errs on 4.5 and, while it is there, on 12.4.
    # The first maximum deletes 12.4 and keeps 3.
    gmeans = {0: np.sqrt(5 / 6 * 14 / 15), 1: np.sqrt(14 / 15), 2: np.sqrt(14 / 15)}
    assert report.gmeans == pytest.approx(gmeans)
    assert np.delete(X, plan.kept).tolist() == [12.4]

    # The majority's boundary is {4.5, 9.5}, and the minority's is {1, 3}.
    # Closeness is 2 · min(1 / distance, 5) / 5; density is its share for one majority row.
    closeness = 0.4 / np.array([[3.5, 1.5], [8.5, 6.5]])
    density = np.array([[0.3, 0.7], [13 / 30, 17 / 30]])
    selection = (closeness * density).sum(0)
    np.testing.assert_allclose(2 * weights[0], [0, 0, 0, *selection])
    np.testing.assert_allclose(selection / selection.sum(), [0.198, 0.802], atol=1e-3)

    # Both have one majority row among their three nearest, so α is a half each, and c is 0.349 and
    # 0.651. Of 15 − 5 new rows that is 3.49 and 6.51.
    assert X[plan.first, 0].tolist() == [1] * 3 + [3] * 7

    # Nearest-neighbour distances average 1.2, so merging stops at 3.6: {−6, −5} and {0, 1, 3}.
    assert (groups[0] == groups[0][0]).tolist() == [True, True, False, False, False]
    assert len(set(groups[0])) == 2
    assert set(X[plan.second[:3], 0]) <= {0, 3}
    assert set(X[plan.second[3:], 0]) <= {0, 1}
    assert (report.rows, report.removed, report.made) == (6, 1, 10)


@pytest.mark.parametrize(("weight", "counts"), [(1, [2, 8]), (0, [5, 5])])
def test_lambda_moves_counts_between_mwmote_and_adasyn(weight, counts):
    sampler = IMWMOTE(noise_neighbours=1, k1=2, k2=2, k3=3, probability_weight=weight)
    assert np.bincount(sampler.plan(*LINE).first).tolist() == [0, 0, 0, *counts]


@pytest.mark.parametrize("seed", range(4))
def test_planted_noise_goes_and_true_boundary_points_stay(seed):
    """The classes meet at x = 0. Boundary points lie on their own side, but far from their kin."""
    rng = np.random.default_rng(seed)
    planted = np.c_[rng.uniform(3, 5, 5), np.linspace(-2.5, 2.5, 5)]
    boundary = [[-0.3, -2.5], [-0.3, 2.5]]
    minority = rng.uniform([-3, -0.7], [-0.1, 0.7], (60, 2))
    majority = rng.uniform([0.1, -3], [6, 3], (400, 2))
    X, y = np.r_[planted, boundary, minority, majority], np.repeat([1, 0], [67, 400])

    assert set(range(7)) <= set(range(467)) - set(MWMOTE().plan(X, y).kept)
    plan = IMWMOTE(seed=seed).plan(X, y)
    assert plan.report[1].suspects >= 7
    assert set(range(467)) - set(plan.kept) == set(range(5))


def test_a_lower_penalty_finds_noise_among_more_features_than_rows():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [120, 40])
    X = rng.normal(size=(160, 200)) + y[:, None]
    y[:3] = 1
    plan = IMWMOTE(svm_penalty=0.1).plan(X, y)
    assert np.delete(np.arange(160), plan.kept).tolist() == [0, 1, 2]


def test_wrong_labels_planted_in_real_features_are_all_that_goes(real_data):
    table = pl.read_csv(real_data / "phm2010" / "features.csv", infer_schema_length=None)
    table = table.filter(pl.col("tool").is_in(["c1", "c4"]))
    X = StandardScaler().fit_transform(table.drop("tool", "cut").to_numpy())
    y = np.digitize(table["cut"], [21, 201])
    planted = [60, 100, 140, 400, 440]
    y[planted] = [2, 0, 2, 2, 0]
    assert np.delete(np.arange(len(y)), IMWMOTE().plan(X, y).kept).tolist() == planted


def test_a_scattered_class_keeps_half_its_rows():
    X = np.arange(600.0)[:, None]
    y = np.arange(600) % 10 == 5
    report = IMWMOTE().plan(X, y).report[True]
    assert report.suspects == 60
    assert (len(report.gmeans), min(report.gmeans), max(report.gmeans)) == (20, 0, 30)
    assert report.removed == max(report.gmeans, key=report.gmeans.get)
    assert MWMOTE().plan(X, y).report[True].removed == 0


def test_mwmote_draws_rows_by_their_selection_probability():
    X = np.r_[[0, 1, 3], 4.5, np.linspace(50, 60, 3002)][:, None]
    plan = MWMOTE(k1=1, k2=2).plan(X, np.arange(len(X)) < 3)
    weights = np.array([0, 0.3 / 3.5, 0.7 / 1.5])
    np.testing.assert_allclose(np.bincount(plan.first) / 3000, weights / weights.sum(), atol=0.02)


def test_apportion_rounds_the_largest_remainders_up():
    assert apportion(np.array([0, 1.4, 1.35, 2.25]), 5).tolist() == [0, 2, 1, 2]
    assert apportion(np.ones(3), 2).tolist() == [1, 1, 0]


def test_a_class_too_large_to_cluster_is_refused():
    y = np.repeat([0, 1], [20_002, 20_001])
    with pytest.raises(JtoolError, match="20,001 rows, but IMWMOTE clusters at most 20,000"):
        IMWMOTE().plan(np.zeros((len(y), 1)), y)

"""What every oversampler promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn import over_sampling

from jtool.errors import JtoolError
from jtool.sampling import ADASYN, IMWMOTE, MWMOTE, SAMPLERS, SMOTE

every_sampler = pytest.mark.parametrize("sampler", SAMPLERS.values())


@every_sampler
@given(
    sizes=st.lists(st.integers(1, 40), min_size=2, max_size=4),
    features=st.sampled_from([1, 3, 20]),
    gap=st.sampled_from([0, 1, 1000]),  # overlapping to fully separated
    spread=st.sampled_from([0, 0.5, 100]),  # after rounding: all rows equal, duplicates, distinct
    beta=st.sampled_from([1, 0.5, 0.01]),
    seed=st.integers(0, 2**40),
)
def test_counts_add_up_and_parents_are_kept_rows_of_the_class(
    sampler, sizes, features, gap, spread, beta, seed
):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = np.rint(spread * rng.normal(size=(len(y), features)) + gap * y[:, None])
    with np.errstate(divide="raise", invalid="raise"):
        plan = sampler(seed=seed, beta=beta).plan(X, y)

    for label, size in enumerate(sizes):
        report, kept = plan.report[label], (y[plan.kept] == label).sum()
        assert 0 < kept == size - report.removed == report.rows - report.removed
        assert report.removed <= report.suspects
        assert report.made == (plan.labels == label).sum() == round(beta * (max(sizes) - kept))
    for parents in (plan.first, plan.second):
        np.testing.assert_array_equal(y[parents], plan.labels)
        assert np.isin(parents, plan.kept).all()
    assert ((plan.mu >= 0) & (plan.mu <= 1)).all()


@every_sampler
@pytest.mark.parametrize("minority", [[0.5], [0.5, 9.5], [3, 3, 3], [-99, -98, -97]])
def test_tiny_duplicated_and_separated_classes_are_balanced_within_their_range(sampler, minority):
    y = np.repeat([0, 1], [12, len(minority)])
    X, y = sampler().fit_resample(np.r_[np.arange(12), minority][:, None], y)
    assert np.bincount(y).tolist() == [12, 12]
    assert min(minority) <= X[y == 1].min() <= X[y == 1].max() <= max(minority)


@every_sampler
def test_fit_resample_is_the_plan_applied_and_the_seed_decides_it(sampler, blobs):
    X, y = blobs[0].astype(np.float32).reshape(-1, 2, 2), blobs[1]
    plan, again = sampler(seed=3).plan(X, y), sampler(seed=3)
    rows, labels = again.fit_resample(X, y)
    made = X[plan.first] + plan.mu[:, None, None] * (X[plan.second] - X[plan.first])
    np.testing.assert_allclose(rows, np.r_[X[plan.kept], made], atol=1e-6)
    np.testing.assert_array_equal(labels, np.r_[y[plan.kept], plan.labels])
    assert rows.dtype == np.float32
    assert again.report_ == plan.report
    assert not np.array_equal(sampler(seed=4).fit_resample(X, y)[0], rows)


@every_sampler
def test_each_class_is_planned_against_the_largest_alone(sampler, blobs):
    X, y = blobs
    three, two = sampler().fit_resample(X, y), sampler().fit_resample(X[y > 0], y[y > 0])
    np.testing.assert_array_equal(three[0][three[1] > 0], two[0])


@pytest.mark.parametrize(
    "names", [np.array(["slight", "medium", "severe"]), np.array([0.5, "b", b"c"], object)]
)
def test_labels_and_offsets_change_nothing(blobs, names):
    X, y = blobs
    plain, named = IMWMOTE().plan(X, y), IMWMOTE().plan(X + 1e8, names[y])
    np.testing.assert_array_equal(named.second, plain.second)
    np.testing.assert_array_equal(named.labels, names[plain.labels])
    assert set(named.report) == set(names)


def test_smote_makes_imbalanced_learns_rows(blobs):
    X, y = blobs[0], blobs[1] == 0
    state = np.random.RandomState(np.random.MT19937(7))
    expected = over_sampling.SMOTE(random_state=state).fit_resample(X, y)[0]
    np.testing.assert_allclose(SMOTE(seed=7).fit_resample(X, y)[0], expected, atol=1e-12)


def test_adasyn_blends_only_around_rows_that_face_the_majority():
    X = np.r_[-101, -100, 0, 1, np.linspace(1.5, 9, 30)][:, None]
    plan = ADASYN(neighbours=1).plan(X, np.arange(34) < 4)
    assert {*plan.first, *plan.second} == {2, 3}


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0, 1], [2, np.nan], [4, 5]], [0, 0, 1], "nan in row 1, column 1"),
        ([[0], [1], [1e200]], [0, 0, 1], "row 2, column 0"),
        ([[0], [1]], ["worn", "worn"], "every label is 'worn'"),
        ([[0], [1], [2]], [0, np.nan, 1], "no label in row 1"),
        ([[0], [1], [2]], [0, 1], "each of 3 rows"),
        ([0, 1, 2], [0, 0, 1], "rows and features"),
        (np.zeros((0, 3)), [], "rows and features"),
        ([["a"], ["b"]], [0, 1], "array of numbers"),
    ],
)
def test_bad_data_is_named(X, y, message):
    with pytest.raises(JtoolError, match=message):
        IMWMOTE().fit_resample(X, y)


@pytest.mark.parametrize(
    ("sampler", "name", "value"),
    [
        (SMOTE, "seed", -1),
        (SMOTE, "beta", 0),
        (ADASYN, "neighbours", 0),
        (MWMOTE, "k2", 2.5),
        (MWMOTE, "cluster_reach", np.inf),
        (IMWMOTE, "distance_weight", 1.1),
        (IMWMOTE, "search_steps", 1),
    ],
)
def test_bad_settings_are_named(sampler, name, value):
    with pytest.raises(JtoolError, match=f"{name} must be"):
        sampler(**{name: value})

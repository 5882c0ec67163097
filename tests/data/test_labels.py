import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jtool.data.dataset import Dataset, Facts, Wear
from jtool.data.labels import reaches_limit, remaining_life, slips, state_labels, tool_life, wear_at
from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError

NAN = np.nan
WEAR = Wear(np.array([2, 6]), np.array([[0.0, 0.2], [0.4, 0.6]]))  # mean 0.1 at cut 2, +0.1 a cut
CUTS = np.arange(1, 8)


def test_wear_is_interpolated_and_never_extrapolated():
    mean = np.array([NAN, 0.1, 0.2, 0.3, 0.4, 0.5, NAN])
    np.testing.assert_allclose(wear_at(WEAR, CUTS), mean)
    np.testing.assert_allclose(wear_at(WEAR, CUTS, edges="max"), mean + 0.1)


def test_an_edge_that_is_no_longer_measured_wears_as_the_others_do():
    wear = Wear(np.array([1, 2]), np.array([[0.1, 0.5, NAN], [0.2, NAN, NAN]]))
    np.testing.assert_allclose(wear_at(wear, wear.cuts), [0.3, 0.4])


@given(
    steps=arrays(float, (6, 3), elements=st.floats(0, 0.1)),
    missing=arrays(bool, (6, 3), fill=st.nothing()),
    edges=st.sampled_from(["mean", "max"]),
)
def test_missing_edges_never_make_wear_drop(steps, missing, edges):
    wear = Wear(np.arange(1, 13, 2), np.where(missing, NAN, steps.cumsum(axis=0)))
    mm = wear_at(wear, np.arange(14), edges=edges)
    assert not (np.diff(mm) < -1e-12).any()
    assert np.isfinite(mm[wear.cuts[~missing.all(axis=1)]]).all()


@pytest.mark.parametrize(
    ("limit", "life"), [(0.3, 3), (0.31, 4), (0.5, 5), (0.51, None), (0.05, None)]
)
def test_life_ends_before_the_limit_is_reached(limit, life):
    assert tool_life(WEAR, limit) == life


@given(arrays(float, (5, 1), elements=st.integers(0, 9).map(lambda n: n / 10)))
def test_life_agrees_with_a_walk_along_the_cuts(mm):
    mm = np.sort(mm, axis=0)
    wear = Wear(np.array([1, 2, 6, 9, 20]), mm)
    worn = [cut for cut in range(1, 21) if round(np.interp(cut, wear.cuts, mm[:, 0]), 6) >= 0.6]
    assert tool_life(wear, 0.6) == (worn[0] - 1 if worn else None)


@pytest.mark.parametrize("factor", [10, 1000, 0.1])
@pytest.mark.parametrize("edges", [1, 3])
def test_one_slipped_decimal_changes_neither_life_nor_wear(factor, edges):
    cuts = np.arange(1, 21)
    mm = np.tile(0.02 + 0.01 * cuts[:, None], edges)
    for row in range(factor < 1, 19):
        slipped = mm.copy()
        slipped[row, 0] *= factor
        assert tool_life(Wear(cuts, slipped), 0.155) == 13
        np.testing.assert_allclose(wear_at(Wear(cuts, slipped), cuts)[1:], mm[1:, 0])


@pytest.mark.parametrize(
    ("mm", "life"),
    [
        ([0.24, 0.31, 0.26, 0.28, 0.32], 4),  # the next two are below the limit
        ([0.03, 0.4, 0.2, 0.45], 3),  # few measurements
        ([0.24, 0.31, 0.29, 0.33], 1),  # scatter at the limit
        ([0.24, 0.31, 0.29], 1),
        ([0.28, 0.31, 0.2, 0.33], 1),  # the odd one is the third
        ([0.05, 0.06, 0.9], 2),  # a breakage, which nothing contradicts
        ([0.05, 0.6, 0.07], None),
        ([0.05, 0.08, 1.1, 0.14, 1.7, 0.2, 0.29, 0.32], 7),
        ([0.05, 0.08, 1.1, 1.4, 0.17, 0.2, 0.29, 0.32], 7),
        ([0.05, 0, 0, 0.2, 0, 0, 0.35], 5),  # zeros for no value
    ],
)
def test_a_lone_value_ends_a_life_unless_later_ones_contradict_it(mm, life):
    wear = Wear(np.arange(1, len(mm) + 1), np.array(mm)[:, None])
    assert (tool_life(wear, 0.3), reaches_limit(wear, 0.3)) == (life, life is not None)


def test_remaining_life_counts_by_cut_number():
    np.testing.assert_array_equal(remaining_life(5, np.array([1, 4, 5, 6])), [4, 1, 0, NAN])


@pytest.mark.parametrize(
    ("facts", "states"),
    [
        (Facts(wear_limit_mm=0.6), [-1, 0, 1, 1, 2, 2, -1]),
        (Facts(wear_limit_mm=0.6, state_wear_limits_mm=(0.35, 0.5)), [-1, 0, 0, 0, 1, 2, -1]),
        (Facts(wear_limit_mm=0.6, state_last_cuts=(1, 3)), [0, 1, 1, 2, 2, 2, 2]),
    ],
)
def test_states(facts, states):
    dataset = Dataset("set", facts, {"t": WEAR})
    assert state_labels(dataset, "t", CUTS).tolist() == states
    assert state_labels(dataset, "unlabeled", CUTS).tolist() == [-1] * 7


def test_states_without_any_limit_say_how_to_give_one():
    with pytest.raises(JtoolError, match="--wear-limit"):
        state_labels(Dataset("set", Facts(), {"t": WEAR}), "t", CUTS)


def test_a_wear_limit_flag_that_moves_no_state_is_reported(caplog):
    facts = Facts(wear_limit_mm=0.6, state_last_cuts=(1, 3))
    state_labels(Dataset("set", facts, {"t": WEAR}, wear_limit_from_flag=True), "t", CUTS)
    assert "--wear-limit does not move" in caplog.text


@pytest.mark.parametrize(
    ("name", "lives"),
    [
        ("phm2010", [306, 278, 238]),
        ("nasa_milling", [13, 12, 15, 6, 4, None, 6, 5, 6, 7, 18, 11, 7, 6, 4, 5]),
        ("luh_milling", [38, 40, 40, 57, 59, 59, 38, 34, 37]),
        ("matwi", [34, 43, 78, 60, 9, None, None, 85, None, None, 60, 9, 10, 112, 0, 18, 7]),
    ],
)
def test_real_tool_lives(real_data, name, lives):
    dataset = open_dataset(real_data / name)
    limit = dataset.facts.wear_limit_mm
    assert [tool_life(wear, limit) for wear in dataset.wear.values()] == lives
    assert not any(slips(wear).any() for wear in dataset.wear.values())


def test_a_real_life_outlasts_a_slip(real_data):
    wear = open_dataset(real_data / "phm2010").wear["c1"]
    wear.mm[49] *= 10
    assert tool_life(wear, 0.16) == 306

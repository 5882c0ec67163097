import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jtool.data.layouts import open_dataset
from jtool.features import find_passes
from jtool.features.passes import PassFinder, blocks

RATE = 2000


def shop(lengths, pauses, loads=None):
    """The load at each sample, and the passes. The pauses come before, between and after them."""
    spans = np.r_[np.column_stack([pauses[:-1], lengths]).ravel(), pauses[-1]]
    levels = np.zeros(len(spans))
    levels[1::2] = 1 if loads is None else loads
    return np.repeat(levels, spans), spans.cumsum()[:-1].reshape(-1, 2)


LOAD, TRUE = shop([6000] * 8, [2000, 900, 1500, 700, 30_000, 1000, 800, 2500, 1200])
TIME = np.arange(len(LOAD)) / RATE


def noise(count=1, samples=LOAD.size, seed=0):
    return np.random.default_rng(seed).normal(size=(count, samples))


def vibration(load=LOAD, count=2):
    return noise(count, len(load)) * (1 + 12 * load)


def smooth(load):
    return np.convolve(load, np.ones(200) / 200, "same")


def changed(values, start, stop, value):
    values = values.copy()
    values[..., start:stop] = value
    return values


def assert_found(found, true):
    """Each pass is whole, give or take its edges' blocks, and has little else."""
    assert len(found) == len(true)
    outside = (true - found) * [1, -1] / np.diff(true)
    assert outside.min() > -0.01 and outside.max() < 0.08


RECORDINGS = {
    "vibration": lambda: vibration(),
    "a current that only has a level": lambda: 5 + 3 * smooth(LOAD) + 0.02 * noise(),
    "a level below zero": lambda: -3 * LOAD + 0.02 * noise(),
    "a dynamometer that drifts": lambda: vibration() + 40 * LOAD - 8 * TIME,
    "a temperature beside a current": lambda: (
        np.stack([20 + TIME / 5, 5 + 3 * LOAD]) + 0.02 * noise(2)
    ),
    "useless sensors": lambda: np.vstack([vibration(), noise(3, seed=1), 0 * LOAD, LOAD * np.nan]),
    "an idle state of exact zeros": lambda: noise() * LOAD,
    "a slow wave": lambda: 20 * LOAD * np.sin(2 * np.pi * 12 * TIME) + noise(),
    "single teeth": lambda: vibration(LOAD * ((TIME * 10 - 0.01) % 1 < 0.9) * (TIME * 20 % 2 < 1)),
    "forces that grow tenfold": lambda: vibration(LOAD * np.geomspace(0.3, 4, LOAD.size)),
    "a spindle that stands at times": lambda: (
        vibration() * changed(1 + 0 * LOAD, 32_000, 55_000, 0.01)
    ),
    "a rapid move": lambda: vibration(changed(LOAD, 40_000, 40_500, 1)),
    "a re-entry": lambda: vibration(changed(LOAD, 11_000, 11_250, 0)),
    "a dropout in a pass": lambda: changed(vibration(), 3000, 4500, np.nan),
    "a dropout in a pause": lambda: changed(vibration(), 40_000, 45_000, np.nan),
    "a dropout of zeros in a pass": lambda: changed(vibration(), 4010, 5500, 0),
    "a dropout of zeros in levels": lambda: changed(5 + 3 * LOAD + 0.02 * noise(2), 4010, 5500, 0),
    "a dropout of zeros in a pause": lambda: changed(9 + vibration(), 40_010, 45_000, 0),
    "exact zeros between passes of two loads": lambda: (
        noise() * shop([6000] * 8, np.diff(np.r_[0, TRUE.ravel(), len(LOAD)])[::2], [1, 4] * 4)[0]
    ),
    "a corrupt pass": lambda: changed(vibration(), 2000, 8000, 1e30 * noise(2, 6000)),
    "a current that clips": lambda: np.minimum(
        1 + LOAD * (6 + TIME / 9) * (1 + 0.03 * noise()) + 0.02 * noise(seed=1), 10
    ),
    "a dip in each pass": lambda: vibration(
        3 * LOAD * np.where(LOAD.cumsum() % 6000 // 1200 == 2, 0.25, 1)
    ),
    "a long rapid move that one sensor feels": lambda: np.vstack(
        [vibration(), vibration(changed(LOAD, 40_000, 42_000, 1), 1)]
    ),
    "integer counts": lambda: (vibration() + 2048).astype(np.int16),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RECORDINGS)
def test_passes_are_found_in(name):
    assert_found(find_passes(RECORDINGS[name](), RATE), TRUE)


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_passes_of_any_length_and_load_are_found_and_no_later_one_moves_them(seed, count):
    rng = np.random.default_rng(seed)
    usual = rng.integers(2000, 10_000)
    lengths = (usual * rng.uniform(0.7, 1.3, count)).astype(int)
    pauses = (usual * np.exp(rng.uniform(-2, 1, count + 1))).astype(int)
    load, true = shop(lengths, pauses, rng.uniform(0.5, 3, count))
    values = vibration(smooth(load))
    found = find_passes(values, RATE)
    assert_found(found, true)
    known = rng.integers(count)
    earlier = values[:, : true[known, 1] + pauses[known + 1]]
    np.testing.assert_array_equal(find_passes(earlier, RATE), found[: known + 1])


@pytest.mark.parametrize(
    "values", [noise(3), np.zeros((2, 9000)), np.full((1, 9000), np.nan), noise(2, 0), noise(2, 99)]
)
def test_a_recording_that_never_changes_has_no_passes(values):
    assert find_passes(values, RATE).shape == (0, 2)


@pytest.mark.parametrize(
    ("lengths", "pause", "rate"),
    [
        ([3000] * 4 + [40_000] + [3000] * 4, 2000, RATE),
        ([200] * 10, 80, 10),
        ([500] * 5, 100_000, RATE),
    ],
    ids=["one long pass", "a slow log", "nearly all idle"],
)
def test_passes_are_found_with(lengths, pause, rate):
    load, true = shop(lengths, [pause] * (len(lengths) + 1))
    assert_found(find_passes(vibration(load), rate), true)


def test_pauses_within_a_pass_can_be_bridged():
    load, true = shop([2000] * 6, [3000, 1000, 1000, 5000, 1000, 1000, 3000])
    assert_found(find_passes(vibration(load), RATE), true)
    bridged = find_passes(vibration(load), RATE, shortest_pause=1)
    assert_found(bridged, true.reshape(2, 6)[:, [0, -1]])


def test_a_growing_recording_gives_each_pass_once_it_is_over(monkeypatch):
    monkeypatch.setattr(blocks, "_MOST", 1024)
    values, finder = vibration(), PassFinder(RATE)
    final = find_passes(values, RATE)
    for end in range(1000, LOAD.size, 1700):
        found = finder.find(values[:, :end], growing=True)
        np.testing.assert_array_equal(found, final[: len(found)])
        assert (TRUE[:, 1] + 500 < end).sum() <= len(found) <= (TRUE[:, 1] < end).sum()


def test_each_real_tool_gives_a_pass_for_each_of_its_records(real_data):
    dataset = open_dataset(real_data / "nasa_milling")
    for tool in dataset.tools:
        records = [cut.read().values for cut in dataset.cuts if cut.tool == tool]
        records = records[tool in ("case02", "case12") :]  # whose first ones are corrupt
        ends = np.cumsum([record.shape[1] for record in records])
        middles = find_passes(np.hstack(records), 250).mean(axis=1)
        assert np.searchsorted(ends, middles).tolist() == list(range(len(records))), tool

import numpy as np
import pytest

from jtool.features import cutting_section

N = 100_000


def record(knots, levels, sensors=slice(None)):
    """Force with a static part, vibration and a level-only sensor, under a piecewise engagement."""
    engaged = np.interp(np.arange(N) / N, knots, levels)
    noise = np.random.default_rng(0).normal(size=(3, N))
    teeth = np.maximum(np.sin(np.arange(N) * 0.0653), 0)
    signals = np.array([-40 * (0.3 + teeth), 15 * noise[0], 60 + 0 * teeth]) * engaged + noise[::-1]
    return signals[sensors].astype(np.float32)


def assert_section(values, start, stop):
    """The section lies within the steady part, give or take a ramp's top, and is most of it."""
    found = np.array(cutting_section(values)) / N
    assert start - 0.005 <= found[0] <= start + 0.025
    assert stop - 0.025 <= found[1] <= stop + 0.005


@pytest.mark.parametrize("sensors", [slice(None), [0], [1], [2], [0, 1, 2] * 11])
@pytest.mark.parametrize(("start", "stop"), [(0.03, 0.97), (0.16, 0.97), (0.03, 0.84), (0.5, 0.7)])
def test_idle_entry_and_exit_are_dropped(start, stop, sensors):
    knots = [start - 0.02, start, stop, stop + 0.02]
    assert_section(record(knots, [0, 1, 1, 0], sensors), start, stop)


def test_units_offsets_and_useless_sensors_change_nothing():
    values = record([0.1, 0.12, 0.9, 0.92], [0, 1, 1, 0])
    useless = [np.zeros(N), np.full(N, np.nan), *np.random.default_rng(1).normal(size=(6, N))]
    converted = values * [[1e-9], [100], [-1e6]] + [[0], [32_768], [0]]
    assert cutting_section(np.vstack([converted, useless])) == cutting_section(values)


def test_a_record_that_ends_mid_cut_keeps_its_end():
    values = record([0.1, 0.15], [0, 1])
    assert_section(values, 0.15, 1)
    assert cutting_section(values)[1] == N


def test_the_longest_pass_is_taken():
    knots = [0.05, 0.06, 0.3, 0.31, 0.4, 0.41, 0.9, 0.91]
    assert_section(record(knots, [0, 1, 1, 0] * 2), 0.41, 0.9)


def test_an_interrupted_cut_is_one_section():
    gaps = np.arange(0.15, 0.89, 0.06)
    knots = [0.09, 0.1, *(gaps[:, None] + [0, 0.001, 0.02, 0.021]).ravel(), 0.93, 0.94]
    assert_section(record(knots, [0, 1, *[1, 0, 0, 1] * len(gaps), 1, 0]), 0.1, 0.93)


def test_records_without_idle_are_kept_whole():
    steady = record([0, 1], [1, 1])
    burst = record([0.4, 0.41, 0.44, 0.45], [1, 10, 10, 1])
    rising = record([0, 1], [0.7, 1.2])
    drifting = np.vstack([steady, np.linspace(20, 30, N)])
    for values in (steady, burst, rising, drifting, np.zeros((2, N)), np.full((2, N), np.inf)):
        assert cutting_section(values) == (0, N)


@pytest.mark.parametrize("length", [0, 1, 127, 128, 500, 5000])
def test_short_noise_is_kept_whole(length):
    assert cutting_section(np.random.default_rng(0).normal(size=(2, length))) == (0, length)


@pytest.mark.filterwarnings("error")
def test_real_milling_records(real_data):
    import polars as pl

    ends_mid_cut = []
    for path in (real_data / "nasa_milling").glob("*/*.csv.gz"):
        name = f"{path.parent.name}/{path.name.split('.')[0]}"
        values = pl.read_csv(path, infer_schema=False).cast(pl.Float32).to_numpy().T
        start, stop = cutting_section(values)
        assert 0 <= start < stop <= values.shape[1]
        if name in ("case02/run1", "case12/run1"):  # corrupt
            continue
        assert stop - start > (2400 if name == "case12/run12" else 4000), name
        # The spindle current is never near its idle level inside the section.
        current = values[1]
        idle, cutting = np.median(current[:100]), np.median(current[start:stop])
        assert current[start:stop].min() > idle + 0.4 * (cutting - idle), name
        ends_mid_cut.append(stop == values.shape[1])
    assert len(ends_mid_cut) == 165
    assert 0.45 < np.mean(ends_mid_cut) < 0.6

import csv
import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool._cpu.one_core import on_one_core
from jtool.errors import JtoolError
from jtool.features import averaging, cutting_section, extract, of_cut, prefix
from tests.features.reference import assert_close, reference, signals

RATE = 50_000.0
whole_features = partial(of_cut, whole=True)


def programs(fast, plain):
    return on_one_core(fast, plain)._cache_size()


def test_short_cuts_up_to_a_full_buffer_share_a_program():
    before = programs(averaging._extract_prefix_piece, prefix.extract_prefix)
    for length in (17, 256, 701, prefix.capacity(1) - 1, prefix.capacity(1)):
        x = signals(length)
        assert_close(whole_features(x, RATE), reference(x, RATE))
    assert programs(averaging._extract_prefix_piece, prefix.extract_prefix) - before <= 1


@pytest.mark.parametrize("length", [219_691, 250_000, 250_007])
def test_long_cuts_match_float64_numpy(length):
    x = signals(length)
    assert_close(whole_features(x, RATE), reference(x, RATE))


def test_real_lengths_take_at_most_four_programs(real_data):
    with (real_data / "phm2010_cut_lengths.csv").open() as file:
        lengths = sorted(int(r["samples"]) for r in csv.DictReader(file) if r["tool"] == "c1")
    assert len(lengths) == 315
    assert len({prefix.capacity(length) for length in lengths}) <= 4
    before = programs(averaging._extract_prefix_piece, prefix.extract_prefix)
    for length in [*lengths[::105], lengths[-1]]:
        x = signals(length)
        assert_close(whole_features(x, RATE), reference(x, RATE))
    assert programs(averaging._extract_prefix_piece, prefix.extract_prefix) - before <= 4


@pytest.mark.parametrize("length", [3, 250_007, prefix.LONGEST - 1, prefix.LONGEST])
def test_lines_are_placed_exactly_up_to_the_limit(length):
    size = math.prod(prefix._grid(length))
    lines = np.append(np.random.default_rng(0).integers(0, length // 2, 9_999), length // 2)
    whole = jax.jit(prefix._places, static_argnums=1)(lines, size, jnp.asarray(length))
    fraction = jax.jit(prefix._fractions, static_argnums=1)(whole, size, jnp.asarray(length))
    assert -1e-6 <= fraction.min() <= fraction.max() <= 1 + 1e-6
    exact = (lines * size - np.asarray(whole, np.int64) * length) / length
    np.testing.assert_allclose(fraction, exact, atol=2e-7)


@pytest.mark.parametrize("whole", [False, True])
def test_numpy_cuts_get_the_same_features_without_cpu_tricks(monkeypatch, whole):
    monkeypatch.setattr(averaging, "_WHOLE_APART", 100)
    x = signals(1100)
    fast = of_cut(x, RATE, whole=whole)
    monkeypatch.setenv("JTOOL_CPU_TRICKS", "0")
    assert_close(fast, of_cut(x, RATE, whole=whole), tolerance=1e-4)


@pytest.mark.parametrize("length", [3, 4, 991, 992])
def test_lines_at_both_ends_are_as_exact_as_a_plain_fft(length):
    x = signals(length)
    x[0] += 3 * np.cos(2 * np.pi * (length // 2) * np.arange(length) / length)
    x[1] += 3 * np.cos(2 * np.pi * np.arange(length) / length)
    assert_close(whole_features(x, RATE), reference(x, RATE), tolerance=1e-4)


def test_a_cut_past_the_limit_is_refused():
    with pytest.raises(JtoolError, match="by frames"):
        whole_features(np.broadcast_to(np.float32(1), (1, prefix.LONGEST + 1)), RATE)


def test_a_large_cut_goes_a_sensor_at_a_time(monkeypatch):
    monkeypatch.setattr(averaging, "_WHOLE_BATCH", 1000)
    x = signals(900)
    assert_close(whole_features(x, RATE), reference(x, RATE))


def test_whole_dead_channels_are_finite():
    x = signals(900)
    x[0], x[1] = 0, 0.1
    found = whole_features(x, RATE)
    assert np.isfinite(found).all()
    assert found[1, :2].tolist() == [np.float32(0.1), 0]


def test_frames_of_the_steady_section_are_averaged_by_one_program():
    before = programs(averaging._extract_piece, extract)
    for length in (3000, 200_000):
        x = signals(length)
        x[:, : length // 7] *= 0.01
        start, stop = cutting_section(x)
        count, spare = divmod(stop - start, 1024)
        assert start >= length // 7
        frames = x[:, start + spare // 2 :][:, : count * 1024].reshape(7, count, 1024)
        sample = np.asarray([extract(frames[:, i], sample_rate=RATE) for i in range(count)])
        found = of_cut(x, RATE)
        assert_close(found, sample.mean(axis=0, dtype=np.float64), tolerance=1e-4)
    assert programs(averaging._extract_piece, extract) - before <= 2  # on a GPU, also this test's


def test_a_section_shorter_than_a_frame_is_taken_at_its_own_length():
    x = signals(900)
    x[:, :200] *= 0.01
    start, stop = cutting_section(x)
    assert start >= 200
    assert_close(of_cut(x, RATE), reference(x[:, start:stop], RATE))

import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.features import NAMES, extract
from tests.features.reference import assert_close, reference, signals

RATE = 50_000.0
features = partial(extract, sample_rate=RATE)


@pytest.mark.parametrize("length", [1024, 10_007, 250_000])
def test_float32_matches_float64_numpy(length):
    x = signals(length)
    found = features(x)
    assert found.dtype == np.float32
    assert_close(found, reference(x, RATE))


@pytest.mark.parametrize("shared", [False, True])
def test_long_signals_match_whether_or_not_xla_shares_an_fft_out(monkeypatch, shared):
    monkeypatch.setattr("jtool._cpu.features._FFT_IS_SHARED", shared)
    x = np.tile(signals(2**15), (2, 1))[: 9 + shared]  # a shape of its own is traced anew
    assert_close(features(x), reference(x, RATE))


@pytest.mark.parametrize("length", [10_007, 250_000])
def test_a_wild_first_sample_costs_no_accuracy(length):
    x = signals(length)[[1] * 7]
    x[:, 0] = [1, -1e3, 1e4, 1e6, 990, 1010, 1e-3]
    assert_close(features(x), reference(x, RATE))


def test_a_sine_has_its_known_features():
    x = 3 * np.sin(2 * np.pi * 64 * np.arange(1024) / 1024, dtype=np.float64)
    found = dict(zip(NAMES, features(np.tile(x, (7, 1)).astype(np.float32))[0], strict=True))
    known = {"rms": 3 / 2**0.5, "kurtosis": 1.5, "peak": 3, "spectral_centroid": RATE / 16}
    assert {name: float(found[name]) for name in known} == pytest.approx(known, rel=1e-3)


def test_float64_stays_float64():
    x = signals(10_000).astype(np.float64)
    with jax.enable_x64():
        found = np.asarray(features(x))
    assert found.dtype == np.float64
    assert_close(found, reference(x, RATE), tolerance=1e-9)


def test_integer_counts_do_not_overflow():
    counts = np.random.default_rng(0).integers(-(2**15), 2**15, 500, np.int16)
    counts[:2] = -(2**15), 2**15 - 1
    assert_close(features(counts), reference(counts, RATE))


def test_blocks_under_nested_vmap_match_and_a_bad_row_stays_alone():
    x = np.random.default_rng(0).normal(2, 1, (3, 5, 3, 16_384)).astype(np.float32)
    x[0, 0, 0, 0] = np.nan
    found = np.asarray(jax.jit(jax.vmap(jax.vmap(features), 1, 1))(x)).reshape(45, 30)
    assert np.isnan(found[0]).all()
    assert_close(found[1:], reference(x.reshape(45, -1)[1:], RATE))


def test_vmap_makes_more_blocks_not_larger_ones():
    x = jax.ShapeDtypeStruct((64, 700, 1024), jnp.float32)
    program = jax.jit(jax.vmap(features)).lower(x).as_text(dialect="hlo")
    assert "c64[" in program
    assert "c64[64," not in program


def test_the_sample_rate_can_be_mapped():
    x, rates = signals(1024), np.float32([250, RATE])
    found = jax.vmap(partial(extract, x))(rates)
    assert_close(found, np.stack([reference(x, rate) for rate in rates]))


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    x, direction = rng.normal(1, 1, (2, 3, 51))
    with jax.enable_x64():
        jacobian = np.asarray(jax.jit(jax.vmap(jax.jacrev(features)))(x))
    step = 1e-6 * direction
    expected = (reference(x + step, RATE) - reference(x - step, RATE)) / 2e-6
    np.testing.assert_allclose(np.einsum("rfs,rs->rf", jacobian, direction), expected, rtol=1e-4)


def test_degenerate_signals_give_finite_values_and_gradients():
    n = 1024
    spike, alternating = np.eye(n)[5], np.resize([1, -1], n)
    flat = [np.full(n, value) for value in (0, 0.1, -7, 1e-6, 3e7)]
    x = np.float32([*flat, spike, 1 + 1.2e-7 * spike, alternating, 1e-6 * signals(n)[0]])
    total = jax.value_and_grad(lambda x: ((f := jax.vmap(features, 1)(x.T)).sum(), f), has_aux=True)
    (_, found), gradient = jax.jit(total)(x)
    assert np.isfinite(found).all()
    assert np.isfinite(gradient).all()
    column = dict(zip(NAMES, np.asarray(found[:5]).T, strict=True))
    np.testing.assert_array_equal(column["mean"], x[:5, 0])
    assert not any(column[name].any() for name in ("std", "kurtosis", "spectral_centroid"))


@pytest.mark.parametrize("shape", [(2, 1, 1), (0, 64)])
def test_the_smallest_shapes(shape):
    found = features(np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape))
    assert found.shape == (*shape[:-1], 30)
    assert np.isfinite(found).all()


@pytest.mark.parametrize(
    ("x", "rate", "message"),
    [
        (1.0, RATE, "samples"),
        (np.ones((3, 0)), RATE, "samples"),
        (np.ones(8, complex), RATE, "real"),
        (np.ones(8), np.ones(2), "scalar"),
    ],
)
def test_bad_input_is_refused(x, rate, message):
    with pytest.raises((ValueError, TypeError), match=message):
        extract(x, sample_rate=rate)


def test_importing_is_light_and_changes_no_setting():
    script = """
import os, sys
from jtool.features import NAMES
assert len(set(NAMES)) == 30 and "jax" not in sys.modules
import jax
before = dict(jax.config.values), dict(os.environ)
from jtool.features import extract
assert before == (dict(jax.config.values), dict(os.environ))
assert not {"flax", "polars", "pandas", "pyarrow", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

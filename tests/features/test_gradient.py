"""The closed-form gradient is what automatic differentiation makes of the plain form."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.features import NAMES, extract
from jtool.features.formulas import describe
from jtool.features.moments import moments
from tests.features.reference import reference, signals

features = partial(extract, sample_rate=1.0)


def plain(x):
    return describe(moments(x), x.shape[1])


def pulled_back(function, x, cotangents):
    return np.asarray(jax.jit(lambda x, c: jax.vjp(function, x)[1](c)[0])(x, cotangents))


def assert_rows_close(found, expected, tolerance):
    size = np.abs(expected).max(-1, keepdims=True)
    assert np.isfinite(expected).all()
    np.testing.assert_array_less(np.abs(found - expected), tolerance * size + 1e-10 + 0 * found)


def test_each_feature_has_the_plain_gradient_also_with_ties_zeros_and_constants():
    length = 50
    noise = np.random.default_rng(0).normal(size=(3, length))
    rows = [noise[0] + 1, noise[1] ** 3 - 2, np.round(noise[2]).clip(-1, 1) + 0.0]
    rows += [np.zeros(length), np.full(length, -7.0)]
    x, cotangents = np.repeat(rows, len(NAMES), 0), np.tile(np.eye(len(NAMES)), (len(rows), 1))
    with jax.enable_x64():
        found, expected = (pulled_back(f, x, cotangents) for f in (features, plain))
    assert_rows_close(found, expected, 1e-8)


@pytest.mark.parametrize(("rows", "length"), [(18, 4001), (2, 33_000)])
def test_float32_blocks_on_several_cores_keep_the_accuracy(monkeypatch, rows, length):
    monkeypatch.setattr("jtool._cpu.lanes.cores", lambda: 2)
    monkeypatch.setattr("jtool._cpu.features._BLOCK", 2**14)
    x = np.concatenate([signals(length, seed)[:6] for seed in range(3)])[:rows]
    with jax.enable_x64():
        cotangents = 1 / (1e-20 + np.abs(reference(x, 1.0)))
        expected = pulled_back(plain, x.astype(float), cotangents)
        found = pulled_back(features, x, cotangents.astype(np.float32))
    assert found.dtype == np.float32
    assert_rows_close(found, expected, 1e-2)


def test_narrow_floats_single_samples_and_empty_batches_get_gradients_like_themselves():
    slope = jax.jit(jax.grad(lambda x: features(x).sum()))
    for shape, dtype in [((3, 1), jnp.bfloat16), ((0, 16), jnp.float32)]:
        assert slope.lower(jax.ShapeDtypeStruct(shape, dtype)).out_info.dtype == dtype


def test_an_export_and_its_gradient_serve_any_number_of_signals_on_any_device():
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 64"), jnp.float32)
    exported = jax.export.export(jax.jit(features), platforms=["cpu", "cuda"])(rows)
    assert str(exported.vjp().out_avals[0].shape) == "(rows, 64)"
    x = signals(64)[:3]
    np.testing.assert_allclose(exported.call(x), features(x), rtol=1e-3, atol=1e-4)

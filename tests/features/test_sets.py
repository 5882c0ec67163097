import pickle
import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import pywt
from scipy.signal import periodogram
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from jtool import JtoolError, features
from jtool.features import feature_names, of_cut, wavelets

RATE = 8000.0


def crossings(signal, sample_rate):
    rising = (signal[1:] > 0) & (signal[:-1] <= 0)
    return {"rises": rising.mean() * sample_rate, "ends": signal[np.array([0, -1])] ** 2}


SETS = {
    "frame": 128,
    "bands": [(0, 1000), (1000, 4000)],
    "harmonics": 2,
    "spindle_rpm": 10_000,
    "teeth": 3,
    "wavelet": "db2",
    "wavelet_level": 2,
    "own": crossings,
}


def cut(samples, seed=0):
    x = np.random.default_rng(seed).normal(size=(2, samples))
    x += 2 * np.sin(2 * np.pi * 500 * np.arange(samples) / RATE)
    x[:, : samples // 5] *= 0.01
    return x.astype(np.float32)


def test_every_filter_is_pywavelets():
    for name in wavelets.WAVELETS:
        theirs = pywt.Wavelet(name)
        np.testing.assert_allclose(
            wavelets.filters(name), [theirs.rec_lo, theirs.rec_hi], atol=1e-7
        )


@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
@pytest.mark.parametrize(("name", "samples"), [("haar", 101), ("db4", 256), ("coif3", 21)])
def test_packet_energies_are_pywavelets(name, samples, mode):
    x = cut(samples)
    packets = pywt.WaveletPacket(x.astype(float), name, mode, 3).get_level(3, "freq")
    found = jax.jit(partial(features.wavelet_energies, wavelet=name, mode=mode))(x)
    wanted = np.transpose([(packet.data**2).sum(1) / samples for packet in packets])
    np.testing.assert_allclose(found, wanted, rtol=1e-4)
    assert feature_names(wavelet=name)[30:] == tuple(f"wavelet_{name}_{p.path}" for p in packets)


@pytest.mark.parametrize("samples", [256, 301])
def test_band_energies_are_sums_of_scipys_periodogram(samples):
    x = cut(samples) + 5
    f, density = periodogram(x.astype(float), RATE, "hann")
    wanted = [density[:, lines].sum(1) * RATE / samples for lines in (f < 500, f >= 500)]
    energies = partial(features.band_energies, bands=[(0, 500), (500, 4000)])
    for found in (jax.jit(energies)(x, RATE), jax.jit(lambda x: energies(x, RATE))(x)):
        np.testing.assert_allclose(found, np.transpose(wanted), rtol=1e-4)


@pytest.mark.parametrize("samples", [500, 20_000])
def test_harmonics_are_amplitudes_at_any_length_and_a_slightly_wrong_speed(samples):
    phase = 2 * np.pi * 310 * 1.004 * np.arange(samples) / RATE
    x = 7 + 3 * np.sin(phase) + 0.5 * np.cos(3 * phase)
    found = jax.jit(lambda rpm: features.tooth_harmonics(x, RATE, 3, spindle_rpm=rpm, teeth=2))(
        9300
    )
    np.testing.assert_allclose(found, [3, 0, 0.5], atol=0.01)


def test_further_columns_follow_the_thirty_and_do_not_grow_with_the_cut():
    names = feature_names(**SETS)
    assert names[-3:] == ("own_rises", "own_ends_0", "own_ends_1")
    short, long = (of_cut(cut(n), RATE, **SETS) for n in (20_000, 200_000))
    assert short.shape == (2, len(names))
    np.testing.assert_array_equal(short[:, :30], of_cut(cut(20_000), RATE, frame=128))
    np.testing.assert_allclose(short[:, 30:-2], long[:, 30:-2], rtol=0.15)
    np.testing.assert_allclose(long[:, names.index("harmonic_1x500hz")], 2, rtol=0.03)


@pytest.mark.parametrize(("samples", "whole"), [(1500, False), (140, False), (700, True)])
def test_jit_and_vmap_give_numpys_features_with_gaps_and_a_lost_sensor(samples, whole):
    cuts = np.stack([cut(samples, seed) for seed in range(3)])
    cuts[1, :, 100:112], cuts[2, 1, 30:] = np.nan, np.nan
    function = partial(of_cut, whole=whole, **SETS)
    with jax.numpy_rank_promotion("raise"):
        found = jax.jit(jax.vmap(function, (0, None)))(cuts, RATE)
    wanted = np.stack([function(x, RATE) for x in cuts])
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)
    assert np.isnan(wanted[2, 1]).all() and np.isnan(wanted).sum() == wanted.shape[2]


def test_the_gradient_of_energies_obeys_their_scaling_law():
    columns = np.array([2, 30, 31, 34, 37])  # each is quadratic, so x · gradient is twice the value
    x = cut(1500)
    value, slope = jax.jit(jax.value_and_grad(lambda x: of_cut(x, RATE, **SETS)[:, columns].sum()))(
        x
    )
    assert np.vdot(slope, x) == pytest.approx(2 * float(value), rel=1e-3)
    assert not slope[:, :250].any()  # idle time


def test_a_new_length_in_numpy_compiles_nothing_and_a_constant_cut_can_be_traced():
    compiled = []

    def listen(event, *_, **__):
        compiled.extend([event] * ("compile" in event))

    wanted = of_cut(cut(1500), RATE, **SETS)
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        assert isinstance(of_cut(cut(7777), RATE, **SETS), np.ndarray)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not compiled
    assert jax.eval_shape(lambda: of_cut(cut(1500), RATE, **SETS)).shape == wanted.shape


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"band": []}, "did you mean 'bands'"),
        ({"frame": 3}, "frame = 3"),
        ({"bands": [(9, 1)]}, "low < high"),
        ({"bands": [(5000, 6000)]}, "holds no spectral line"),
        ({"harmonics": 2, "teeth": 3}, "spindle_rpm and teeth"),
        ({"harmonics": 9, "tooth_passing_hz": 500}, "fewer harmonics"),
        ({"harmonics": 1, "tooth_passing_hz": 20}, "longer frame"),
        ({"wavelet": "db99"}, "db1 to db20"),
        ({"own": "mine.py"}, "file.py:function"),
        ({"own": "math:pi"}, "not callable"),
        ({"own": lambda x, rate: jnp.fft.rfft(x)}, "complex64"),
        ({"own": lambda x, rate: np.std(np.asarray(x))}, "under jit"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(JtoolError, match=words):
        of_cut(cut(1500), RATE, **({"frame": 128} | settings))


def test_the_transformer_works_in_a_pipeline_and_can_be_cloned_and_pickled():
    cuts, y = [gain * cut(1000 + 99 * gain, gain) for gain in range(1, 7)], np.arange(1.0, 7)
    step = features.CutFeatures(RATE, sensors=["x", "y"], **(SETS | {"own": ()}))
    pipeline = clone(make_pipeline(step, Ridge(solver="svd"))).fit(cuts, y)
    again = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(again.predict(cuts), pipeline.predict(cuts))
    frame = again[0].set_output(transform="polars").transform(np.stack([cuts[0], 2 * cuts[0]]))
    rms = of_cut(cuts[0], RATE, frame=128)[1, 3]
    np.testing.assert_allclose(frame["y.rms"], [rms, 2 * rms], rtol=1e-5)
    assert frame.columns[-1] == "y.wavelet_db2_da"
    with pytest.raises(JtoolError, match=r"cut 1 needs the shape \[2, sample\]"):
        pipeline.predict([cuts[0], cuts[1][:1]])


def test_scikit_learn_is_imported_only_for_the_transformer():
    code = "import sys; from jtool.features import of_cut; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

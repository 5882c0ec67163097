import numpy as np
import pytest

from jtool.data.simulator import simulated_dataset
from jtool.features import NAMES, cutting_section
from jtool.features.cuts import of_cut
from jtool.features.dropouts import missing
from jtool.features.mending import mended
from tests.features.test_section import N, record

pytestmark = pytest.mark.filterwarnings("error")

CUT = record([0.2, 0.25, 0.8, 0.85], [0, 1, 1, 0])
PLACES = {
    "short": np.r_[50_000:50_040],
    "over many blocks": np.r_[30_000:48_000],
    "several": np.r_[5000:9000, 27_000:31_000, 60_000:66_000, 95_000:96_000],
    "scattered": np.random.default_rng(0).choice(N, 2000),
    "at the start": np.r_[:10_000],
    "at the end": np.r_[90_000:N],
    "in the ramps": np.r_[21_000:23_000, 82_000:84_000],
}


def spoiled(values, places, filler=np.nan, sensors=slice(None)):
    values = values.copy()
    values[sensors, places] = filler
    return values


def assert_same_section(values, clean, blocks=1):
    moved = np.subtract(cutting_section(values), cutting_section(clean))
    assert np.abs(moved).max() <= blocks * (clean.shape[1] // 128 + 1)


@pytest.mark.parametrize("filler", [np.nan, -np.inf, 0])
@pytest.mark.parametrize("places", PLACES)
def test_the_section_stays_under_a_dropout_on_all_sensors(places, filler):
    values = CUT + np.float32([[0], [0], [50]])  # at rest, the third reads far from zero
    assert_same_section(spoiled(values, PLACES[places], filler), values)


def test_a_sensor_has_a_say_wherever_it_is_measured_and_nowhere_else():
    values = spoiled(CUT, np.r_[18_000:60_000], sensors=0)  # its entry would seem to be at 39,000
    values[1:, 70_000:70_500] = np.nan
    assert_same_section(values, CUT)


def test_a_dropout_does_not_join_two_passes():
    values = record([0.05, 0.06, 0.3, 0.31, 0.4, 0.41, 0.9, 0.91], [0, 1, 1, 0] * 2)
    assert_same_section(spoiled(values, np.r_[33_000:38_000]), values)


def test_zeros_that_were_measured_are_not_missing():
    rng = np.random.default_rng(0)
    gate = np.repeat([0, 1, 0, 1, 0], 1000)
    gated = gate * rng.normal([[0], [0], [60]], size=(3, 5000))
    coarse = np.rint(rng.normal(size=(3, 5000)))
    coarse[:, [0, -1]] = 1
    one_sensor = spoiled(CUT[:1], PLACES["short"], 0)
    for values in (gated, gated[:2, :4000], coarse, one_sensor, np.zeros((3, 100))):
        assert (values == 0).all(0).any()
        assert not missing(values).any()
        assert mended(values) is values


def test_short_gaps_get_a_line_and_long_ones_mirror_images():
    signal = np.arange(1000, dtype=np.float32)[None]
    values = spoiled(signal, np.r_[40:48, 100:200])
    found, inside = mended(values, (0, 1000))[0], np.r_[100:200]
    np.testing.assert_allclose(np.delete(found, inside), np.delete(signal, inside), rtol=1e-6)
    assert found[100:140].tolist() == list(range(99, 59, -1))
    assert found[160:200].tolist() == list(range(239, 199, -1))
    assert np.abs(np.diff(found)).max() < 15  # the images are 199 apart where they meet
    assert np.isnan(values).sum() == 108  # the caller's array is left as it was


def test_steady_cutting_and_idle_are_each_filled_from_their_own_kind():
    signal = np.repeat(np.float32([[1, 9, 2]]), [300, 1000, 300], axis=1)
    values = spoiled(signal, np.r_[100:290, 310:600, 1200:1350])
    np.testing.assert_array_equal(mended(values, (300, 1300)), signal)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("filler", [np.nan, np.inf, 0])
@pytest.mark.parametrize("samples", [1150, 3200])  # a section of under one frame, and of two
def test_a_small_dropout_hardly_changes_the_features(samples, filler, whole):
    cut = simulated_dataset(samples=samples).cuts[30].read().values
    middle = sum(cutting_section(cut)) // 2
    columns = [NAMES.index(name) for name in ("rms", "std", "spectral_mean", "spectral_centroid")]
    clean = of_cut(cut, 50_000, whole=whole)[:, columns]
    for places in (np.r_[middle - 6 : middle + 6], np.r_[200 : cut.shape[1] : 250]):
        found = of_cut(spoiled(cut, places, filler), 50_000, whole=whole)
        np.testing.assert_allclose(found[:, columns], clean, rtol=0.1)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("places", [np.r_[300:2500], np.r_[:2800:10], slice(None)])
def test_a_sensor_that_lost_too_much_has_no_features(places, whole):
    cut = simulated_dataset(samples=3200).cuts[30].read().values
    found = of_cut(spoiled(cut, places, np.inf, sensors=2), 50_000, whole=whole)
    assert np.isnan(found[2]).all()
    assert np.isfinite(np.delete(found, 2, axis=0)).all()


def test_real_sections_stay_under_a_dropout(real_data):
    import polars as pl

    paths = sorted((real_data / "nasa_milling/case11").glob("*.csv.gz"))
    assert len(paths) == 23
    for path in paths:
        values = pl.read_csv(path, infer_schema=False).cast(pl.Float32).to_numpy().T
        assert_same_section(spoiled(values, np.r_[4000:4040]), values)
        assert_same_section(spoiled(values, np.r_[5000:5300], 0), values)

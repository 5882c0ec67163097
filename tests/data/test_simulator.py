import re
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jtool.data import milling
from jtool.data.simulator import FULL_CUTS, simulated_dataset, write_simulated
from jtool.errors import JtoolError

DATASET = simulated_dataset()
C1 = [cut for cut in DATASET.cuts if cut.tool == "c1"]


def steady(cut):
    values = cut.read().values
    return values[:, values.shape[1] // 10 : -values.shape[1] // 10]


def lives(dataset):
    return [int(np.argmax(wear.mm.mean(1) >= 0.16)) for wear in dataset.wear.values()]


def test_the_built_in_data_set():
    assert DATASET.simulated
    assert DATASET.tools == ("c1", "c2", "c3", "c4", "c5", "c6")
    assert tuple(DATASET.wear) == ("c1", "c4", "c6")
    assert len(set(lives(DATASET))) == 3
    lengths = [cut.samples for cut in DATASET.cuts]
    assert 16_000 < min(lengths) < max(lengths) < 20_000
    sensors, values = C1[0].read()
    assert sensors == DATASET.facts.sensors
    assert (values.shape, values.dtype) == ((7, C1[0].samples), np.float32)


def test_sensors_are_named_as_in_phm2010(real_data):
    with (real_data / "phm2010" / "features.csv").open() as file:
        columns = file.readline().split(",")[2:]
    assert tuple(dict.fromkeys(name.split(".")[0] for name in columns)) == milling.SENSORS


@given(st.integers(3, 20) | st.integers(3, 999), st.integers(0, 2**63 - 1))
def test_tools_wear_out_before_their_last_cut_and_have_all_states(cuts, seed):
    dataset = simulated_dataset(cuts=cuts, seed=seed)
    assert all(1 <= life <= cuts - 2 for life in lives(dataset))
    assert all((np.diff(wear.mm, axis=0) > 0).all() for wear in dataset.wear.values())
    slight, medium = dataset.facts.state_last_cuts
    assert 1 <= slight < medium < cuts


def test_wear_has_three_stages():
    dataset = simulated_dataset(cuts=FULL_CUTS)
    assert dataset.facts.state_last_cuts == (20, 200)
    for wear, life in zip(dataset.wear.values(), lives(dataset), strict=True):
        rate = np.diff(wear.mm, axis=0)
        assert (np.minimum(rate[0], rate[life]) > 3 * rate[life // 2]).all()


def test_every_sensor_grows_with_wear():
    early, middle, late = (np.sqrt((steady(C1[i]) ** 2).mean(1)) for i in (0, 25, 55))
    assert (middle > 1.1 * early).all()
    assert (late > 1.1 * middle).all()


def test_cuts_start_and_end_idle():
    values = C1[-1].read().values
    for idle in (values[:, :400], values[:, -200:]):
        assert np.abs(idle[:3]).max() < 2
        assert (np.abs(idle).mean(1) < 0.25 * np.abs(steady(C1[-1])).mean(1)).all()


def test_forces_peak_at_tooth_passing_and_vibration_at_a_resonance():
    values = steady(C1[30])
    spectrum = np.abs(np.fft.rfft(values - values.mean(1, keepdims=True)))
    peaks = np.fft.rfftfreq(values.shape[1], 1 / 50_000)[spectrum.argmax(1)]
    np.testing.assert_allclose(peaks[:3], 520, rtol=0.01)
    np.testing.assert_allclose(peaks[3:6], [1250, 1450, 2300], atol=330)


def test_a_cut_depends_on_its_seed_and_nothing_else():
    again, other = (simulated_dataset(seed=seed).cuts[5] for seed in (0, 1))
    np.testing.assert_array_equal(again.read().values, C1[5].read().values)
    assert again.fingerprint() == C1[5].fingerprint()
    assert not np.array_equal(other.read().values[:, :100], again.read().values[:, :100])
    variants = [other, *(simulated_dataset(**{key: 99}).cuts[5] for key in ("cuts", "samples"))]
    cuts = [*DATASET.cuts, *variants]
    assert len({cut.fingerprint() for cut in cuts}) == len(cuts)


def test_files_have_phm2010s_layout_and_the_values_of_the_cuts(tmp_path):
    size = {"cuts": 3, "samples": 500, "seed": 4}
    write_simulated(tmp_path, **size)
    dataset = simulated_dataset(**size)
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 6 * 3 + 3 + 1
    for cut in dataset.cuts:
        file = tmp_path / cut.tool / cut.tool / f"c_{cut.tool[1]}_00{cut.number}.csv"
        number = r"-?\d+(\.\d{0,2}[1-9])?"
        assert re.fullmatch(rf"(({number},){{6}}{number}\n)+", file.read_text())
        values = np.loadtxt(file, np.float32, delimiter=",").T
        np.testing.assert_array_equal(values, cut.read().values)
    for tool, wear in dataset.wear.items():
        file = tmp_path / tool / f"{tool}_wear.csv"
        assert file.read_bytes().startswith(b"cut,flute_1,flute_2,flute_3\r\n1,")
        table = np.loadtxt(file, delimiter=",", skiprows=1)
        np.testing.assert_allclose(table, np.c_[wear.cuts, 1000 * wear.mm], rtol=1e-12)
    assert tomllib.loads((tmp_path / "dataset.toml").read_text()) == {
        "simulated": True,
        "sample_rate_hz": 50_000,
        "wear_unit": "um",
        "wear_limit_mm": 0.16,
        "state_last_cuts": [1, 2],
    }


def test_given_lengths_are_exact(tmp_path):
    write_simulated(tmp_path / "new" / "folder", tools=1, lengths=np.array([101, 64, 257, 90]))
    files = sorted(tmp_path.rglob("c_*.csv"))
    assert [file.read_text().count("\n") for file in files] == [101, 64, 257, 90]


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ({"cuts": 2}, "cuts must be a whole number from 3 to 999, not 2"),
        ({"cuts": 4.5}, "cuts must be"),
        ({"samples": 10**9}, "samples must be"),
        ({"seed": -1}, "seed must be"),
        ({"tools": 7}, "tools must be"),
        ({"lengths": [100, 0, 100]}, "length of cut 2"),
        ({"lengths": [100] * 3, "cuts": 4}, "3 lengths were given for 4 cuts"),
    ],
)
def test_bad_sizes_write_nothing(tmp_path, size, message):
    with pytest.raises(JtoolError, match=message):
        write_simulated(tmp_path / "out", **size)
    assert not (tmp_path / "out").exists()


def test_existing_files_are_left_alone(tmp_path):
    file = tmp_path / "dataset.toml"
    file.write_text("mine")
    with pytest.raises(JtoolError, match="is not empty"):
        write_simulated(tmp_path)
    with pytest.raises(JtoolError, match="cannot write simulated tools"):
        write_simulated(file)
    assert file.read_text() == "mine"


def test_importing_loads_no_heavy_library():
    code = "import sys, jtool.data.simulator; print({'jax', 'polars', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

"""Forms that were met in public files, and NASA's own download."""

import numpy as np
import pytest
import scipy.io

from jtool.data.labels import wear_at
from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError
from tests.data.lab import cuts_of


@pytest.mark.parametrize(
    ("name", "mm"),
    [
        ("wear-area-averaged", [0.055, 0.11, 0.165]),
        ("wear-stacked-header", [0.055, 0.11, 0.165]),
        ("wear-file-named-tool-wear", [0.1, 0.2, 0.3]),
    ],
)
def test_wear(real_data, name, mm):
    wear = open_dataset(real_data / "misread" / name).wear["tool1"]
    np.testing.assert_allclose(wear_at(wear, np.array([1, 2, 3])), mm)


@pytest.mark.parametrize(
    ("name", "sensors", "samples", "rate"),
    [
        ("split-clock-columns", ("sensor_1", "sensor_2"), 200, None),
        ("mat-signal-named-time", ("DE_time", "FE_time"), 200, None),
        ("tdms-dated-groups", ("Dev1_ai0", "Dev1_ai1"), 1000, 1000),
        ("tdms-open-last-segment", ("Fx", "Fy"), 200, 1000),
        ("tdms-default-dt", ("Fx", "Fy"), 200, 5000),
        ("dynoware-comma-comma", ("Fx", "Fy", "Fz"), 200, 10_000),
        ("scope-numbered-channels", ("1", "2"), 200, 10_000),
        ("scope-start-increment", ("CH1", "CH2"), 200, 10_000),
        ("wav", ("sensor_1", "sensor_2"), 200, 8000),
    ],
)
def test_signals(real_data, name, sensors, samples, rate):
    dataset = open_dataset(real_data / "misread" / name)
    assert (cuts_of(dataset), dataset.facts.sample_rate_hz) == ({"tool1": [1, 2]}, rate)
    for found, values in (cut.read() for cut in dataset.cuts):
        assert (found, values.shape[1]) == (sensors, samples)
        if name != "wav":
            np.testing.assert_allclose(values.mean(1), np.arange(len(sensors)) + 1, atol=0.3)


def test_a_damaged_matlab_file(real_data):
    with pytest.raises(JtoolError, match=r"cut1\.mat"):
        open_dataset(real_data / "misread/mat-damaged")


def test_nasas_file_gives_the_cuts_of_its_export(real_data):
    mill = open_dataset(real_data / "formats/mill.mat")
    assert (cuts_of(mill), mill.facts.sample_rate_hz) == ({"case01": [1, 2]}, 250)
    assert [array.tolist() for array in mill.wear["case01"]] == [[1], [[0]]]
    for cut, exported in zip(
        mill.cuts, open_dataset(real_data / "nasa_milling").cuts, strict=False
    ):
        sensors, values = cut.read()
        assert (sensors[0], len(sensors)) == ("smcAC", 6)
        np.testing.assert_allclose(values[:5], exported.read().values, rtol=1e-5)


def test_a_folder_with_such_a_file_has_a_tool_for_each_case(tmp_path):
    rows = [(2, 1, 0.1), (1, 2, 0.3), (1, 1, np.nan)]
    entries = [(*row, 1.5, np.arange(50.0) * row[1], np.ones(50)) for row in rows]
    fields = [(name, object) for name in ("case", "run", "VB", "DOC", "smcAC", "smcDC")]
    scipy.io.savemat(tmp_path / "mill.mat", {"mill": np.array(entries, fields)})
    dataset = open_dataset(tmp_path, sensors=["smcAC=current"])
    assert cuts_of(dataset) == {"case01": [1, 2], "case02": [1]}
    assert {t: w.mm.tolist() for t, w in dataset.wear.items()} == {
        "case01": [[0.3]],
        "case02": [[0.1]],
    }
    assert (dataset.cuts[1].read().sensors, dataset.cuts[1].read().values[0, 1]) == (
        ("current",),
        2,
    )

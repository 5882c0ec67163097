"""Whatever is added to a clean data set, it reads the same, or the error names the addition."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jtool
from jtool.data.extraction import extract_table
from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError
from tests.data.lab import ROWS, WEAR, save, signals, understood, write_lab

STEPS = np.arange(ROWS)
WEAR_COLUMNS = [
    "feed_per_tooth_mm",
    "wear_std_mm",
    "VB_max_mm",
    "wear_area_mm2",
    "depth_mm",
    "rpm",
    "insert_id",
    "flutes",
    "tooth_count",
    "edge_radius_um",
    "notch_wear_mm",
    "wear_rate",
    "Ra_um",
    "run",
    "pass_length_mm",
    "tool_diameter_mm",
    "cutter",
    "wear_class",
    "predicted_wear_mm",
    "minutes",
    "wear_um",
    "measurement",
]
PER_CUT = [
    "flank_wear_mm",
    "VBmax",
    "RUL",
    "y",
    "health",
    "feed_rate",
    "spindle_rpm",
    "tool_id",
    "cut_no",
    "Verschleiss",
]
COUNTERS = ["timestamp", "elapsed_time_s", "sample_no", "packet_id", "Zeitstempel", "line"]
FILES = [
    "tool1/cut2_old.csv",
    "tool1/cut4_backup.csv",
    "tool1/calibration_4.csv",
    "tool1/air_cut7.csv",
    "tool1/test9.csv",
    "tool1/temperature1.csv",
    "tool1/setup.csv",
    "tool2/2024-05-17.csv",
    "tool2/cut1_fft.csv",
    "tool2/cut3.xlsx",
    "tool3/offsets.csv",
    "tool3/idle_05.csv",
    "tool3/old/cut4.csv",
    "tool1/day2/cut1.csv",
    "tool1/microscope/edge4.csv",
    "cut4.csv",
    "spare.csv",
    "tool1.csv",
    "calibration/cal1.csv",
    "backup/cut1.csv",
    "tool1_copy/cut1.csv tool1_v2/cut1.csv",
    "hammer/tap1.csv",
    "hammer/response.csv",
    "results/fold1.csv",
]
LABEL_FILES = [
    "old_wear.csv",
    "wear_2023.csv",
    "predicted_wear.csv",
    "labels.csv",
    "tool1_wear.csv",
]


def wear_column(root, name, first):
    column = {name: [5, 6, 7, 8, 9, 4]}
    save(root / "wear.csv", column | WEAR if first else WEAR | column)


def signal_column(root, name, labelled_only):
    def column(tool, cut):
        values = STEPS + 7 * cut if name in COUNTERS else np.full(ROWS, 0.1 * cut)
        return {} if labelled_only and tool == 3 else {name: values}

    write_lab(root, column)


def one_files_sensor(root, name, first):
    save(root / f"tool{1 if first else 2}/cut1.csv", signals() | {name: signals(1)["Fx"]})


def signal_file(root, name, _):
    save(root / name, signals())


def label_file(root, name, _):
    save(root / name, WEAR | {"tool": ["tool1"] * 3 + ["tool3"] * 3, "wear_mm": [0.5] * 6})


ADDITIONS = [
    *((wear_column, name) for name in WEAR_COLUMNS),
    *((signal_column, name) for name in PER_CUT + COUNTERS),
    *((one_files_sensor, name) for name in ["Fz", "vb_x"]),
    *((signal_file, name) for name in FILES),
    *((label_file, name) for name in LABEL_FILES),
]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = write_lab(tmp_path_factory.mktemp("clean"))
    return root, understood(root)


@settings(max_examples=2 * len(ADDITIONS))
@given(addition=st.sampled_from(ADDITIONS), variant=st.booleans())
def test_an_addition_changes_nothing_or_is_named(clean, tmp_path_factory, addition, variant):
    add, name = addition
    root = shutil.copytree(clean[0], tmp_path_factory.mktemp("lab") / "lab")
    add(root, name, variant)
    names = [name, *name.split("/")[-2:-1]] if not name.startswith("tool") else [name]
    try:
        found = understood(root)
        if add is one_files_sensor:
            extract_table(open_dataset(root))
    except JtoolError as error:
        assert any(part in str(error) for part in names)
    else:
        assert found == clean[1]
        left_out = [entry.name for entry in open_dataset(root).left_out]
        assert any(name.startswith(entry) for entry in left_out)


def test_a_fault_in_300_cuts_is_one_line(tmp_path, caplog):
    for cut in range(1, 1001):
        values = np.array([*signals(cut).values()]) * (1e9 if cut % 10 < 3 else 1)
        (tmp_path / "t").mkdir(exist_ok=True)
        np.save(tmp_path / f"t/cut{cut}.npy", values)
    for cut in range(1001, 1301):
        (tmp_path / f"t/cut{cut}.npy").touch()
        (tmp_path / f"t/cut{cut}.dwd").touch()
    jtool.feature_table(tmp_path, sample_rate=1000)
    assert [("300 cuts" in line or "(300 in all)" in line) for line in caplog.messages] == [
        True
    ] * 3

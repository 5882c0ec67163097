import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jtool.data.dataset import Facts
from jtool.data.layouts import HMOTP, PHM2010, open_dataset
from jtool.errors import JtoolError

CUT = "a,b\n1.5,2\n"
SEVEN = "0.704,-0.387,-1,0,-0,0.027,-0.004\n"
TABLE = "tool,cut,a.rms\nold,1,0.5\n"
FLUTES = "cut,flute_1,flute_2\r\n1,30,50\r\n2,40,60\r\n"


@pytest.fixture
def folder(tmp_path):
    def write(*cuts, files=None):
        root = tmp_path / "set"
        for name, text in (dict.fromkeys(cuts, CUT) | (files or {})).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        return root

    return write


def list_cuts(folder):
    return [cut.number for cut in open_dataset(folder).cuts]


def keys(dataset):
    return [(cut.tool, cut.number) for cut in dataset.cuts]


def test_tools_and_cuts_are_in_natural_order_and_strays_are_left_out(folder):
    strays = [".t1/run1.csv", "t2/._run3.csv", "t2/notes_2024.csv", "t2/run2_notes.csv"]
    strays += ["t2/setup.csv", "t2/run5.txt", "t2/wear_old_7.csv", "results/fold1.csv"]
    strays += ["trial/metrics.json", "trial/fold1.csv"]
    files = {"t2/out9.csv": "tool,cut,rul_true,rul_pred\nt2,1,,3\n"}
    root = folder("t10/run1.csv", "t2/run10.CSV", "t2/run2.csv.gz", *strays, files=files)
    dataset = open_dataset(root)
    assert keys(dataset) == [("t2", 2), ("t2", 10), ("t10", 1)]
    assert (dataset.name, dataset.facts, dataset.wear) == ("set", Facts(), {})


@pytest.mark.parametrize(
    ("stems", "numbers"),
    [
        (["c_4_007"], [7]),
        (["7_50kHz"], [7]),
        (["cut7_ch8"], [7]),
        (["007_ch8", "009_ch8"], [7, 9]),
        (["run1_007", "run1_009"], [7, 9]),
        (["cut7_2024-05-01", "cut9_2024-05-02"], [7, 9]),
        (["wear_test_7", "wear_test_9"], [7, 9]),
        (["run7", "run8", "run9_take2"], [7, 8, 9]),
    ],
)
def test_the_cut_number_is_the_one_that_counts(folder, stems, numbers):
    assert list_cuts(folder(*(f"{stem}.csv" for stem in stems))) == numbers


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["t/run1.csv", "t/run01.csv.gz"], "both cut 1"),
        (["t/run1.csv", "t/run2.csv", "t/run2 (1).csv"], "both cut 2"),
        (["t/1_5.csv", "t/2_9.csv"], "which number"),
        (["t/run1.xlsx"], "found no data"),
        (["features.csv", "features.parquet"], "has both"),
    ],
)
def test_an_unclear_folder_is_refused(folder, names, message):
    with pytest.raises(JtoolError, match=message):
        open_dataset(folder(*names))


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(JtoolError, match="nowhere: no such"):
        open_dataset(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("cuts", "wear"), [("c1/c1", "c1/"), ("c1", "c1/"), ("c1", "")], ids=["nested", "flat", "root"]
)
def test_phm2010_as_downloaded(folder, cuts, wear):
    files = {f"{cuts}/c_1_00{i}.csv": SEVEN for i in (1, 2)} | {f"{wear}c1_wear.csv": FLUTES}
    root = folder(files=files | {"c2/c_2_001.csv": SEVEN})
    assert keys(open_dataset(root)) == [("c1", 1), ("c1", 2), ("c2", 1)]
    for path in (root, root / "c1", root / cuts):
        dataset = open_dataset(path)
        assert dataset.facts == PHM2010
        assert dataset.cuts[0].read().sensors == PHM2010.sensors
        assert list(dataset.wear) == ["c1"]
        np.testing.assert_allclose(dataset.wear["c1"].mm, [[0.03, 0.05], [0.04, 0.06]])


@pytest.mark.parametrize("header", ["", "F_x,F_y,F_z,M_z,A_x,A_y,A_z\n"])
@pytest.mark.parametrize(
    ("name", "wear"),
    [("ToolWeaT01.csv", "flute1,flute2,mean\n30,50,40\n"), ("toolweart01.CSV", "30,50\n")],
)
def test_hmotp_guesses_neither_rate_nor_unit(folder, header, name, wear):
    root = folder(files={"CuttingSignalsT01/T01_001.CSV": header + SEVEN, name: wear})
    dataset = open_dataset(root, labels=False)
    assert (dataset.facts, dataset.facts.sample_rate_hz) == (HMOTP, None)
    assert dataset.cuts[0].read().sensors == HMOTP.sensors
    with pytest.raises(JtoolError, match="wear_unit"):
        open_dataset(root)
    folder(files={"dataset.toml": 'wear_unit = "µm"'})
    assert open_dataset(root).wear["T01"].mm.tolist() == [[0.03, 0.05]]


def test_one_tool_takes_facts_and_labels_from_its_data_set(folder, caplog, monkeypatch):
    files = {"dataset.toml": "sample_rate_hz = 9", "wear.csv": "tool,cut,wear_mm\na,1,.1\nb,1,.2"}
    monkeypatch.chdir(folder("a/1.csv", "b/1.csv", files=files) / "b")
    dataset = open_dataset(Path())
    assert (keys(dataset), dataset.facts.sample_rate_hz) == ([("b", 1)], 9)
    assert dataset.wear["b"].mm.tolist() == [[0.2]]
    assert not caplog.text


def test_raw_cuts_win_over_a_table_unless_its_path_is_given(folder, caplog):
    root = folder(files={"features.csv": TABLE, "dataset.toml": "wear_limit_mm = 0.3"})
    assert open_dataset(root).tools == ("old",)
    assert open_dataset(folder("new/1.csv")).tools == ("new",)
    assert "features.csv" in caplog.text
    table = open_dataset(root / "features.csv")
    assert (table.tools, table.facts.wear_limit_mm) == (("old",), 0.3)


def test_flags_beat_the_toml_which_beats_the_layout(folder):
    toml = "sample_rate_hz = 1\nwear_limit_mm = 0.2\nstate_wear_limits_mm = [0.05, 0.1]"
    facts = open_dataset(folder("c1/c_1_1.csv", files={"dataset.toml": toml}), sample_rate=2).facts
    assert facts == Facts(2, "um", 0.2, PHM2010.sensors, None, (0.05, 0.1))


def test_simulated_tools_do_not_inherit_real_state_boundaries(folder):
    dataset = open_dataset(folder("c1/c_1_1.csv", files={"dataset.toml": "simulated = true"}))
    assert (dataset.simulated, dataset.facts.state_last_cuts) == (True, None)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("sample_rate = 5", "did you mean 'sample_rate_hz'"),
        ("sample_rate_hz = -5", "sample_rate_hz = -5: .*greater than 0"),
        ("wear_limit_mm = nan", "wear_limit_mm"),
        ("wear_limit_mm = true", "wear_limit_mm"),
        ("wear_unit = 'inch'", "wear_unit"),
        ("state_last_cuts = [9, 3]", "below the second"),
        ("state_last_cuts = [1, 3]\nstate_wear_limits_mm = [1, 3]", "not both"),
        ("sensors = ['a', 'a']", "twice"),
        ("sensors = a", "line 1"),
    ],
)
def test_a_bad_fact_is_named(folder, toml, message):
    with pytest.raises(JtoolError, match=rf"dataset\.toml: .*{message}"):
        open_dataset(folder("t/1.csv", files={"dataset.toml": toml}))


@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf")])
def test_a_bad_flag_is_named(folder, value):
    with pytest.raises(JtoolError, match="--wear-limit"):
        open_dataset(folder("t/1.csv"), wear_limit=value)


def test_labels_find_their_tool_in_another_spelling_and_typos_are_reported(folder, caplog):
    files = {"wear.csv": "tool,cut,wear_mm\n1,1,.1\nMILL,1,.2\ndril,1,.3\n"}
    dataset = open_dataset(folder("01/1.csv", "mill/1.csv", "drill/1.csv", files=files))
    assert list(dataset.wear) == ["01", "mill"]
    assert "'dril'; did you mean 'drill'" in caplog.text


def test_two_wear_files_for_a_tool_must_agree(folder):
    same = dict.fromkeys(["t_wear.csv", "t/wear.csv"], "cut,wear_mm\n1,0.1\n")
    assert list(open_dataset(folder("t/1.csv", files=same)).wear) == ["t"]
    with pytest.raises(JtoolError, match="two sets of wear for t"):
        open_dataset(folder(files={"wear.csv": "tool,cut,wear_mm\nt,1,0.2\n"}))


def test_opening_reads_no_signal_to_its_end_and_loads_no_jax(folder):
    files = {"t/1.csv": CUT + "3,x", "t/2.csv": "", "wear.csv": "tool,cut,wear_mm\nt,1,0.2\n"}
    root = folder(files=files)
    code = (
        "import sys, pathlib; from jtool.data.layouts import open_dataset;"
        "print(open_dataset(pathlib.Path(sys.argv[1])).tools, 'jax' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, root], text=True) == "('t',) False\n"
    )


def test_text_files_are_cuts_unless_they_are_notes_or_labels(folder):
    numbers = "a b\n1.5 2\n2.5 3\n"
    files = {"t/run1.txt": numbers, "t/run2.txt": "", "t/setup_2024.txt": "1. New insert\n2. Dry\n"}
    files |= {"t/microscope_7.csv": "cut,VB1_mm,VB2_mm\n1,0.1,0.2\n", "t/run1.tdms_index": ""}
    assert keys(open_dataset(folder(files=files), strict=False)) == [("t", 1), ("t", 2)]


@pytest.mark.parametrize(
    ("toml", "flags", "sensors"),
    [
        (None, ["C", "a=force"], {"C": 3, "force": 1}),
        (["c=ae", "a"], [], {"ae": 3, "a": 1}),
        (["c=ae", "a"], ["ae=noise", "b"], {"noise": 3, "b": 2}),
        (["x", "y", "z"], [], {"x": 1, "y": 2, "z": 3}),
        (["x", "y", "z"], ["z=ae", "x"], {"ae": 3, "x": 1}),
    ],
)
def test_sensors_are_picked_and_renamed_whatever_the_order_of_columns(folder, toml, flags, sensors):
    files = {"t/1.csv": "a,b,c\n1.0,2,3\n", "t/2.csv": "C,A,B\n3.0,1,2\n"}
    root = folder(files=files | {"dataset.toml": f"sensors = {toml}" if toml else ""})
    dataset = open_dataset(root, sensors=flags)
    assert dataset.facts.sensors == tuple(sensors)
    for names, values in (cut.read() for cut in dataset.cuts):
        assert [*zip(names, values.ravel(), strict=True)] == [*sensors.items()]
    assert dataset.cuts[0].fingerprint() != open_dataset(root, sensors=["b"]).cuts[0].fingerprint()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["c"], "unknown sensor 'c'"),
        (["a="], "NAME=NEW"),
        (["a=x", "b=x"], "'x' is given twice"),
        (["a", "A=x"], "picked twice"),
    ],
)
def test_a_bad_choice_of_sensors_is_named(folder, flags, message):
    toml = {"dataset.toml": "sensors = ['a']"}
    with pytest.raises(JtoolError, match=message):
        open_dataset(folder("t/1.csv", files=toml), sensors=flags).cuts[0].read()


def test_real_data(real_data):
    phm = open_dataset(real_data / "phm2010")
    assert (phm.table.values.shape, phm.table.sensors) == ((1890, 7, 28), PHM2010.sensors)
    nasa = open_dataset(real_data / "nasa_milling")
    assert (len(nasa.tools), len(nasa.cuts)) == (16, 167)
    assert sum(len(wear.cuts) for wear in nasa.wear.values()) == 167 - 21
    assert nasa.cuts[0].read().values.shape == (5, 9000)


@pytest.mark.parametrize("name", ["001_T7", "T7_001_8000rpm", "c_4_001", "T07_1"])
def test_a_lone_file_is_numbered_as_it_will_be_among_others(name, tmp_path):
    (tmp_path / f"{name}.csv").write_text("1,2\n")
    assert list_cuts(tmp_path) == [1]

"""Which files are which tool's cuts."""

import logging

import pytest

import jtool
from jtool.data.layouts import open_dataset
from jtool.data.quality.account import tell_reading
from jtool.errors import JtoolError
from jtool.report.inspection import describe
from tests.data.lab import WEAR, cuts_of, offered, save, say, signals, write_lab

CLEAN = {tool: [1, 2, 3] for tool in ("tool1", "tool2", "tool3")}


@pytest.fixture
def lab(tmp_path):
    return write_lab(tmp_path / "lab")


def add(root, *names):
    for name in names:
        save(root / name, signals())
    return root


@pytest.mark.parametrize(
    ("names", "changed"),
    [
        (["tool1/T17_cut6.csv"], {"tool1": [1, 2, 3, 6]}),
        (["tool1/cut6_2024-05-17.csv"], {"tool1": [1, 2, 3, 6]}),
        (["tool1/day2/cut6.csv", "tool1/day3/am/cut7.csv"], {"tool1": [1, 2, 3, 6, 7]}),
        (["tool4/cut1.dat", "tool4/cut2.dat"], {"tool4": [1, 2]}),
        (["tool4/Result_1.csv", "tool4/Result_2.csv"], {"tool4": [1, 2]}),
        (["spare/cut1.csv"], {"spare": [1]}),
        (["tool4/cut1/data.csv", "tool4/cut2/data.csv"], {"tool4": [1, 2]}),
    ],
)
def test_cuts_are_found_with_their_own_numbers(lab, names, changed):
    assert cuts_of(open_dataset(add(lab, *names))) == CLEAN | changed


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("001_2024-05-17", 1),
        ("2024-05-17_10-15-30_004", 4),
        ("20240517_101530_T7_4", 4),
        ("17.05.2024 pass 3", 3),
        ("T17_5", 5),
        ("5_0.2mm_8000rpm_ch2", 5),
    ],
)
def test_dates_sizes_and_tools_in_a_lone_name_count_no_cuts(tmp_path, name, number):
    assert cuts_of(open_dataset(add(tmp_path, f"t/{name}.csv"))) == {"t": [number]}


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        (["tool1/Messung_4.csv"], [{"tool1": [1, 2, 3, 4]}, {}]),
        (["tool4/7_1.csv", "tool4/9_2.csv"], [{"tool4": [7, 9]}, {"tool4": [1, 2]}]),
        (["tool4/run1_007.csv"], [{"tool4": [1]}, {"tool4": [7]}]),
        (["tool1/day2/cut1.csv"], [{}, {}]),
        (["hammer/tap1.csv"], [{"hammer": [1]}, {}]),
        (["tool1/6.csv"], [{"tool1": [1, 2, 3, 6]}, {}]),
        (["tool1/tool2_cut6.csv"], [{"tool1": [1, 2, 3, 6]}, {}]),
        (["tool1/spare/cut6.csv"], [{"tool1": [1, 2, 3, 6]}, {}]),
        (["tool1_v2/cut1.csv"], [{"tool1_v2": [1]}, {}]),
        (["tool4/1_0930.csv"], [{"tool4": [1]}, {"tool4": [930]}]),
        ([f"tool4/cut{n}_{kind}.csv" for n in (1, 2) for kind in "ab"], [{"tool4": [1, 2]}] * 2),
    ],
)
def test_each_line_that_an_error_offers_gives_its_reading(lab, names, readings):
    with pytest.raises(JtoolError, match=names[0].split("/")[0]) as error:
        open_dataset(add(lab, *names))
    for line, changed in zip(offered(error), readings, strict=True):
        (lab / "dataset.toml").write_text(f"sample_rate_hz = 1000\n{line}")
        assert cuts_of(open_dataset(lab)) == CLEAN | changed


def test_tools_with_a_word_like_air_need_no_labels(tmp_path):
    add(tmp_path, "air_cooled1/cut1.csv", "air_cooled2/cut1.csv")
    assert open_dataset(tmp_path).tools == ("air_cooled1", "air_cooled2")


def test_wear_that_is_doubted_is_named(lab, caplog):
    save(lab / "wear.csv", WEAR | {"wear_mm": [0.1, 2, 0.3, 0.1, 0.2, 3]})
    open_dataset(lab, wear_limit=0.5)
    assert "contradicted wear: tool1 cut 2: 2 mm" in caplog.text
    assert "jumping wear: tool2 cut 3" in caplog.text


def test_tools_are_labelled_by_one_measure(lab):
    save(lab / "tool3_wear.csv", {"cut": [1], "VB_max_mm": [0.1]})
    with pytest.raises(JtoolError, match="different measures"):
        open_dataset(lab)


def test_files_with_only_dates_are_not_numbered_by_them(tmp_path):
    with pytest.raises(JtoolError, match="have no cut numbers"):
        open_dataset(add(tmp_path, "t/2024-05-01.csv", "t/2024-05-03.csv"))
    say(tmp_path, 'cut_files = "2024-05-{cut}.csv"')
    assert cuts_of(open_dataset(tmp_path)) == {"t": [1, 3]}


@pytest.mark.parametrize("first", ["", "day1/"])
def test_one_tool_keeps_the_cuts_in_its_subfolders(tmp_path, first):
    add(tmp_path / "t", f"{first}cut1.csv", "day2/cut2.csv", "day2/cut3.csv")
    assert cuts_of(open_dataset(tmp_path / "t")) == {"t": [1, 2, 3]}


@pytest.mark.parametrize("name", ["tool_wear.csv", "Flank wear.csv", "ToolWear.csv", "wear.csv"])
def test_a_wear_file_that_names_no_tool_labels_the_only_one(tmp_path, name):
    save(add(tmp_path, "t1/cut1.csv") / name, {"cut": [1], "VB (mm)": [0.1]})
    for path in (tmp_path, tmp_path / "t1"):
        assert open_dataset(path).wear["t1"].mm.tolist() == [[0.1]]
    for path in (add(tmp_path, "t2/cut1.csv"), tmp_path / "t1"):
        with pytest.raises(JtoolError, match="needs a header with tool"):
            open_dataset(path)


def test_a_wear_file_of_any_name_can_be_given(lab):
    (lab / "wear.csv").rename(lab / "microscope.csv")
    assert not open_dataset(lab).wear
    say(lab, 'wear_files = "microscope.csv"')
    assert list(open_dataset(lab).wear) == ["tool1", "tool2"]


def test_signal_files_without_labels_do_not_push_a_labelled_table_aside(lab, tmp_path):
    jtool.feature_table(lab, tmp_path / "table/features.csv")
    (lab / "wear.csv").rename(tmp_path / "table/wear.csv")
    dataset = open_dataset(add(tmp_path / "table", "trial/cut1.csv"))
    assert (dataset.tools, dataset.left_out[0].name) == (tuple(CLEAN), "trial/")


def test_all_that_is_read_and_left_out_is_told(tmp_path, caplog):
    lab = write_lab(tmp_path, lambda *_: {"flank_wear_mm": [0.1] * 120, "time": range(120)})
    add(lab, "tool1/setup.csv", "backup/cut1.csv", "tool4/cut1.dwd", "tool2/skip/cut9.csv")
    say(lab, 'ignore = "skip"')
    with caplog.at_level(logging.INFO, "jtool"):
        tell_reading(open_dataset(lab))
    for text in (caplog.text, describe(jtool.inspect(lab))):
        told = "Fx, Fy", "wear_mm in wear.csv", "flank_wear_mm", "time:", "tool1/setup.csv"
        assert all(name in text for name in (*told, "backup/", "tool4/cut1.dwd", "tool2/skip/"))

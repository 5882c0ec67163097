import tomllib

import numpy as np
import openpyxl
import pytest

from jtool.data.io import limits
from jtool.data.io.description import Description
from jtool.data.io.wear.table import read_wear
from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, unit=None, **keys):
        (tmp_path / "t_wear.csv").write_text(text, encoding="utf-8")
        description = Description(wear_unit=unit, **keys)
        return read_wear(tmp_path / "t_wear.csv", "t", description)[0].wear

    return write_and_read


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("cut,wear_mm\n1,0.1\n2,\n3,0.25\n", None),
        ("cut,wear_mm\n3,0.25\n1,0.1\n", "um"),
        ("tool,cut,wear_um\nt,1,100\nt,3,250\n", None),
        ("Cut No.;VB [µm]\n1;100,0\n3;250,0\n", None),
        ("Trial 7\n\ncut,wear\n-,mm\n1,0.1\n3,0.25\n", None),
        ("cut,wear_um_edge1\n1,100\n2,-\n3,250\n", "mm"),
        ("cut,x\n1,100\n3,250\n", "um"),
        ("1,100\n3,250\n", "um"),
        ("cut,flute_1 (10^-3 mm)\n1,100\n3,250\n", "mm"),
        ("cut,VB (x0.01 mm)\n1,10\n3,25\n", None),
        ("cut,wear in 1/100 mm\n1,10\n3,25\n", None),
        ("cut,VB [inch]\n1,0.003937007874\n3,0.009842519685\n", "mm"),
        ("cut,wear_land_length_mm\n1,0.1\n3,0.25\n", None),
        ("t,1,0.1\nt,3,0.25\n", "mm"),
        ("cut,feed,time,wear,remarks\n1,9,5,0.1,new\n3,9,15,0.25,\n", "mm"),
    ],
)
def test_wear_reads_alike_however_it_was_saved(read, text, unit):
    wear = read(text, unit)["t"]
    assert wear.cuts.tolist() == [1, 3]
    np.testing.assert_allclose(wear.mm, [[0.1], [0.25]])


@pytest.mark.parametrize("wear", ["wear_mm", "VB (mm)", "flute_1_mm,flute_2_mm", "VB1_mm,VB2_mm"])
@pytest.mark.parametrize(
    "other",
    [
        "feed_per_tooth_mm",
        "wear_std_mm",
        "wear area [mm²]",
        "edge 1 area (mm^2)",
        "VB_mm2",
        "wear_rate_um/min",
        "depth_mm",
        "edge_radius_um",
        "crater_wear_mm",
        "wear_limit_mm",
        "insert",
        "flutes",
        "x_mm",
    ],
)
def test_no_other_column_is_averaged_into_the_wear(read, wear, other):
    edges = wear.count(",") + 1
    assert read(f"cut,{other},{wear}\n1,7{',0.1' * edges}\n")["t"].mm.tolist() == [[0.1] * edges]


@pytest.mark.parametrize(
    ("header", "lines"),
    [
        ("VB_mm,VB_max_mm", [["VB_mm"], ["VB_max_mm"]]),
        ("wear_mm,wear_um", [["wear_mm"], ["wear_um"]]),
        ("wear_mm,wear_camera_mm", [["wear_mm"], ["wear_camera_mm"]]),
        ("VB1,VBmax1,VB2,VBmax2", [["VB1", "VB2"], ["VBmax1", "VBmax2"]]),
        ("a_mm,b_mm", [["a_mm"], ["b_mm"], ["a_mm", "b_mm"]]),
        ("VB_p50,VB_p95", [["VB_p50"], ["VB_p95"]]),
        ("VB_mean,VBmax1,VBmax2", [["VB_mean"], ["VBmax1", "VBmax2"]]),
    ],
)
def test_of_two_measures_the_user_picks_one_by_the_offered_line(read, header, lines):
    names = header.split(",")
    text = f"cut,{header}\n1,{','.join(str(i) for i in range(len(names)))}\n"
    with pytest.raises(JtoolError, match="which columns are the wear") as error:
        read(text, "mm")
    offered = [tomllib.loads(line) for line in str(error.value).splitlines()[1:]]
    assert offered[: len(lines)] == [{"wear_columns": columns} for columns in lines]
    mm = read(text, "mm", **offered[0])["t"].mm
    assert mm.tolist() == [[names.index(name) for name in lines[0]]]


def test_a_header_of_several_rows_is_read_as_one(read):
    text = "Test 4,,,,\nCycle,Edge 1,,Edge 2,\n"
    text += ',"VB\n(mm)",Area (mm2),VB (mm),Area (mm2)\n1,.1,5,.2,6\n'
    assert read(text)["t"].mm.tolist() == [[0.1, 0.2]]


def test_the_key_columns_can_have_any_name(read):
    wear = read("mill,slot,wear_mm\na,4,0.1\n", tool_column="mill", cut_column=2)
    assert wear["a"].cuts.tolist() == [4]


def test_a_summary_of_the_edges_is_not_one_more_edge(read):
    assert read("cut,vb1,vb2,vb_max\n1,0.1,0.3,0.3\n", "mm")["t"].mm.tolist() == [[0.1, 0.3]]


def test_a_tool_that_was_never_measured_has_no_labels(read):
    assert list(read("tool,cut,wear_mm\na,1,\nb,1,0.1\n")) == ["b"]


def test_wear_too_large_for_its_unit_is_reported(tmp_path, caplog):
    (tmp_path / "features.csv").write_text("tool,cut,a.rms\nt,1,0.5\n")
    (tmp_path / "wear.csv").write_text("tool,cut,wear_mm\nt,1,160\n")
    open_dataset(tmp_path)
    assert "160 mm" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cut,wear\n1,0.1\n", "unit of column 'wear' is not known.*wear_unit"),
        ("wear_mm\n0.1\n", "needs a header with cut"),
        ("31,48,37\n38,49,39\n", "needs a header"),
        ("cut,time\n1,5\n", "no column holds wear"),
        ("cut,feed_mm\n1,5\n", "no column holds wear"),
        ("pass,run,wear_mm\n1,2,0.1\n", "which column tells the cut"),
        ("cut,wear_mm\n1,0.1\n1,0.2\n", "two rows for cut 1"),
        ("cut,wear_mm\n1,-1\n", "negative"),
        ("cut,wear_mm\n1,0.1\n2,broken\n", "line 3, column 2"),
    ],
)
def test_a_bad_wear_file_is_named_with_the_cause(read, text, message):
    with pytest.raises(JtoolError, match=rf"t_wear\.csv: .*{message}"):
        read(text)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


LONG = [["Trial 7"], [], ["Tool", "Cut", "VB1\n[µm]", "VB2 [µm]"], [1, 1, 100, 120.5], [1, 3, 250]]
OWN = [["cut", "vb1_mm", "vb2_mm"], [1, "0,1", "0,1205"], [2], [3, "0,25", "n/a"]]


@pytest.mark.parametrize(
    ("name", "sheets"),
    [
        ("wear.xlsx", {"Notes": [["Measured under the microscope"]], "Sheet1": LONG}),
        ("wear.xlsx", {"1": OWN}),
        ("1_wear.XLSX", {"Data": OWN}),
    ],
)
def test_a_workbook_reads_like_a_csv(tmp_path, name, sheets):
    (tmp_path / "features.csv").write_text("tool,cut,a.rms\n1,1,0.5\n")
    workbook(tmp_path / name, **sheets)
    wear = open_dataset(tmp_path).wear["1"]
    assert wear.cuts.tolist() == [1, 3]
    np.testing.assert_allclose(wear.mm, [[0.1, 0.1205], [0.25, np.nan]])


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Data": [*LONG, [1, 4, "chipped"]]}, "Data: line 6, column 3"),
        ({"Sheet1": OWN}, "needs a header with tool, cut"),
        ({"A": LONG, "B": LONG}, "two sheets give the wear of 1"),
        ({}, "has no rows"),
    ],
)
def test_a_bad_workbook_is_named_with_the_cause(tmp_path, sheets, message):
    with pytest.raises(JtoolError, match=rf"wear\.xlsx.*{message}"):
        read_wear(workbook(tmp_path / "wear.xlsx", **sheets), "", Description())


def test_a_damaged_or_huge_workbook_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "wear.xlsx", Data=LONG * 200)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 2 * path.stat().st_size)
    with pytest.raises(JtoolError, match="bytes, and the limit is"):
        read_wear(path, "", Description())
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(JtoolError, match="cannot be read as an Excel workbook"):
        read_wear(path, "", Description())

import numpy as np
import openpyxl
import pytest

from jtool.data import limits
from jtool.data.layouts import open_dataset
from jtool.data.wear import read_wear
from jtool.errors import JtoolError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, unit=None):
        (tmp_path / "t_wear.csv").write_text(text, encoding="utf-8")
        return read_wear(tmp_path / "t_wear.csv", "t", unit)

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
        ("t,1,0.1\nt,3,0.25\n", "mm"),
        ("cut,feed,time,wear,remarks\n1,9,5,0.1,new\n3,9,15,0.25,\n", "mm"),
    ],
)
def test_wear_reads_alike_however_it_was_saved(read, text, unit):
    wear = read(text, unit)["t"]
    assert wear.cuts.tolist() == [1, 3]
    np.testing.assert_allclose(wear.mm, [[0.1], [0.25]])


def test_a_summary_of_the_edges_is_not_one_more_edge(read):
    assert read("cut,vb1,vb2,vb_max\n1,0.1,0.3,0.3\n", "mm")["t"].mm.tolist() == [[0.1, 0.3]]


def test_a_tool_that_was_never_measured_has_no_labels(read):
    assert list(read("tool,cut,wear_mm\na,1,\nb,1,0.1\n")) == ["b"]


def test_wear_too_large_for_its_unit_is_reported(read, caplog):
    read("cut,wear_mm\n1,160\n")
    assert "160 mm" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cut,wear\n1,0.1\n", "unit of column 'wear' is not known.*wear_unit"),
        ("wear_mm\n0.1\n", "needs a header with cut"),
        ("31,48,37\n38,49,39\n", "needs a header"),
        ("cut,time\n1,5\n", "no column holds wear"),
        ("cut,wear_mm,depth_mm\n1,0.1,2\n", "is 'depth_mm' wear too"),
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
        read_wear(workbook(tmp_path / "wear.xlsx", **sheets), "", None)


def test_a_damaged_or_huge_workbook_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "wear.xlsx", Data=LONG * 200)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 2 * path.stat().st_size)
    with pytest.raises(JtoolError, match="bytes, and the limit is"):
        read_wear(path, "", None)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(JtoolError, match="cannot be read as an Excel workbook"):
        read_wear(path, "", None)

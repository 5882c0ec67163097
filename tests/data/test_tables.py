import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jtool.data.dataset import FeatureTable
from jtool.data.io.tables import read_sensors, table_frame, write_frame
from jtool.data.sensors import Wishes
from jtool.errors import JtoolError

NAMES = st.sampled_from(["01", "1.5", "NA", "nan", "=1+1", "'=x", "'", "-x", 'a,"b"', "#1", "刀;2"])


def read_table(path):
    return read_sensors(path, Wishes())[0]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@given(values=arrays(np.float32, (3, 2, 2)), tool=NAMES, sensor=NAMES)
def test_a_written_table_reads_back_exactly(tmp_path_factory, suffix, values, tool, sensor):
    table = FeatureTable(np.array([tool] * 3), np.arange(3), values, (sensor, "b"), ("rms", "max"))
    path = tmp_path_factory.mktemp("table") / f"features{suffix}"
    write_frame(table_frame(table), path)
    back = read_table(path)
    assert (back.sensors, back.features) == (table.sensors, table.features)
    assert (back.tools.tolist(), back.cuts.tolist()) == ([tool] * 3, [0, 1, 2])
    np.testing.assert_array_equal(back.values, values, strict=True)


def test_rows_and_columns_may_come_in_any_order(tmp_path):
    path = tmp_path / "features.csv"
    path.write_text("a.x;b.y;Cut;b.x;a.y;Tool\n1;4;1;3;2,5;t10\n0;0;10;0;0;t2\n0;0;9,0;0;0;t2\n")
    table = read_table(path)
    assert (table.tools.tolist(), table.cuts.tolist()) == (["t2", "t2", "t10"], [9, 10, 1])
    assert table.values[2].tolist() == [[1, 2.5], [3, 4]]


def test_empty_cells_and_features_that_a_sensor_lacks_are_nan(tmp_path):
    (tmp_path / "f.csv").write_text("tool,cut,a.x,b.y,a.y\nt,1,,3,4\nt,2,2,NA,5\n")
    table = read_table(tmp_path / "f.csv")
    assert (table.sensors, table.features) == (("a", "b"), ("x", "y"))
    nan = np.nan
    np.testing.assert_array_equal(table.values, [[[nan, 4], [nan, 3]], [[2, 5], [nan, nan]]])


@pytest.mark.parametrize(
    ("declared", "picked", "sensors"),
    [
        ([], ["C", "a=force"], {"C": 3, "force": 1}),
        (["c=ae", "a"], [], {"ae": 3, "a": 1}),
        (["c=ae", "a"], ["ae=noise", "b"], {"noise": 3, "b": 2}),
        (["Ch1=a", "Ch2=b", "Ch3=c", "Ch4=d"], [], {"a": 1, "b": 2, "c": 3}),
    ],
)
def test_sensors_are_picked_and_renamed(tmp_path, declared, picked, sensors):
    (tmp_path / "f.csv").write_text("tool,cut,a.x,b.x,c.x\nt,1,1,2,3\n")
    table, *_ = read_sensors(tmp_path / "f.csv", Wishes(tuple(declared), tuple(picked)))
    assert [*zip(table.sensors, table.values.ravel(), strict=True)] == [*sensors.items()]


def test_too_many_sensors_are_refused_unless_some_are_picked(tmp_path):
    names = ",".join(f"s{i}.x" for i in range(257))
    (tmp_path / "f.csv").write_text(f"tool,cut,{names}\nt,1{',2.5' * 257}\n")
    with pytest.raises(JtoolError, match=r"f\.csv: has 257 sensors, and the limit is 256"):
        read_table(tmp_path / "f.csv")
    assert read_sensors(tmp_path / "f.csv", Wishes(picked=("s7",)))[0].sensors == ("s7",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "not a feature table"),
        ("tool,cut,rms\nt,1,2\n", "no column is named"),
        ("tool,cut,a.x,a.x\nt,1,2,3\n", "two columns"),
        ("tool,cut,a.x\nt,1,2\nt,1,3\n", "cut 1 of t has two rows"),
        ("tool,cut,a.x\nt,1,2\nT,2,3\n", "'T' and 't' seem to be one tool"),
        ("tool,cut,a.x\nt,1.5,2\n", "line 2, column 2 .*whole number"),
        ("tool,cut,a.x\nt,1,2\n,2,3\n", "line 3, column 1 .*empty"),
        ("tool,cut,a.x\nt,1,2\nt,2,high\n", "line 3, column 3 .*'high'"),
        ("tool,cut,a.x\nt,1,2\nTotal,1,2\n", "'Total', is no tool"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(JtoolError, match=rf"f\.csv: .*{message}"):
        read_table(tmp_path / "f.csv")


@pytest.mark.parametrize("change", [{"cut": [1.5]}, {"cut": [None]}, {"a.x": ["high"]}])
def test_a_bad_parquet_column_is_named(tmp_path, change):
    write_frame(
        pl.DataFrame({"tool": ["t"], "cut": [1], "a.x": [2]} | change), tmp_path / "f.parquet"
    )
    with pytest.raises(JtoolError, match=f"column '{next(iter(change))}'"):
        read_table(tmp_path / "f.parquet")


def test_a_file_that_is_no_parquet_is_named(tmp_path):
    (tmp_path / "f.parquet").write_text("tool,cut,a.x\nt,1,2\n")
    with pytest.raises(JtoolError, match="cannot be read as Parquet"):
        read_table(tmp_path / "f.parquet")


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    frame = pl.DataFrame({"tool": ["=A1", "c1", None], "@x": [-1.5, None, 2], "state": [None] * 3})
    write_frame(frame.cast({"state": pl.String}), tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text() == "tool,'@x,state\n'=A1,-1.5,\nc1,,\n,2.0,\n"


@pytest.mark.parametrize("name", ["p.xlsx", "file/p.csv", "folder.csv"])
def test_a_failed_write_leaves_nothing_behind(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(JtoolError, match=name):
        write_frame(pl.DataFrame({"a": [1]}), tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder.csv"]

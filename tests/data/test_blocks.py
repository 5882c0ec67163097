"""Reading a recording in blocks, and going on after it has grown."""

import gzip

import nptdms
import numpy as np
import polars as pl
import pytest

from jtool.data.io import limits
from jtool.data.io.formats import Position, arrays, open_recording, tdms_segments
from jtool.data.io.text import delimited
from jtool.errors import JtoolError
from tests.data.writers import WRITERS, tdms_segment

VALUES = np.random.default_rng(0).normal(size=(2, 40)).round(3)
COLUMNS = dict(zip(["Fx", "Fy"], VALUES, strict=True))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK_VALUES", 14)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)


def blocks(path, *start, **options):
    """The blocks of the last two columns of numbers, from a file that is opened anew."""
    with open_recording(path) as recording:
        return [*recording.blocks(recording.numeric[-2:], *start, dtype=np.float64, **options)]


def joined(items):
    return np.hstack([values for values, _ in items])


def follow(path, content, sizes):
    """The values of a file that grows through these sizes, and the rows read by each."""
    found, rows = [], []
    for size in [*sizes, len(content)]:
        path.write_bytes(content[:size])
        found += blocks(path, found[-1][1] if found else Position(), growing=True)
        rows.append(found[-1][1].rows)
    return joined(found), rows


@pytest.mark.parametrize("name", WRITERS)
def test_blocks_join_up_and_go_on_from_any_position(tmp_path, name):
    WRITERS[name](path := tmp_path / name, COLUMNS, 100)
    found = blocks(path)
    assert len(found) > 3
    np.testing.assert_array_equal(joined(found), VALUES, strict=True)
    for _, position in found[:-1]:
        np.testing.assert_array_equal(joined(blocks(path, position)), VALUES[:, position.rows :])
    assert blocks(path, found[-1][1]) == []
    with open_recording(path) as recording:
        for column, values in zip(recording.numeric[-2:], VALUES, strict=True):
            np.testing.assert_array_equal(recording.times(column, brief=True)[0], values)
    WRITERS[name](path, {key: column[:20] for key, column in COLUMNS.items()}, 100)
    with pytest.raises(JtoolError, match=f"{name}: is shorter than"):
        blocks(path, found[-1][1])


@pytest.mark.parametrize("name", ["1.tsv", "1.h5", "1.parquet"])
def test_blocks_have_a_limit_of_their_own(tmp_path, monkeypatch, name):
    WRITERS[name](path := tmp_path / name, COLUMNS, 100)
    monkeypatch.setattr(limits, "MAX_VALUES", 70)
    assert joined(blocks(path)).shape == (2, 40)
    monkeypatch.setattr(limits, "MAX_STREAMED_VALUES", 75)
    with pytest.raises(JtoolError, match="the limit is 75"):
        blocks(path)


@pytest.mark.parametrize("name", ["1.txt", "dynoware1.csv", "commas1.csv", "1.lvm"])
def test_text_is_followed_wherever_its_writer_pauses(tmp_path, name):
    WRITERS[name](path := tmp_path / name, COLUMNS, 100)
    content = path.read_bytes()
    sizes = range(len(content) // 2, len(content), 7)
    np.testing.assert_array_equal(follow(path, content, sizes)[0], VALUES)


def test_the_earlier_lines_are_not_parsed_again_but_still_counted(tmp_path):
    (path := tmp_path / "1.csv").write_text("a,b\n" + "1.5,2\n" * 200)
    position = blocks(path)[-1][1]
    path.write_text("a,b\n" + "1.5,2\n" * 199 + "x.x,x\n" + "3,4\n5,y")
    assert joined(blocks(path, position, growing=True)).tolist() == [[3], [4]]
    with pytest.raises(JtoolError, match="line 203, column 2"):
        blocks(path, position)


def test_an_unfinished_gzip_file_is_followed(tmp_path):
    values = np.random.default_rng(0).integers(1000, size=(2, 300))
    packed = gzip.compress("".join(f"{a}.0,{b}\n" for a, b in values.T).encode())
    found, rows = follow(tmp_path / "1.csv.gz", packed, [len(packed) - 200])
    np.testing.assert_array_equal(found, values)
    assert rows[0] < 300


@pytest.mark.parametrize("is_open", [False, True])
def test_tdms_is_followed_by_whole_chunks(tmp_path, is_open):
    first = tdms_segment({name: column[:20] for name, column in COLUMNS.items()})
    rest = {name: column[20:] for name, column in COLUMNS.items()}
    content = first + tdms_segment(rest, chunks=2, is_open=is_open)
    sizes = [len(first) + 10, len(first) + 40, *(len(content) - n for n in (320, 200, 150, 1))]
    values, rows = follow(path := tmp_path / "1.tdms", content, sizes)
    np.testing.assert_array_equal(values, VALUES)
    assert rows == [20, 20, 20, 20, 30, 30, 40]
    np.testing.assert_array_equal(joined(blocks(path)), VALUES)
    for size in sizes + [len(content) - 160] * (not is_open):
        path.write_bytes(content[:size])
        with pytest.raises(JtoolError, match="ends in the middle of a segment"):
            blocks(path)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("interleaved", [False, True])
def test_a_large_tdms_chunk_is_read_in_slices(tmp_path, monkeypatch, order, interleaved):
    monkeypatch.setattr(tdms_segments, "_CHUNK_BYTES", 64)
    parts = [{name: c[a:b] for name, c in COLUMNS.items()} for a, b in [(0, 3), (3, 37), (37, 40)]]
    (path := tmp_path / "1.tdms").write_bytes(
        b"".join(
            tdms_segment(part, chunks=chunks, interleaved=interleaved, order=order)
            for part, chunks in zip(parts, [1, 2, 1], strict=True)
        )
    )
    asked, read_data = [], nptdms.TdmsChannel.read_data
    monkeypatch.setattr(
        nptdms.TdmsChannel, "read_data", lambda *args: asked.append(args[2]) or read_data(*args)
    )
    np.testing.assert_array_equal(joined(blocks(path)), VALUES)
    assert sum(asked) == 12


def test_slices_of_tdms_are_scaled_and_may_be_time_stamps(tmp_path, monkeypatch):
    monkeypatch.setattr(tdms_segments, "_CHUNK_BYTES", 64)
    scale = {"Scale_Type": "Linear", "Linear_Slope": 0.5, "Linear_Y_Intercept": 1.0}
    scale = {f"NI_Scale[0]_{key}": value for key, value in scale.items()}
    stamps = np.datetime64("2024-05-01", "us") + np.arange(40) * np.timedelta64(250, "ms")
    with nptdms.TdmsWriter(tmp_path / "1.tdms") as writer:
        counts = nptdms.ChannelObject("g", "Fx", np.arange(40, dtype="i2"), scale)
        writer.write_segment([nptdms.ChannelObject("g", "at", stamps), counts])
    with open_recording(tmp_path / "1.tdms") as recording:
        values = joined(recording.blocks([0, 1]))
    np.testing.assert_array_equal(values, [np.arange(40) / 4, np.arange(40) / 2 + 1])


def test_true_and_false_are_no_sensor_but_can_be_read(tmp_path):
    extra = {"cutting": VALUES[0] > 0, "spectrum": [[1.0, 2.0]] * 40, "by": ["me"] * 40}
    pl.DataFrame(COLUMNS | extra).write_parquet(tmp_path / "1.parquet")
    with open_recording(tmp_path / "1.parquet") as recording:
        assert (recording.numeric, recording.skipped) == ([0, 1], ("spectrum", "cutting"))
        np.testing.assert_array_equal(recording.read([2])[0], extra["cutting"])

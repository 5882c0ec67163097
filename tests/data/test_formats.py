import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jtool.data.io import limits
from jtool.data.io.formats import arrays as array_formats
from jtool.data.io.signals import FileCut
from jtool.data.io.text import delimited
from jtool.errors import JtoolError
from tests.data.writers import WRITERS

VALUES = np.random.default_rng(0).normal(size=(2, 40)).astype(np.float32)
COLUMNS = dict(zip(["Fx", "Fy"], VALUES, strict=True))
BINARY = [name for name in WRITERS if name.split(".")[1] not in ("csv", "tsv", "txt", "dat", "lvm")]


def cut(path, *picked):
    return FileCut(path, "tool", 1, None, picked)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=6)
@given(
    values=arrays(np.float32, st.tuples(st.integers(2, 4), st.integers(16, 30))),
    rate=st.sampled_from([250, 12_800, 51_200]),
)
def test_every_format_gives_the_signals_and_their_rate(tmp_path_factory, name, values, rate):
    values[0, :2] = 1.5, -1  # a first column that only rises would be a clock
    path = tmp_path_factory.mktemp("cut") / name
    columns = {f"s{i}": row for i, row in enumerate(values)}
    WRITERS[name](path, columns, rate)
    signals = cut(path).read()
    assert (signals.sensors, cut(path).header().rate) == (tuple(columns), rate)
    np.testing.assert_array_equal(signals.values, values, strict=True)
    assert [*path.parent.iterdir()] == [path]


@pytest.mark.parametrize("name", WRITERS)
def test_sensors_are_picked_and_renamed_across_blocks(tmp_path, monkeypatch, name):
    monkeypatch.setattr(array_formats, "_BLOCK_VALUES", 14)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    WRITERS[name](tmp_path / name, COLUMNS, 100)
    signals = cut(tmp_path / name, "fy=feed", "Fx").read()
    assert signals.sensors == ("feed", "Fx")
    np.testing.assert_array_equal(signals.values, VALUES[::-1])
    with pytest.raises(JtoolError, match=f"{name}: unknown sensor 'Fyy'; did you mean 'Fy'"):
        cut(tmp_path / name, "Fyy").read()


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path, COLUMNS, 100)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(JtoolError, match=f"{name}: "):
        cut(path).read()


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name, COLUMNS, 100)
    monkeypatch.setattr(limits, "MAX_VALUES", 70)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    with pytest.raises(JtoolError, match=f"{name}: .*the limit is"):
        cut(tmp_path / name).read()


def test_a_small_file_that_unpacks_past_the_limit_is_never_unpacked(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "1.h5", "w") as file:
        file.create_dataset("x", (10**12, 4), "f4", chunks=(1024, 4))
    with pytest.raises(JtoolError, match="4e\\+12 values, and the limit is 20,000,000,000"):
        cut(tmp_path / "1.h5").read()
    scipy.io.savemat(tmp_path / "1.mat", {"s": {"x": np.zeros(10_000)}}, do_compression=True)
    monkeypatch.setattr(limits, "MAX_VALUES", 5000)
    monkeypatch.delattr(scipy.io.matlab, "loadmat")
    with pytest.raises(JtoolError, match="bytes, and the limit is 40,000"):
        cut(tmp_path / "1.mat").read()


@pytest.mark.parametrize("transposed", [False, True])
def test_a_bare_matrix_has_numbered_sensors_and_may_start_with_times(tmp_path, transposed):
    matrix = np.vstack([np.arange(40) / 500, VALUES])
    np.save(tmp_path / "1.npy", matrix.T if transposed else matrix)
    signals = cut(tmp_path / "1.npy").read()
    assert (signals.sensors, cut(tmp_path / "1.npy").header().rate) == (
        ("sensor_1", "sensor_2"),
        500,
    )
    np.testing.assert_array_equal(signals.values, VALUES)
    np.testing.assert_array_equal(cut(tmp_path / "1.npy", "sensor_2=b").read().values, VALUES[1:])


def test_time_stamps_in_parquet_give_the_rate(tmp_path):
    stamps = np.datetime64("2024-05-01", "us") + np.arange(40) * np.timedelta64(20, "us")
    pl.DataFrame({"timestamp": stamps} | COLUMNS).write_parquet(tmp_path / "1.parquet")
    file = cut(tmp_path / "1.parquet")
    assert (file.read().sensors, file.header().rate) == (("Fx", "Fy"), 50_000)


def test_channels_of_different_lengths_must_be_picked(tmp_path):
    scipy.io.savemat(tmp_path / "1.mat", COLUMNS | {"slow": VALUES[0, :20]})
    with pytest.raises(JtoolError, match=r"'Fy' has 40 samples but 'slow' has 20 .*--sensor"):
        cut(tmp_path / "1.mat").read()
    assert cut(tmp_path / "1.mat", "Fx", "Fy").read().values.shape == (2, 40)


def test_a_matlab_file_of_version_4_is_read_unless_it_is_cut_short(tmp_path):
    scipy.io.savemat(path := tmp_path / "1.mat", COLUMNS, format="4")
    np.testing.assert_array_equal(cut(path).read().values, VALUES)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(JtoolError, match=r"1\.mat: "):
        cut(path).read()


def test_segments_with_other_channels_are_refused(tmp_path):
    WRITERS["1.lvm"](path := tmp_path / "1.lvm", COLUMNS, 100)
    path.write_text(path.read_text().replace("Fx\tFy", "Fy\tFx", 1))
    with pytest.raises(JtoolError, match="segments differ"):
        cut(path).read()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"a": 1}] * 20), "cannot be read as a NumPy array of numbers"),
        (np.zeros((20, 3, 2)), "shape"),
        (np.zeros(20, complex), "no array of real numbers"),
        (np.zeros((0, 3)), ""),
        (np.zeros((300, 257)), "257 sensors"),
    ],
)
def test_an_array_that_is_no_recording_is_refused(tmp_path, array, message):
    np.save(tmp_path / "1.npy", array)
    with pytest.raises(JtoolError, match=rf"1\.npy: .*{message}"):
        cut(tmp_path / "1.npy").read()


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, kind):
    WRITERS["1.h5"](other := tmp_path / "other.h5", COLUMNS, 100)
    with h5py.File(tmp_path / "1.h5", "w") as file:
        if kind == "link":
            file["x"] = h5py.ExternalLink(str(other), "signals/Fx")
        elif kind == "storage":
            file.create_dataset("x", (40,), "f4", external=[(str(other), 0, 160)])
        else:
            layout = h5py.VirtualLayout((40,), "f4")
            layout[:] = h5py.VirtualSource(str(other), "signals/Fx", (40,))
            file.create_virtual_dataset("x", layout)
    with pytest.raises(JtoolError, match="'x' points into another file"):
        cut(tmp_path / "1.h5").read()


@pytest.mark.parametrize(
    ("name", "rate", "shape", "last"),
    [
        ("big_endian.tdms", 1000, (2, 3500), 0.84466445),
        ("raw1.tdms", 50_000, (7, 2000), 5.074923),
        ("multi_time_column.lvm", 51_200, (2, 3), 0.467541),
        ("no_decimal_separator.lvm", 4000, (3, 4), -0.009433),
        ("short.lvm", 25_600, (2, 10), 1.212775),
        ("short_new_line_end.lvm", 25_600, (2, 10), 1.212775),
        ("with_comments.lvm", None, (3, 9), 89.8217),
        ("with_empty_fields.lvm", 1000, (3, 7), -0.020074),
    ],
)
def test_files_that_labview_wrote(real_data, name, rate, shape, last):
    file = cut(real_data / "formats" / name)
    values = file.read().values
    assert (file.header().rate, values.shape, values[-1, -1]) == (rate, shape, pytest.approx(last))

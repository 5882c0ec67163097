"""MATLAB, TDMS and WAV files as they come from a lab, sound and damaged."""

import shlex
import struct
import subprocess
import sys
import wave
import zlib

import h5py
import nptdms
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from jtool.data.io.formats import arrays, matlab, open_recording
from jtool.data.io.signals import FileCut
from jtool.errors import JtoolError
from tests.data.writers import WRITERS, tdms_segment

A, B = np.random.default_rng(0).normal(size=(2, 200)).astype(np.float32)


def read(path):
    with open_recording(path) as file:
        names = [file.names[i] for i in file.numeric]
        return names, file.read(file.numeric), file.stated_rate(file.numeric), file.skipped


def write_tdms(path, channels):
    """`channels` holds a group, a name, values and `wf_increment` for each."""
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment(
            [nptdms.ChannelObject(*first, {"wf_increment": step}) for *first, step in channels]
        )
    return path


def apart(code, *paths):
    """What some code prints in a process of its own, which may crash or hang."""
    done = subprocess.run(
        [sys.executable, "-c", code, *paths], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


READ_EACH = """
import pathlib, sys
from jtool.data.io.formats import open_recording
from jtool.errors import JtoolError
for path in sys.argv[1:]:
    try:
        with open_recording(pathlib.Path(path)) as file:
            print(path, file.read(file.numeric).shape)
    except JtoolError as error:
        print(error)
"""


def test_a_damaged_mat_is_read_or_named_but_never_crashes(tmp_path):
    flat = {"Fx": A[:16], "note": "hi", "few": scipy.sparse.eye(2).tocsc(), "z": 1j}
    nested = {"run": flat, "cells": np.array(["a", A[:2]], object)}
    rng, paths = np.random.default_rng(0), []
    for kind, content in [("4", flat), ("5", flat), ("5", {"all": nested}), ("7", {"all": nested})]:
        scipy.io.savemat(path := tmp_path / "sound.mat", content, format=min(kind, "5"))
        sound = path.read_bytes()
        for _ in range(100):
            data = bytearray(sound)
            for at in rng.integers(0 if kind == "4" else 32, len(data) // 4, 2):
                data[4 * at + rng.integers(2)] = rng.choice([0, 255, rng.integers(20)])
            if kind == "7":  # damaged before it was zipped, so that the checksum is right
                zipped = zlib.compress(data[128:])
                data[128:] = struct.pack("<II", 15, len(zipped)) + zipped
            paths.append(tmp_path / f"{len(paths)}.mat")
            paths[-1].write_bytes(data)
    lines = apart(READ_EACH, *paths)
    assert all(line.startswith(str(path)) for line, path in zip(lines, paths, strict=True))
    assert sum("is damaged: the variable at byte" in line for line in lines) > 100


def test_a_damaged_heap_in_version_7_3_does_not_hang(tmp_path):
    WRITERS["large1.mat"](path := tmp_path / "1.mat", {"a": A, "b": B}, 100)
    with h5py.File(path, "r+") as file:
        names = np.array([np.array([b"a", b"b"]), np.array([b"c"])], object)
        file.create_group("s").attrs.create("MATLAB_fields", names, dtype=h5py.vlen_dtype("S1"))
    data = bytearray(path.read_bytes())
    first = data.index(b"GCOL") + 16
    data[first : first + 16] = bytes(16)  # an object of no size, which HDF5 never gets past
    path.write_bytes(data)
    assert apart(READ_EACH, path) == [f"{path} (2, 200)"]


def test_variables_are_as_scipy_gives_them(tmp_path):
    runs = np.array([(1, A), (2, B)], [("run", object), ("Fx", object)])
    scipy.io.savemat(path := tmp_path / "1.mat", {"mill": runs, "by": "me"}, do_compression=True)
    expected = scipy.io.loadmat(path, simplify_cells=True)
    np.testing.assert_equal(matlab.variables(path), {k: expected[k] for k in ("mill", "by")})
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(JtoolError, match=r"1\.mat: is damaged: .* past the end"):
        matlab.variables(path)


def test_what_a_mat_holds_besides_signals_is_listed(tmp_path):
    others = {"few": scipy.sparse.eye(20), "cells": np.array([A, B[:9]], object), "z": A * 1j}
    settings = {"gains": [1, 2], "rpm": 900, "by": "me", "notes": np.array(["a", "b"], object)}
    scipy.io.savemat(tmp_path / "1.mat", {"Fx": A} | others | settings)
    names, _, _, skipped = read(tmp_path / "1.mat")
    assert (names, skipped) == (["Fx"], ("few", "cells", "z", "gains"))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ({"DE_time": np.c_[A, B], "FE_time": A}, ["DE_time_1", "DE_time_2", "FE_time"]),
        ({"force": np.c_[A, B], "FE_time": A}, ["force_1", "force_2", "FE_time"]),
        ({"DE_time": np.c_[A, B], "tiempo": np.arange(200.0)}, ["", "", "tiempo"]),
    ],
)
def test_a_matrix_is_alone_beside_a_clock_whatever_their_names(tmp_path, content, names):
    scipy.io.savemat(tmp_path / "1.mat", content)
    assert read(tmp_path / "1.mat")[0] == names


@pytest.mark.parametrize(
    ("group", "copy", "step"),
    [("Decimated Data_Level1", B[:20], 0.01), ("Overview", A[::10], 0.01), ("Plot", A[::10], 1.0)],
)
def test_a_decimated_copy_is_left_out_and_named(tmp_path, group, copy, step):
    channels = [("8:01 AM - All Data", "ai0", A, 0.001), (f"8:01 AM - {group}", "ai0", copy, step)]
    names, values, rate, skipped = read(write_tdms(tmp_path / "1.tdms", channels))
    assert (names, values.tolist(), rate) == (["ai0"], [A.tolist()], 1000)
    assert skipped == (f"{group}/ai0",)


@pytest.mark.parametrize(
    "form", ["02/03/2020 08:0{}:00 AM - {}", "{1}_2020-03-0{0}T08:00:00.125", "Run {} {}"]
)
def test_the_advice_for_one_tdms_file_works_for_the_next(tmp_path, form):
    for i in (1, 2):
        fast, slow = form.format(i, "Force x"), form.format(i, "Heat")
        write_tdms(tmp_path / f"{i}.tdms", [(fast, "ai0", A, 0.001), (slow, "ai0", B[:20], 0.01)])
    with pytest.raises(JtoolError, match="as with --sensor 'Force x/ai0'") as error:
        read(tmp_path / "1.tdms")
    picked = tuple(shlex.split(str(error.value).partition("as with")[2])[1::2])
    assert FileCut(tmp_path / "2.tdms", "t", 2, None, picked).read().values.tolist() == [A.tolist()]


def test_recordings_that_follow_each_other_are_not_taken_for_sensors(tmp_path):
    channels = [(f"2020-03-02 08:0{i} Force", "ai0", A, 0.001) for i in (1, 2)]
    with pytest.raises(JtoolError, match="several recordings of 'ai0'"):
        read(write_tdms(tmp_path / "1.tdms", channels))


def test_an_unset_increment_is_no_rate(tmp_path):
    channels = [("g", "Fx", A, 1.0), ("g", "Time", np.arange(200) / 5000, 1.0)]
    assert read(write_tdms(tmp_path / "1.tdms", channels))[2] is None
    assert FileCut(tmp_path / "1.tdms", "t", 1).header().rate == 5000


def test_an_open_last_segment_is_read_without_a_word(tmp_path, caplog):
    content = tdms_segment({"a": A, "b2": B}, is_open=True)
    (path := tmp_path / "1.tdms").write_bytes(content.replace(b"b2", "b²".encode("cp1252"), 1))
    np.testing.assert_array_equal(read(path)[1], [A, B])
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(JtoolError, match="not written to the end"):
        read(path)
    assert not caplog.records


LEVELS = np.resize([-1, -0.5, 0, 0.25, 0.75], (3, 21))


def write_pcm(path, width):
    counts = (LEVELS.T.ravel() + (width == 1)) * 2 ** (8 * width - 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((3, width, 8000, 0, "NONE", ""))
        file.writeframes(
            b"".join(int(n).to_bytes(width, "little", signed=width > 1) for n in counts)
        )
    return path.read_bytes()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("form", ["plain", "extensible", "rf64", "open", "tagged"])
def test_wav_has_a_full_scale_of_one(tmp_path, monkeypatch, width, form):
    monkeypatch.setattr(arrays, "_BLOCK_VALUES", 15)
    data = write_pcm(path := tmp_path / "1.wav", width)
    top, fmt, size, samples = data[:12], data[12:36], data[40:44], data[44:]
    if form == "extensible":
        pcm = bytes.fromhex("0100000000001000800000aa00389b71")
        fmt = b"fmt (\0\0\0\xfe\xff" + fmt[10:] + struct.pack("<HHI", 22, 8 * width, 0) + pcm
    if form == "rf64":
        top = b"RF64" + top[4:] + b"ds64" + struct.pack("<IQQQI", 28, 0, len(samples), 21, 0)
    if form in ("rf64", "open"):
        size = b"\xff" * 4
    if form == "tagged":
        top += b"bext\3\0\0\0abc\0"
        samples += b"\0" * (len(samples) % 2) + b"LIST\4\0\0\0INFO"
    path.write_bytes(top + fmt + b"data" + size + samples)
    names, values, rate, _ = read(path)
    assert (names, values.tolist(), rate) == (["", "", ""], LEVELS.tolist(), 8000)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_in_wav_are_kept(tmp_path, dtype):
    scipy.io.wavfile.write(tmp_path / "1.wav", 51_200, A.astype(dtype))
    assert read(tmp_path / "1.wav")[1].tolist() == [A.tolist()]


@pytest.mark.parametrize(("size", "rows"), [(0, 20), (126, 20), (60, 10)])
def test_an_unfinished_wav_is_followed_but_not_read(tmp_path, size, rows):
    data = write_pcm(path := tmp_path / "1.wav", 2)
    path.write_bytes(data[:40] + struct.pack("<I", size) + data[44:-1])
    with open_recording(path) as file:
        ((values, _),) = file.blocks(file.numeric, growing=True)
    np.testing.assert_array_equal(values, LEVELS[:, :rows])
    with pytest.raises(JtoolError, match=r"1\.wav: .*not written to the end"):
        read(path)

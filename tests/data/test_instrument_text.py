"""The text that DynoWare, oscilloscopes and LabVIEW write."""

import gzip

import numpy as np
import pytest

from jtool.data.io.formats import Position, open_recording, suffix
from jtool.data.io.text import delimited
from jtool.errors import JtoolError

DYNOWARE = "DynoWare,Version 3.1\nSampling rate [Hz]:,100\nCycle No:,1\nTime,Fx,Fy\ns,N,N\n"
NOISE = np.random.default_rng(0).normal(size=(2, 300))


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="1.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        with open_recording(tmp_path / name) as file:
            names = [file.names[i] for i in file.numeric]
            return names, file.read(file.numeric), file.stated_rate(file.numeric)

    return write_and_read


def with_commas(values, form, end="\r\n"):
    """DynoWare's export of these forces, and the values in it."""
    rows = [[f"{i / 100:g}", *(format(v, form) for v in row)] for i, row in enumerate(values.T)]
    text = DYNOWARE + "".join(",".join(row).replace(".", ",") + end for row in rows)
    return text, np.float32(rows).T


@pytest.mark.parametrize("block_bytes", [50, 1 << 20])
@pytest.mark.parametrize(
    ("scale", "form", "end"),
    [
        (1, ".3f", "\r\n"),
        (500, ".3f", ",\n"),
        (1e-5, "g", "\n"),
        (500, "g", "\n\n"),
        (9, "E", "\n"),
    ],
)
def test_commas_for_both_columns_and_decimals(read, monkeypatch, block_bytes, scale, form, end):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    text, values = with_commas(scale * NOISE[:, :110], form, end)  # whole seconds have no decimals
    names, found, rate = read(text)
    assert (names, rate) == (["Time", "Fx", "Fy"], 100)
    np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize("block_bytes", [500, 1 << 20])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("7,-0,691", [7, -0.691]),
        ("2,05,3", [2.05, 3]),
        ("2,54,5", [2.54, 5]),  # since no value near it is as large as 54.5
        ("0,1,25", [0, 1.25]),
        ("1e-005,2,5E+00", [1e-5, 2.5]),
        ("2,3", [2, 3]),
        (",2,5", [np.nan, 2.5]),
        ("2,5,1", "line 156: .*'1,5,2,5,1' lacks decimals"),
        ("700,541,300", "line 156: .* lacks decimals"),
        ("2,5,1,5,5", "line 156: .* is no whole row of 3 numbers"),
        ("2,-5,1,5", r"line 156, column 2 \(Fx\)"),
    ],
)
def test_a_value_without_decimals_is_read_if_there_is_one_way(
    read, monkeypatch, block_bytes, cells, values
):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    lines = with_commas(2 * NOISE[:, :160], ".4g", "\n")[0].split("\n")
    lines[155] = f"1,5,{cells}"
    if isinstance(values, str):
        with pytest.raises(JtoolError, match=values):
            read("\n".join(lines))
    else:
        np.testing.assert_array_equal(read("\n".join(lines))[1][1:, 150], np.float32(values))


def test_columns_with_fixed_decimals_settle_a_row_of_large_values(read):
    lines = with_commas(500 * NOISE[:, :40], ".3f", "\n")[0].split("\n")
    lines[25] = "0,2,12,34,567"
    np.testing.assert_array_equal(read("\n".join(lines))[1][:, 20], np.float32([0.2, 12, 34.567]))


def test_a_last_row_that_was_cut_off_is_not_read_as_whole_numbers(read):
    with pytest.raises(JtoolError, match=r"line 306: .* is no whole row"):
        read(with_commas(NOISE, ".3f")[0] + "3,-1,-2")


ROWS = "".join(f"{(i - 20) / 1e4:+.5E},{i % 3}.5,-1.0\n" for i in range(40))
COUNTED = "".join(f"{i},{i % 3}.5,-1.0,\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x-axis,1,2\nsecond,Volt,Volt\n" + ROWS, ["1", "2"]),
        ("Model:,2\nx-axis,3,Math\nsecond,Ampere,V\n" + ROWS, ["3", "Math"]),
        ("x-axis,1,2\n" + ROWS, ["1", "2"]),
        (("x-axis,1,2\ns,V,V\n" + ROWS).replace(",", ";").replace(".", ","), ["1", "2"]),
        ("x-axis,2\nsecond,Volt\n" + ROWS.replace(",-1.0", ""), ["2"]),
        ("Source,CH1,CH2\nSecond,Volt,Volt\n" + ROWS, ["CH1", "CH2"]),
        ("X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-2,1e-4\n" + COUNTED, ["CH1", "CH2"]),
        ("X,CH4,Start,Increment\nSequence,VOLT,0,1e-4\n" + COUNTED.replace("-1.0,", ""), ["CH4"]),
        ("Time(s),CH1,CH2,t0 = -2e-03s, tInc = 1e-04s,\n" + ROWS, ["CH1", "CH2"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_oscilloscope_gives_its_channels_and_rate(read, text, names):
    found, values, rate = read(text)
    assert (found[1:], values.shape[1], rate) == (names, 40, 10_000)
    assert values[1, :3].tolist() == [0.5, 1.5, 2.5]


def test_rows_and_settings_with_whole_numbers_are_no_header(read):
    assert read("at,a,b\nT,1,2\nT,3,4\n")[0] == read("Channels,2\na,b\n1.5,2\n")[0] == ["a", "b"]
    assert read("X,Y,Z\nmm,mm,mm\n" + ROWS)[2] is None


def test_dat_is_text_and_may_be_gzipped(read, tmp_path):
    assert suffix(tmp_path / "1.DAT.gz") == ".dat.gz"
    assert read(gzip.compress(b"a b\n1.5 2\n"), "1.DAT.gz")[1].tolist() == [[1.5], [2]]
    with pytest.raises(JtoolError, match=r"1\.dat: not UTF-8 text"):
        read(NOISE.round().tobytes(), "1.dat")


LVM = [
    b"LabVIEW Measurement\t",
    b"***End_of_Header***\t",
    b"Delta_X\t0.001\t0.001",
    b"***End_of_Header***\t\t",
    b"X_Value\ta\tb\tComment",
    b"\t1.5\t2",
    b"\t3.5\t4",
    b"",
]
SPECIAL = (
    b"***Start_Special***\t\r\nPacket_Notes\r\nX_Value\tz\r\nDelta_X\t5\t5\r\n"
    + b"\t9.5\t9\r\n" * 30
    + b'7\t"\0\xff\r\n***End_Special***\t'
)


@pytest.mark.parametrize("at", range(1, len(LVM)))
def test_a_special_block_is_passed_over_anywhere(read, monkeypatch, at):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 50)
    text = b"\r\n".join([*LVM[:at], SPECIAL, SPECIAL, *LVM[at:]])
    names, values, rate = read(text, "1.lvm")
    assert (names, values.tolist(), rate) == (["a", "b"], [[1.5, 3.5], [2, 4]], 1000)
    with pytest.raises(JtoolError, match=f"line {len(text.splitlines()) + 1}, column 3"):
        read(text + b"\t1\tx\n", "1.lvm")


def test_an_open_special_block_waits_for_its_end(read, tmp_path):
    text = b"\n".join([*LVM[:-1], SPECIAL, b"\t5.5\t6\n"])
    with pytest.raises(JtoolError, match=r"ends before the \*\*\*End_Special"):
        read(text[:-100], "1.lvm")
    found, position = [], Position()
    for part in (text[:-100], text):
        (tmp_path / "1.lvm").write_bytes(part)
        with open_recording(tmp_path / "1.lvm") as file:
            ((values, position),) = file.blocks([1], position, growing=True)
        found += values[0].tolist()
    assert found == [1.5, 3.5, 5.5]


def test_a_stray_line_end_in_lvm_is_a_plain_error(read):
    with pytest.raises(JtoolError, match=r"1\.lvm: cannot be read as LabVIEW text"):
        read(b"\n".join(LVM).replace(b"3.5", b"3\r5"), "1.lvm")


def test_an_unset_step_in_lvm_is_no_rate(read):
    assert read(b"\n".join(LVM).replace(b"0.001", b"1.000"), "1.lvm")[2] is None

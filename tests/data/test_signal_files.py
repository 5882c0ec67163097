import gzip
import os

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jtool.data.io import limits
from jtool.data.io.signals import FileCut
from jtool.data.io.text import delimited
from jtool.errors import JtoolError

CLEAN = "fx,fy\n0.704,-0\n-1,0\n12.5,1e-3\n"
VALUES = np.float32([[0.704, -1, 12.5], [0, 0, 1e-3]])
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, sensors=None, name="run[1].csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return FileCut(path, "tool", 1, sensors).read()

    return write_and_read


def with_column(name, cells):
    return "".join(f"{a},{b}\n" for a, b in zip([name, *cells], CLEAN.split(), strict=True))


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "single spaces": "Trial 7 of May\n" + CLEAN.replace(",", " "),
    "aligned": "".join(f"{a:>8}{b:>8} \r\n" for a, b in (x.split(",") for x in CLEAN.split())),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "spaces and a numpy header": "# fs = 50\n# " + CLEAN.replace(",", " "),
    "spaces and units": "fx fy\n[N] [N]\n" + BODY.replace(",", " "),
    "windows units": b"Note:,\xe4\nfx,fy\nN,m/s\xb2\n" + BODY.encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'fx,fy\n"0,704",0\n-1,0\n"12,5","0,001"\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no final newline": CLEAN.strip(),
    "title": "Trial 7\n\n" + CLEAN,
    "settings": "Export\nSampling rate [Hz]:,5000\nCycle No:,1\n" + CLEAN,
    "units": "fx,fy\nN,m/s²\n" + BODY,
    "groups above names": "forces,forces\n" + CLEAN,
    "numpy header": "# " + CLEAN,
    "minus sign": CLEAN.replace("-1", "−1"),
    "time": with_column("Time [s]", ["0", "0.1", "0.2"]),
    "time and a line of spaces": with_column("time", "012") + "  \n",
    "dashes for units": "fx,fy\n-,-\n" + BODY,
    "index": with_column("", "012"),
    "clock": with_column("when", ["10:00:01", "10:00:02", "10:00:03"]),
    "remarks": with_column("Remarks", ["ok", "", "loud"]),
    "label": with_column("wear_mm", ["0.1"] * 3),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_alike_however_it_was_saved(read, form):
    signals = read(SAVED_AS[form])
    assert signals.sensors == ("fx", "fy")
    assert signals.values.dtype == np.float32
    np.testing.assert_array_equal(signals.values, VALUES)


@pytest.mark.parametrize("top", ["", "\ufeff", "Trial 7\n", "Rate:,50\n", "0,1\n"])
def test_sensors_without_names_are_numbered(read, top):
    signals = read(top + BODY)
    assert signals.sensors == ("sensor_1", "sensor_2")
    np.testing.assert_array_equal(signals.values, VALUES)


def test_a_single_column_is_one_sensor(read):
    assert read("force\n1.5\n\n-2\n").values.tolist() == [[1.5, -2]]


@pytest.mark.parametrize("header", ["", "tiempo,a\n"])
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_a_clock_is_known_by_its_values(read, header, start):
    rows = [f"{start + i / 50_000:.3f},{i % 3}.5\n" for i in range(500)]
    assert read(header + "".join(rows)).values.tolist() == [[i % 3 + 0.5 for i in range(500)]]


def test_a_dead_first_sensor_and_a_torque_are_kept(read):
    assert read("a,T\n" + "0,1.5\n" * 50).sensors == ("a", "T")


@pytest.mark.parametrize("cell", ["", "NaN", "nan", "n/a"])
def test_a_missing_value_is_nan(read, cell):
    values = read(CLEAN.replace("-1", cell)).values
    np.testing.assert_array_equal(values[0], np.float32([0.704, np.nan, 12.5]))


LONG = "fx,fy\n" + "1.5,2\n" * 200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "\n1,OVER\n", r"line 203, column 2 \(fy\): 'OVER' is not a number"),
        (LONG + '1,"\n1,2\n', "line 202, column 2"),
        (with_column("time", "012") + "End\n", "line 5.*'End' is no"),
        ("ERR,1.5\n2,3\n", "line 1, column 1: 'ERR'"),
        (CLEAN + CLEAN, r"line 5, column 1 \(fx\): 'fx'"),
        ("fx,fy\n1.5 N,2\n2.5 N,3\n", "line 2, column 1"),
        (LONG + "1,5,2\n", "line 202 has more values"),
        (LONG.replace("\n", ",\n") + "1,5,2\n", "line 202 has more values"),
        ("1,5,2.5\n1.5,2\n1.5,2\n", "line 1 has more values"),
        ("1.5,2\n1,5,2.5\n1.5,2\n", "line 2 has more values"),
        ("fx,fy\n0,704,1,5\n", "both columns and decimals"),
        ("0,704,1,050\n", "both columns and decimals"),
        ("fx;fy\n1,5;2,5\n1.234;2\n", "line 3.*decimal commas"),
        ("fx\tfy\n1,234\t987\n", "decimals or thousands"),
        ("fx|fy\n1.5|2.5\n", "commas, semicolons, tabs or spaces"),
        ("force x force y\n1.5 2.5\n", "4 words above 2 columns"),
        ("Cycle No:,1\nTime,Fx,Fy\ns,N,N\n0,-1,5,2,25\n0,001,3,4,5\n", "line 5: commas mark both"),
        (",".join(["1.5"] * 257), "257 sensors, and the limit is 256"),
        ("fx,fx\n1.5,2\n", "2 columns are named 'fx'"),
        ("time\n0.5\n", "no column holds"),
        ("fx,fy\n", "no rows"),
        ("", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("µ,b\n1,2\n".encode("latin-1"), "UTF-8"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_a_bad_file_is_named_with_the_cause(read, text, message):
    with pytest.raises(JtoolError, match=rf"run\[1\].csv: .*{message}"):
        read(text)


def test_decimal_commas_after_a_long_idle_start(read):
    assert read("0;0\n" * 200 + "1,5;2\n").values[:, -1].tolist() == [1.5, 2]


def test_gzip_reads_alike_unless_damaged(read):
    packed = gzip.compress(CLEAN.encode())
    np.testing.assert_array_equal(read(packed, name="1.CSV.GZ").values, VALUES)
    with pytest.raises(JtoolError, match="damaged gzip"):
        read(packed[:-12], name="1.csv.gz")


def test_known_sensors_pick_columns_by_name_or_else_name_them(read):
    np.testing.assert_array_equal(read(CLEAN, ("F_y", "F_x")).values, VALUES[::-1])
    np.testing.assert_array_equal(read(CLEAN, ("fy",)).values, VALUES[1:])
    assert read(BODY, ("a", "b")).sensors == read(CLEAN, ("a", "b")).sensors == ("a", "b")
    for text, sensors in [(BODY, ("a", "b", "c")), (CLEAN, ("fy", "fz"))]:
        with pytest.raises(JtoolError, match=r"dataset\.toml"):
            read(text, sensors)


def test_blocks_join_up_and_keep_line_numbers(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    text = "a,b\n" + "".join(f"{i % 7}.5,{-i % 9}\n" for i in range(150))
    assert read(text).values.tolist() == [
        [i % 7 + 0.5 for i in range(150)],
        [-i % 9 for i in range(150)],
    ]
    with pytest.raises(JtoolError, match="line 152, column 2"):
        read(text + "1,x\n")


@pytest.mark.parametrize("name", ["1.csv", "1.csv.gz"])
def test_a_file_past_the_limit_is_refused_from_its_start(read, monkeypatch, name):
    assert limits.MAX_VALUES >= 2 * 600 * 50_000 * 16
    monkeypatch.setattr(limits, "MAX_VALUES", 150_000)
    for limit, value in [("_BLOCK_BYTES", 2**16), ("_PROBE_BYTES", 2**19)]:
        monkeypatch.setattr(delimited, limit, value)
    rows = [f"{a},{b}\n" for a, b in np.random.default_rng(0).random((100_000, 2)).tolist()]
    rows[50_000] = "never,reached\n"
    text = "".join(rows).encode()
    with pytest.raises(JtoolError, match="the limit is 150,000"):
        read(gzip.compress(text, 0) if name.endswith("gz") else text, name=name)


def test_the_fingerprint_follows_the_file_and_the_sensor_names(tmp_path):
    path = tmp_path / "1.csv"
    path.write_text(CLEAN)
    before, stat = FileCut(path, "a", 1).fingerprint(), path.stat()
    assert FileCut(path, "a", 1).fingerprint() == before
    assert FileCut(path, "a", 1, ("x", "y")).fingerprint() != before
    (tmp_path / "new").write_text(CLEAN.replace("7", "8"))
    os.utime(tmp_path / "new", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    (tmp_path / "new").replace(path)
    assert FileCut(path, "a", 1).fingerprint() != before


@given(
    values=arrays(np.float32, st.tuples(st.integers(1, 4), st.integers(1, 12))),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", " ."]),
    pad=st.sampled_from(["{}", " {}", "{} ", '"{}"']),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_any_float32_survives_any_dialect(tmp_path_factory, values, marks, pad, end):
    separator, point = marks
    assume(marks != " ." or '"' not in pad)
    rows = [[f"s{i}" for i in range(len(values))], *values.T.tolist()]
    cells = [[pad.format(str(cell).replace(".", point)) for cell in row] for row in rows]
    path = tmp_path_factory.mktemp("cut") / "1.csv"
    path.write_text("".join(separator.join(row) + separator + end for row in cells), newline="")
    np.testing.assert_array_equal(FileCut(path, "a", 1).read().values, values)


@given(st.lists(st.text('01.,;"-e x\t\r#', max_size=8), max_size=6))
def test_any_text_gives_signals_or_a_plain_error(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("cut") / "1.csv"
    path.write_text("\n".join(lines))
    try:
        signals = FileCut(path, "a", 1).read()
    except JtoolError as error:
        assert str(error).startswith(str(path))
    else:
        assert signals.values.shape[0] == len(signals.sensors)
        assert signals.values.size

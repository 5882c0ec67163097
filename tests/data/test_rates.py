import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jtool.data.io.columns.rates import estimate_rate, rate_in_text
from jtool.data.io.signals import FileCut
from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError

STEPS = np.arange(3000)


def timed(header, times):
    return header + "".join(f"{time},{i % 3}.5\n" for i, time in enumerate(times))


@pytest.mark.parametrize(
    ("header", "times", "rate"),
    [
        ("time,a\n", STEPS / 5000, 5000),
        ("", STEPS / 5000, 5000),
        ("timestamp,a\n", 1.7e9 + STEPS / 5000, 5000),
        ("position,a\n", STEPS / 5000, None),
        ("Time [s],a\n", (STEPS / 12_800).round(3), 12_800),
        ("time_ms,a\n", STEPS * 2, 500),
        ("t,a\nµs,N\n", STEPS * 20, 50_000),
        ("time,a\n", [f"2024-05-01 23:59:{i / 100:06.3f}" for i in STEPS], 100),
        ("time,a\n", (STEPS + 700 * (STEPS > 50)) / 5000, 5000),
        ("fs = 5 kHz\ntime,a\n", STEPS / 5, 5000),
        ("Sampling rate [Hz]:,5000\nTime,a\ns,N\n", STEPS / 500, 500),
        ("time,a\n", STEPS, None),
        ("sample,a\n", STEPS / 2, None),
        ("time,a\n", STEPS**2 / 1e6, None),
        ("time,a\n", STEPS * 0, None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_time_column_gives_the_rate_and_is_no_sensor(tmp_path, header, times, rate):
    (tmp_path / "1.csv").write_text(timed(header, times), encoding="utf-8")
    cut = FileCut(tmp_path / "1.csv", "t", 1)
    assert cut.header().rate == rate
    assert cut.read().values[:, :2].tolist() == [[0.5, 1.5]]


@given(
    rate=st.sampled_from([250, 1000, 10_240, 12_800, 44_100, 50_000, 51_200]),
    decimals=st.integers(4, 9),
    start=st.floats(0, 1000),
)
def test_rounded_times_give_the_exact_rate(rate, decimals, start):
    assert estimate_rate((start + np.arange(30_000) / rate).round(decimals)).rate == rate


@pytest.mark.parametrize(
    ("line", "rate"),
    [
        ("Sampling rate [Hz]:,100000,,", 100_000),
        ("# Sample Rate: 51,2 kHz", 51_200),
        ("sample_rate_khz;2.5", 2500),
        ("Sampling rate [Hz]:;50.000", None),
        ("Sampling rate: 5 MHz", None),
        ("Sample rate: 0", None),
        ("Feed rate: 500", None),
    ],
)
def test_a_rate_in_a_preamble(line, rate):
    assert rate_in_text(f"Trial 7\n{line}\n") == rate


@pytest.fixture
def root(tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/1.csv").write_text("")
    for number, rate in [(2, 50_000), (3, 50_100), (4, 51_200)]:
        (tmp_path / f"t/{number}.csv").write_text(timed("time,a\n", STEPS[:50] / rate))
    return tmp_path


def test_the_flag_beats_the_toml_which_beats_the_first_readable_file(root, caplog):
    assert open_dataset(root).facts.sample_rate_hz == 50_000
    (root / "dataset.toml").write_text("sample_rate_hz = 7")
    assert open_dataset(root).facts.sample_rate_hz == 7
    assert "2.csv says 50000 Hz" in caplog.text
    assert open_dataset(root, sample_rate=8).facts.sample_rate_hz == 8


@pytest.mark.parametrize("flag", [None, 50_000])
def test_files_whose_rates_disagree_are_both_named(root, flag):
    cuts = open_dataset(root, sample_rate=flag).cuts
    assert cuts[1].read().sensors == ("a",)
    with pytest.raises(JtoolError, match=r"4\.csv: is sampled at 51200 Hz, but .*2\.csv at 50000"):
        cuts[2].read()

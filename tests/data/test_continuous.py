"""One long file for each tool."""

import numpy as np
import polars as pl
import pytest

import jtool
from jtool.data.extraction import extract_table
from jtool.data.io.recordings import continuous
from jtool.data.io.text import delimited
from jtool.data.layouts import open_dataset
from jtool.data.simulator import simulated_dataset
from jtool.errors import JtoolError
from tests.data.lab import cuts_of, offered, save, say
from tests.data.writers import WRITERS

RATE = 1000
SPANS = [(500, 2500), (3000, 5000), (5600, 7600)]
ROWS = np.arange(8000)
NUMBER = sum(n * ((a <= ROWS) & (b > ROWS)) for n, (a, b) in enumerate(SPANS, 1))
FORCES = np.float32(np.random.default_rng(0).normal(size=(2, 8000)) * (1 + 20 * (NUMBER > 0)))
SIGNALS = {"Fx": FORCES[0], "Fy": FORCES[1]}


@pytest.fixture
def root(tmp_path):
    say(tmp_path, f"sample_rate_hz = {RATE}")
    save(tmp_path / "wear.csv", {"tool": "T1", "cut": [1, 2, 3], "wear_mm": [0.1, 0.2, 0.3]})
    return tmp_path


def spans_of(dataset):
    for cut in dataset.cuts:
        sensors, values = cut.read()
        assert sensors == ("Fx", "Fy")
        np.testing.assert_array_equal(values, FORCES[:, cut.start : cut.stop])
    return [(cut.start, cut.stop) for cut in dataset.cuts]


@pytest.mark.parametrize(
    "name",
    [
        "T1/log.csv",
        "T1/T1.csv",
        "T1/2024-05-17_10-15.csv",
        "T1.csv",
        "t01_signals.csv",
        "logs/T1.csv",
    ],
)
def test_a_recording_is_known_by_its_place(root, name):
    other = name.replace("1", "2", 1) if name != "T1/T1.csv" else "T2/T2.csv"
    paths = [save(root / own, SIGNALS) for own in (name, other)]
    dataset = open_dataset(root)
    assert (list(cuts_of(dataset).values()), list(dataset.wear)) == ([[1, 2, 3]] * 2, ["T1"])
    assert cuts_of(open_dataset(root, labels=False)) == cuts_of(dataset)
    alone = open_dataset(paths[0])
    assert (cuts_of(alone), list(alone.wear)) == ({"T1": [1, 2, 3]}, ["T1"])


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_split_alike(root, name, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 50_000)
    WRITERS[name](root / f"T1.{name.partition('.')[2]}", SIGNALS, RATE)
    np.testing.assert_allclose(spans_of(open_dataset(root)), np.add(SPANS, [-60, 60]), atol=40)


@pytest.mark.parametrize(
    ("marks", "line"),
    [
        ({"cutting": np.int8(NUMBER > 0)}, ""),
        ({"in_cut": NUMBER > 0}, ""),
        ({"pass_no": NUMBER}, ""),
        ({"cut": NUMBER - (NUMBER == 0)}, ""),
        ({"cutting": 5 * ((NUMBER > 0) & (ROWS != 900)) + np.sin(ROWS) / 9}, ""),
        ({"cut": np.maximum.accumulate(NUMBER), "is_cutting": np.int8(NUMBER > 0)}, ""),
        ({"M3": 5 * (NUMBER > 0), "VB": NUMBER / 10}, 'cutting_column = "M3"'),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_column_that_marks_cutting_overrides_the_signals(root, marks, line, kind):
    getattr(pl.DataFrame(marks | SIGNALS), f"write_{kind}")(root / f"T1.{kind}")
    say(root, line)
    assert spans_of(open_dataset(root)) == SPANS


@pytest.mark.parametrize(
    ("times", "ends", "convert"),
    [
        ({}, ("start_s", "stop_s"), lambda row: row / RATE),
        ({}, ("Start [ms]", "End [ms]"), lambda row: row),
        ({}, ("start_sample", "stop_sample"), lambda row: row),
        ({"time": 1.7e9 + ROWS / RATE}, ("start", "stop"), lambda row: row / RATE),
        (
            {"time": 50 + ROWS / RATE + 60 * (ROWS >= 3000)},
            ("start", "stop"),
            lambda row: 50 + row / RATE + 60 * (row >= 3000),
        ),
    ],
)
def test_a_table_of_times_overrides_the_signals(root, times, ends, convert):
    save(root / "T1.csv", times | SIGNALS)
    save(
        root / "passes.csv",
        {"tool": "T1"} | dict(zip(ends, convert(np.array(SPANS).T), strict=True)),
    )
    assert spans_of(open_dataset(root)) == SPANS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"start_s": [1], "stop_s": [99]}, "holds no samples from 1 to 99"),
        ({"start_s": [1, 2], "stop_s": [3, 4]}, "cut 2 of T1 runs from 2 to 4"),
        ({"start_s": [1], "length_s": [3]}, "needs the columns start_s and stop_s"),
    ],
)
def test_a_bad_table_of_times_is_named(root, table, message):
    save(root / "T1.csv", SIGNALS)
    save(root / "T1_passes.csv", table)
    with pytest.raises(JtoolError, match=message):
        open_dataset(root)


@pytest.mark.parametrize("cuts", [[1, 2], [1, 2, 3, 4], [1, 5]])
def test_passes_that_disagree_with_the_labels_stop_all_but_inspect(root, cuts):
    save(root / "T1.csv", SIGNALS)
    save(root / "wear.csv", {"tool": "T1", "cut": cuts, "wear_mm": 0.1})
    for labels in (True, False):
        with pytest.raises(
            JtoolError, match=f"passes up to cut 3 .* up to cut {cuts[-1]}"
        ) as error:
            open_dataset(root, labels=labels)
    assert "pass count" in [finding.kind for finding in jtool.inspect(root).findings]
    say(root, offered(error)[0])
    assert cuts_of(open_dataset(root)) == {"T1": [1, 2, 3]}


def test_a_recording_is_split_and_named_as_a_runs_were(root, tmp_path_factory):
    marked = pl.DataFrame({"M3": 5 * (NUMBER > 0)} | SIGNALS)
    marked.write_parquet(root / "T1.parquet")
    say(root, 'cutting_column = "M3"')
    marked.write_parquet((new := tmp_path_factory.mktemp("new")) / "T7.parquet")
    for path in (new, new / "T7.parquet"):
        dataset = open_dataset(path, earlier=open_dataset(root).reading)
        assert (dataset.tools, spans_of(dataset)) == (("T7",), SPANS)


def test_a_numbered_file_with_many_passes_is_asked_about(root):
    save(root / "T1/rec_001.csv", {name: np.tile(row, 2) for name, row in SIGNALS.items()})
    (root / "wear.csv").unlink()
    with pytest.raises(JtoolError, match="is named as cut 1, but holds 6 passes") as error:
        open_dataset(root)
    for line, count in zip(offered(error), (6, 1), strict=True):
        (root / "dataset.toml").write_text(line)
        assert len(open_dataset(root).cuts) == count


def test_an_air_cut_does_not_shift_sparse_labels(root):
    load = np.tile(20.0 * (NUMBER > 0), 2) * np.where(np.arange(16_000) < 3000, 0.15, 1)
    save(root / "T1.csv", {"Fx": np.random.default_rng(0).normal(0, 1 + load)})
    save(root / "wear.csv", {"tool": "T1", "cut": [1, 5], "wear_mm": 0.1})
    with pytest.raises(JtoolError, match="passes up to cut 6"):
        open_dataset(root)
    assert ("faint pass", "T1", 1) in [finding[:3] for finding in jtool.inspect(root).findings]


def test_a_recording_of_several_tools_is_refused(root):
    save(root / "T1.csv", SIGNALS | {"tool": 1 + (ROWS > 2700)})
    with pytest.raises(JtoolError, match="column of tools changes"):
        open_dataset(root)


def test_the_plot_shows_the_passes(root):
    save(root / "T1.csv", SIGNALS)
    jtool.inspect(root, root / "passes.svg")
    assert "T1: 3 passes, found in the signals" in (root / "passes.svg").read_text()


def test_a_known_recording_is_not_read_again(root, monkeypatch):
    for tool in range(1, 6):
        save(root / f"T{tool}.csv", SIGNALS)
    table = extract_table(open_dataset(root))
    monkeypatch.delattr(continuous, "Scan")
    np.testing.assert_array_equal(extract_table(open_dataset(root)).values, table.values)


def test_joined_simulated_cuts_give_the_features_of_separate_ones(tmp_path):
    simulated = simulated_dataset(cuts=8)
    cuts = [cut for cut in simulated.cuts if cut.tool == "c1"]
    np.save(tmp_path / "tool1.npy", np.hstack([cut.read().values for cut in cuts]))
    joined = extract_table(open_dataset(tmp_path, sample_rate=50_000))
    separate = extract_table(simulated).values[: len(cuts)]
    errors = np.abs(joined.values / separate - 1)
    assert np.median(errors) < 0.003
    assert errors[..., joined.features.index("rms")].max() < 0.01


def test_nasas_case11_in_one_file_has_its_23_passes(real_data, tmp_path):
    runs = [real_data / f"nasa_milling/case11/run{run}.csv.gz" for run in range(1, 24)]
    pl.concat(pl.read_csv(run, infer_schema=False) for run in runs).write_csv(
        tmp_path / "case11.csv"
    )
    (tmp_path / "wear.csv").write_bytes((real_data / "nasa_milling/wear.csv").read_bytes())
    assert cuts_of(open_dataset(tmp_path, sample_rate=250)) == {"case11": list(range(1, 24))}

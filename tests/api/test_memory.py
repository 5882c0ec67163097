"""Arrays and frames in memory give what their files give."""

import json
import re

import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jtool
from jtool.data.layouts import open_dataset
from jtool.errors import Ambiguous
from tests.data.lab import WEAR, signals, write_lab
from tests.toy import toy_frames

RIDGE = {"model.kind": "ridge", "model.trees": 2, "features.frame": 32}
CUT = np.ones((2, 9))
TABLE = pl.DataFrame({"tool": "t", "cut": [1, 2], "a.rms": [1.0, 2.0]})


def cuts(tool):
    return [np.stack([*signals(10 * tool + cut).values()]) for cut in (1, 2, 3)]


def lab(**changes):
    """`write_lab`'s data, with each tool in another form and nothing in order."""
    tools = {
        "tool3": jnp.asarray(np.stack(cuts(3))),
        "tool1": cuts(1),
        "tool2": dict(zip(np.arange(3, 0, -1), cuts(2)[::-1], strict=True)),
    }
    given = {"signals": tools, "sensors": ["Fx", "Fy"], "sample_rate": np.float32(1000)}
    return jtool.dataset(**given | {"wear": pl.DataFrame(WEAR), "simulated": True} | changes)


@pytest.mark.parametrize("sensors", [[], ["Fy=Fx", "Fx=Fy"], ["fy=feed"]])
def test_arrays_give_the_predictions_of_their_files(tmp_path, sensors):
    forms = write_lab(tmp_path / "files"), lab()
    runs = [
        jtool.train("wear", data, out=tmp_path / str(i), settings=RIDGE, sensors=sensors)
        for i, data in enumerate(forms)
    ]
    assert runs[1].metrics["simulated"] and runs[0].predictions.equals(runs[1].predictions)
    for run, data in [(runs[0], forms[1]), (runs[1], forms[0]), (runs[1], lab(sample_rate=None))]:
        assert jtool.predict(run, data, tools="tool2").equals(runs[0].predictions)
    assert_frame_equal(*(jtool.feature_table(d, sensors=sensors, sample_rate=50) for d in forms))
    of_files, of_arrays = (jtool.inspect(d, sensors=sensors, wear_limit=0.25) for d in forms)
    for part in ("sensors", "tools", "findings", "sample_rate_hz", "left_out"):
        assert getattr(of_arrays, part) == getattr(of_files, part)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_frames_give_the_predictions_of_their_files(toy, tmp_path, library):
    features, wear = (frame.reverse() for frame in toy_frames())
    if library == "pandas":
        pd = pytest.importorskip("pandas")
        features, wear = (pd.DataFrame(f.to_dict(as_series=False)) for f in (features, wear))
        features = features.set_index(["tool", "cut"])
        wear = wear.convert_dtypes().astype({"tool": "category"})
    data = jtool.dataset(features=features, wear=wear, wear_limit=0.3)
    options = {
        "settings": {"model.kind": "ridge", "model.trees": 2},
        "sensors": ["current=i", "force"],
    }
    expected = jtool.train("rul", toy, out=tmp_path / "files", **options)
    run = jtool.train("rul", data, out=tmp_path / "frames", **options)
    assert run.predictions.equals(expected.predictions)
    assert jtool.predict(expected, data).equals(jtool.predict(run, toy))
    with pytest.raises(jtool.JtoolError, match=r"0\.2 mm, but the run predicts for 0\.3"):
        jtool.predict(run, data, wear_limit=0.2)


def test_missing_cells_of_pandas_are_not_measured():
    pd = pytest.importorskip("pandas")
    wear = pd.DataFrame({"cut": [1.0, 2.0, 3.0], "note": ["ok", None, "a, b"]})
    wear["VB_um"] = pd.array([100, None, 300], "Int64")
    measured = jtool.dataset(features=TABLE, wear=wear).wear["t"]
    assert (measured.cuts.tolist(), measured.mm.tolist()) == ([1, 3], [[0.1], [0.3]])
    with pytest.raises(jtool.JtoolError, match="wear: two columns are named 'cut'"):
        jtool.dataset(features=TABLE, wear=wear[["cut", "cut", "VB_um"]])


def test_wear_columns_are_identified_as_in_a_file():
    wear = pl.DataFrame(WEAR).select(
        pl.col("tool").str.to_uppercase().alias("Cutter"), "cut", VB=100, VB_max=200, feed=3
    )
    with pytest.raises(Ambiguous, match=r"(?s)^wear: which.* in jtool\.dataset.*VB_max"):
        lab(wear=wear)
    data = lab(wear=wear, wear_columns="VB_max", wear_unit="µm", state_last_cuts=np.array([1, 2]))
    assert data.wear["tool2"].mm.tolist() == [[0.2]] * 3 and data.facts.state_last_cuts == (1, 2)
    assert [entry.name for entry in data.left_out] == ["VB", "feed"]


def test_cached_features_are_never_stale():
    def means(data):
        return jtool.feature_table(data, whole=True)["sensor_1.mean"].to_list()

    array = np.ones((1, 2, 120), np.float32)
    unread, read = (jtool.dataset(signals={"t": array}, sample_rate=1000) for _ in range(2))
    assert means(read) == [1]
    array *= 2
    assert means(unread) == means(read) == [1]
    assert means(jtool.dataset(signals={"t": array}, sample_rate=1000)) == [2]
    with pytest.raises(ValueError, match="read-only"):
        read.cuts[0].read().values[0] = 3


def test_a_study_knows_which_data_it_holds(tmp_path):
    study = tmp_path / "mine.toml"
    study.write_text('title = "t"\nbase = "wear"\nseeds = 1\n[[variants]]\nname = "ridge"\n')
    options = {"out": tmp_path / "out", "settings": RIDGE, "test": "tool2"}
    first = jtool.compare(study, lab(), **options)
    assert "in memory" in json.loads((first.folder / "study.json").read_text())["data"]
    assert jtool.compare(study, lab(), **options).results.equals(first.results)
    other_cuts = {"tool1": cuts(1), "tool2": cuts(2), "tool3": cuts(4)}
    other_wear = pl.DataFrame(WEAR).with_columns(pl.col("wear_mm") * 2)
    for other in (lab(signals=other_cuts), lab(wear=other_wear), lab(sample_rate=500)):
        with pytest.raises(jtool.JtoolError, match="differs from this one in: data"):
            jtool.compare(study, other, **options)


def test_an_opened_data_set_and_a_plot(tmp_path):
    opened = open_dataset(write_lab(tmp_path / "files"), sensors=["Fx=x", "Fy"])
    assert jtool.inspect(opened, sensors="x").sensors == ("x",)
    swapped = jtool.feature_table(lab(sensors=["Fx=Fy", "Fy=Fx"]), sensors="Fy")
    assert swapped.equals(jtool.feature_table(lab(), sensors="Fx=Fy"))
    assert jtool.inspect(lab(), tmp_path / "cuts.svg").findings == ()
    assert "tool1 cut 3" in (tmp_path / "cuts.svg").read_text()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "either `signals` or `features`"),
        ({"signals": [CUT]}, "signals: must give the cuts of each tool"),
        ({"signals": {1: [CUT], "1": [CUT]}}, "a name of its own"),
        ({"signals": {"t": []}}, "signals['t']: has no cuts"),
        ({"signals": {"t": CUT}}, "[cut, sensor, sample], not the shape (2, 9)"),
        ({"signals": {"t": {"a": CUT}}}, "whole number from 0, not 'a'"),
        (
            {"signals": {"t": [CUT, CUT.T]}},
            "signals['t']: cut 2: has the shape (9, 2), which looks",
        ),
        ({"signals": {"t": [CUT.T]}}, "so transpose it"),
        ({"signals": {"t": [CUT.T]}, "sensors": ["a", "b"]}, "so transpose it"),
        ({"signals": {"t": [CUT]}, "sensors": "a"}, "2 row(s), but needs one for each of the 1"),
        ({"signals": {"t": [CUT[:, :0]]}}, "[sensor, sample], not (2, 0)"),
        ({"signals": {"t": [[[1, 2], [3]]]}}, "differ in length"),
        ({"signals": {"t": [CUT * 1j]}}, "real numbers, not complex128"),
        ({"signals": {"t": [CUT]}, "sensors": ["a", "a"]}, "sensors: 'a' is given twice"),
        ({"signals": {"t": [CUT]}, "sensors": {"a", "b"}}, "a set has no order"),
        ({"features": TABLE, "sample_rate": -1}, "sample_rate = -1: input should be greater"),
        ({"features": "f.csv"}, "features: must be a polars or pandas DataFrame, not str"),
        ({"features": TABLE.drop("cut")}, "for raw signals, give `signals`"),
        ({"features": TABLE.with_columns(cut=1)}, "features: cut 1 of t has two rows"),
        ({"features": TABLE, "sensors": ["b"]}, "features: unknown sensor 'b'"),
        ({"wear": {"cut": [1, 2], "wear_mm": [0.1, -1]}}, "wear: t has negative"),
        (
            {"wear": {"cut": [1.0, 2.5], "wear_mm": [0.1, 0.2]}},
            "wear: row 1, column 1 (cut): '2.5'",
        ),
        ({"wear": {"cut": [1], "wear": [0.1]}}, '"um" in jtool.dataset(…)'),
        ({"wear": {"cut": [1], "wear_mm": [[0.1]]}}, "wear: column 'wear_mm' has several values"),
        ({"wear": {}}, "wear: has no rows"),
    ],
)
def test_an_error_names_the_argument_and_the_cause(given, words):
    if "wear" in given:
        given = {"features": TABLE, "wear": pl.DataFrame(given["wear"])}
    with pytest.raises(jtool.JtoolError, match=re.escape(words)):
        jtool.dataset(**given)

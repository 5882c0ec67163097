import shutil
import subprocess
import sys

import jax
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import jtool
from jtool.cli.commands import app
from jtool.config.loading import load_config
from jtool.data.dataset import FeatureTable
from jtool.data.layouts import open_dataset
from jtool.data.quality.screening import corrupt_sensors, typical_sizes
from jtool.features import NAMES, feature_names, of_cut
from jtool.tasks.experiment import prepare
from tests.api import serving

OWN = """
import jax.numpy as jnp

def roughness(signal, sample_rate):
    return jnp.abs(jnp.diff(signal)).mean()
"""
CONFIG = """
[model]
kind = "ridge"
[features]
bands = [[0, 1000.5]]
wavelet = "haar"
wavelet_level = 1
own = "{folder}/mine.py:roughness"
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return serving.tools(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(OWN)
    (folder / "mine.toml").write_text(CONFIG.format(folder=folder.as_posix()))
    return folder / "mine.toml"


@pytest.fixture(scope="module")
def run(config, data):
    return jtool.train(config, data, out=config.parent / "run")


@pytest.fixture(scope="module")
def cuts(data):
    """Those of the held-out tool."""
    return [cut.read().values for cut in open_dataset(data).cuts if cut.tool == "c4"]


def lives(function, state, inputs):
    found = []
    for one in inputs:
        state, prediction = function(state, one)
        found.append(float(prediction["rul_pred"]))
    return found


def test_of_cut_gives_what_a_default_run_sees(data, cuts, tmp_path):
    run = jtool.train("rul", data, out=tmp_path / "run", settings={"model.kind": "ridge"})
    model, features = jtool.load(run), [of_cut(cut, 50_000) for cut in cuts]
    found = lives(model.from_features, model.initial_state(), features)
    assert found == run.predictions["rul_pred"].to_list()


def test_own_features_reach_predict_watch_load_and_export(run, data, cuts, tmp_path):
    with pytest.raises(jtool.JtoolError, match=r"feature function .*roughness.*--trust-code"):
        jtool.load(run)
    wanted = run.predictions["rul_pred"].to_list()
    assert jtool.predict(run, data, tools="c4", trust_code=True)["rul_pred"].to_list() == wanted
    watched = jtool.watch(run, data / "c4", once=True, settle=0, trust_code=True)
    assert [row["rul_pred"] for row in watched] == wanted

    model = jtool.load(run, trust_code=True)
    assert model.features[30:] == (
        "band_0_1000p5hz",
        "wavelet_haar_a",
        "wavelet_haar_d",
        "own_roughness",
    )
    assert lives(model.from_features, model.initial_state(), map(model.features_of, cuts)) == wanted
    jtool.export(run, tmp_path / "model.jax", trust_code=True)
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes()))
    step = jax.jit(lambda state, cut: exported.call(state, cut, state[0] + 1))
    np.testing.assert_allclose(
        lives(step, model.initial_state(), cuts), wanted, rtol=1e-3, atol=1e-3
    )


def test_a_table_with_further_sets_trains_the_same_run_or_says_why_not(run, config, data, tmp_path):
    table = tmp_path / "table"
    shutil.copytree(data, table, ignore=shutil.ignore_patterns("c?"))
    for wear in data.rglob("*wear*.csv"):
        shutil.copy(wear, table)
    command = ["features", str(data), "--out", str(table / "features.csv"), "--config", str(config)]
    assert CliRunner().invoke(app, command).exit_code == 0
    same = jtool.train(config, table, out=tmp_path / "same")
    assert_frame_equal(jtool.predict(same, data, tools="c4", trust_code=True), run.predictions)

    with pytest.raises(jtool.JtoolError, match="without wavelet_db2_a,"):
        jtool.train(config, table, out=tmp_path / "no", settings={"features.wavelet": "db2"})
    unaware = jtool.train("rul", table, out=tmp_path / "unaware", settings={"model.kind": "ridge"})
    assert any("will take no raw signals" in note for note in unaware.metrics["notes"])
    with pytest.raises(jtool.JtoolError, match="settings that wrote the table"):
        jtool.predict(unaware, data)
    with pytest.raises(jtool.JtoolError, match="frames of 1024"):
        jtool.feature_table(data, settings={"features.frame": 64})


def test_a_change_to_an_imported_module_renews_the_cache_and_the_identity(
    data, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_gain.py").write_text("GAIN = 1")
    (tmp_path / "own_top.py").write_text(
        "import own_gain\nf = lambda x, rate: own_gain.GAIN * x.max()"
    )
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    config = load_config("rul", {"features.own": "own_top:f", "model.kind": "ridge"})
    before = prepare(config, open_dataset(data), [])
    identity = before.identity()
    assert prepare(config, open_dataset(data), []).identity() == identity

    (tmp_path / "own_gain.py").write_text("GAIN = 2")
    assert before.identity() != identity
    settings = {"features.own": "own_top:f"}
    code = f"import jtool; jtool.feature_table({str(data)!r}, 't.csv', settings={settings})"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    after = pl.read_csv(tmp_path / "t.csv")["force_x.own_f"]
    np.testing.assert_allclose(after, 2 * before.table.values[:, 0, -1], rtol=1e-6)


def test_further_columns_neither_hide_a_corrupt_cut_nor_make_a_worn_one_corrupt():
    names = feature_names(wavelet="haar", wavelet_level=7)
    values = np.ones((5, 1, len(names)), np.float32)
    values[1, :, : len(NAMES)], values[3, :, len(NAMES) :] = 1e6, 400
    table = FeatureTable(np.array(["t"] * 5), np.arange(5), values, ("force",), names)
    assert np.flatnonzero(corrupt_sensors(values, typical_sizes(table))).tolist() == [1]

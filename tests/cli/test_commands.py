import subprocess
import sys

import pytest
from typer.testing import CliRunner

from jtool.cli.commands import app
from jtool.console import printable
from tests.toy import as_options


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "jtool", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"jax", "numpy", "polars", "pydantic"}
    for name in (
        "train",
        "predict",
        "features",
        "simulate",
        "compare",
        "inspect",
        "watch",
        "export",
    ):
        assert f"  {name} " in done.stdout


def test_bad_input_is_one_line_and_a_failure(tmp_path):
    command = [sys.executable, "-m", "jtool", "features", "nowhere", "--out", "table.csv"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "error: nowhere: no such file or folder\n")


def test_from_simulation_to_prediction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke("--version").startswith("jtool 0.")
    invoke("simulate", "raw", "--cuts", 6, "--samples", 4000)
    assert "c6" in invoke("inspect", "raw", "--plot", "raw.png")
    invoke("features", "raw", "--out", "table.csv", "--sensor", "force_x=feed")
    assert (tmp_path / "table.csv").read_text().startswith("tool,cut,feed.mean,feed.std,")
    printed = invoke(
        "train", "--data", "raw", *as_options({"model.kind": "ridge", "model.trees": 2})
    )
    assert all(words in printed for words in ("RMSE", "MAE", "MAPE", "no sensors", "simulated"))
    assert len(invoke("predict", "runs/rul", "--data", "raw", "--risk", 0.2).splitlines()) == 37


@pytest.mark.parametrize(("text", "shown"), [("a\x1b[2Jb", r"a\x1b[2Jb"), ("µ\n刀", "µ\n刀")])
def test_names_cannot_steer_the_terminal(text, shown):
    assert printable(text) == shown

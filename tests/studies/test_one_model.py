"""`compare` on a preset or a config file."""

import polars as pl
import pytest
from typer.testing import CliRunner

import jtool
from jtool.cli.commands import app
from jtool.studies import plan
from jtool.studies.sources import find_study
from jtool.tasks.experiment import Experiment
from tests.toy import as_options

TREES = {"model.kind": "trees", "model.trees": 2}


def test_a_preset_is_scored_on_each_tool_as_train_scores_it(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = jtool.train("rul", toy, test="b", seed=3, settings=TREES)  # which takes runs/rul
    command = ["compare", "rul", "--data", str(toy), *as_options(TREES | {"seed": 3})]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    rows = pl.read_csv("runs/rul-compare/results.csv")
    assert rows.select("variant", "tool", "seed").rows() == [
        (variant, tool, 3) for variant in ("rul", plan.BASELINE) for tool in "abcd"
    ]
    scores = [run.metrics["rmse"], run.metrics["baselines"]["no-sensor"]["rmse"]]
    assert rows.filter(tool="b")["rmse"].to_list() == scores
    lines = [line.split() for line in printed.splitlines()]
    assert ["b", *(f"{score:.2f}" for score in scores)] in lines
    assert ["rul", f"{rows['rmse'][:4].mean():.2f}"] in [line[:2] for line in lines]
    assert f"{scores[0]:.2f}" in (tmp_path / "runs/rul-compare/report.html").read_text()

    monkeypatch.delattr(Experiment, "fit")
    assert CliRunner().invoke(app, command, catch_exceptions=False).stdout == printed


def test_quick_shrinks_a_preset_but_not_what_is_set():
    overrides = {"model.hidden": 64}
    study = find_study("rul-paper", overrides).study
    config = plan.arms(study, [], quick=True, overrides=overrides)[0].config
    assert (config.model.width, config.model.hidden, config.train.epochs) == (32, 64, 45)


@pytest.mark.parametrize(
    ("text", "variants"),
    [
        ("base = 'wear'", ["mine"]),
        ("task = 'state'\nmodel.width = 4", ["mine"]),
        ("extends = 'wear-default'", ["wear", "Ridge regression", "Extra trees"]),
        ("title = 't'\nbase = 'wear'\ngrid.model.width = [4]", ["wear"]),
    ],
)
def test_a_file_is_a_study_or_a_config_by_its_keys(text, variants, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text)
    assert [variant.name for variant in find_study(path, {}).study.variants] == variants


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = 2\nmodel.width = 4", r"keys of a study \(seeds\) and of a config \(model\)"),
        ("base = 'rul'\ntitel = 't'", "did you mean 'title'"),
        ("base = 'rul'\nmodle.width = 4", "did you mean 'model'"),
        ("model.widht = 4", "did you mean 'model.width'"),
    ],
)
def test_a_file_of_neither_kind_is_refused(text, message, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(jtool.JtoolError, match=message):
        jtool.compare(path)


def test_a_mistyped_name_is_offered_a_study_and_a_preset():
    with pytest.raises(jtool.JtoolError, match="the study 'wear-default' or the preset 'wear'"):
        jtool.compare("waer")

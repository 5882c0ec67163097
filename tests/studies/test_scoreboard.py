"""`jtool score`."""

import json
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import jtool
from jtool.api.arguments import dataset_at
from jtool.cli.commands import app
from jtool.config.loading import load_config
from jtool.data.dataset import Life, Wear
from jtool.studies import holdout, scoreboard, standings
from jtool.tasks import evaluation
from jtool.tasks.experiment import Experiment
from tests.toy import as_options, toy_frames, write_toy

RIDGE = {"model.kind": "ridge", "model.trees": 2}
ODD = "=<b>|a"


def invoke(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """The arguments, folder and text for two tools, one of an odd name, and data without wear."""
    base = tmp_path_factory.mktemp("score")
    frames = [f.with_columns(pl.col("tool").replace("a", ODD)) for f in toy_frames()]
    write_toy(base / "two", *(f.filter(pl.col("tool").is_in([ODD, "b"])) for f in frames))
    (write_toy(base / "bare") / "wear.csv").unlink()
    arguments = [base / "two", base / "bare", "--out", base / "out", "--seed", 3, "--risk", 0.1]
    arguments += as_options(RIDGE)
    return arguments, base / "out", invoke(*arguments)


def test_every_task_is_scored_as_train_scores_it_or_named_as_skipped(board, tmp_path):
    (data, *_), out, printed = board
    scores = json.loads((out / "scores.json").read_text())
    life, wear, state = scores["tasks"]
    settings = RIDGE | {"inference.risk": 0.1}
    run = jtool.train("rul", data, test="b", seed=3, settings=settings, out=tmp_path).metrics
    for name, own in {"model": run, **run["baselines"]}.items():
        for key in ("rmse", "coverage", "phm_score", "last_quarter_rmse", "alpha_lambda_50"):
            assert life["models"][name]["tools"]["b"][key] == pytest.approx(own[key], rel=1e-5)
    changes = life["models"]["model"]["tool_changes"]
    assert (changes["risk"], changes["tools"]["1:b"]) == (0.1, run["tool_changes"]["tools"]["b"])
    assert scores["ratio"] == pytest.approx(math.sqrt(life["ratio"] * wear["ratio"]))
    assert list(state["models"]["model"]["over_tools"]) == ["accuracy", "macro_f1"]
    assert [one["data"] for one in scores["skipped"]] == ["bare"] * 3
    for text in (printed, (out / "scores.md").read_text(), (out / "report.html").read_text()):
        assert "Skipped wear: bare has no wear labels" in text and "two (simulated)" in text
        assert (
            "{mean:.2f} ± {sd:.2f}".format(**life["models"]["model"]["over_tools"]["rmse"]) in text
        )


def test_every_prediction_is_written_and_names_stay_text(board):
    rows = pl.read_csv(board[1] / "predictions" / "wear.csv")
    assert rows.columns[:5] == ["data", "model", "draw", "tool", "cut"] and len(rows) == 4 * 2 * 30
    assert not rows["tool"].str.starts_with("=").any()
    page = (board[1] / "report.html").read_text()
    assert "=&lt;b&gt;|a" in page and "<b>" not in page


def test_runs_are_kept_and_other_results_never_replaced(board, monkeypatch):
    arguments, _, printed = board
    monkeypatch.delattr(Experiment, "fit")
    assert invoke(*arguments) == printed
    with pytest.raises(jtool.JtoolError, match="differs from this one in: presets, measurements"):
        invoke(*arguments, "--preset", "rul", "--measurements", 2)
    with pytest.raises(jtool.JtoolError, match="no study's folder"):
        invoke(*arguments, "--out", arguments[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["nowhere"], "nowhere: no such file"),
        (["--preset", "waer"], "did you mean 'wear'"),
        (["--preset", "rul", "--preset", "rul"], "two presets"),
        (["--risk", 2], "--risk"),
        (["--seed", -1], "--seed"),
        (["--measurements", 0], "--measurements takes a number"),
        (["--draws", 2], "give --labelled"),
        (["--labelled", 4], "nothing can be scored: toy: --labelled 4 asks for more than the 3"),
        (["--set", "features.only=['meen']"], "did you mean 'mean'"),
    ],
)
def test_bad_input_is_refused_before_any_training(options, message, toy, tmp_path, monkeypatch):
    monkeypatch.delattr(Experiment, "fit")
    with pytest.raises(jtool.JtoolError, match=message):
        invoke(toy, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_a_failed_run_leaves_its_task_without_scores(toy, tmp_path, monkeypatch):
    def trial(experiment, seed, usual=evaluation.trial):
        return usual(experiment, seed) if experiment.split.test == ("a",) else 1 / 0

    monkeypatch.setattr(evaluation, "trial", trial)
    found = jtool.score(toy, "wear", out=tmp_path, settings=RIDGE)
    assert (found.scores["tasks"], found.scores["ratio"]) == ([], None)
    assert "wear on toy with b held out: ZeroDivisionError" in found.summary
    assert set(found.predictions["wear"]["tool"]) == {"a"}


def test_few_labels_and_measurements_in_groups(toy, tmp_path, monkeypatch):
    seen = []

    def predict(self, model, usual=Experiment.predict, **options):
        seen.append((self.split, list(self.job.dataset.wear), list(self.dataset.measured)))
        return usual(self, model, **options)

    monkeypatch.setattr(Experiment, "predict", predict)
    monkeypatch.setattr(scoreboard, "_MOST_ALONE", 3)
    monkeypatch.setattr(scoreboard, "_GROUPS", 2)
    found = jtool.score(toy, "wear", out=tmp_path, settings=RIDGE, labelled=1, measurements=2)
    (wear,) = found.scores["tasks"]
    assert {(len(split.train), len(split.unlabeled)) for split, *_ in seen} == {(1, 2), (1, 0)}
    assert all((labels, given) == (list(s.train), list(s.test)) for s, labels, given in seen)
    assert wear["folds"][0]["measured"] == {"a": [8, 23], "c": [8, 23]}
    curve = found.predictions["wear"].filter(
        pl.col("cut").is_in([8, 23]), model="no-sensor-measured"
    )
    np.testing.assert_allclose(curve["wear_pred_mm"], curve["wear_true_mm"])
    assert "without unlabeled tools" in found.summary and "held out in 2 groups" in found.summary


def test_tools_that_lose_their_labels_lose_their_lives_too(toy):
    dataset = replace(dataset_at(toy), lives={"a": Life(18), "u": Life(22)})
    few = holdout.with_labels_of(dataset, ["a", "b"])
    assert (list(few.wear), list(few.lives), few.tools) == (["a", "b"], ["a"], dataset.tools)
    draws = [holdout.drawn("abcdefgh", ["c"], 2, 0, draw) for draw in (1, 2, 3, 1)]
    assert draws[0] == draws[3] != draws[1] and all(len(set(d) - {"c"}) == 2 for d in draws)


def test_measurements_are_real_ones_and_each_is_taken_once():
    wear = Wear(np.array([1, 2, 9, 10, 30]), np.array([[0.1], [0.1], [np.nan], [0.2], [0.3]]))
    assert holdout.evenly_spaced(wear, np.arange(1, 14), 2).cuts.tolist() == [2, 10]  # for 4 and 10
    assert holdout.evenly_spaced(wear, np.arange(1, 14), 9).cuts.tolist() == [1, 2, 10]


def test_the_curve_is_shifted_by_its_last_error_so_far():
    curve = pl.DataFrame({"tool": list("aaaab"), "cut": [1, 2, 4, 6, 2], "mm": [1.0, 2, 4, 6, 2]})
    moved = holdout.shifted(curve, ["mm"], {"a": (np.array([2, 5]), np.array([3.0, 3.0]))})
    assert moved["mm"].to_list() == [1, 3, 5, 4, 2]


def test_scores_over_tools_and_draws():
    errors = [(1, "a", 1.0), (1, "a", -7.0), (1, "b", 1.0), (2, "a", 1.0), (2, "b", 1.0)]
    rows = pl.DataFrame(errors, ["draw", "tool", "wear_pred_mm"], orient="row").with_columns(
        cut=1,
        wear_true_mm=0.0,
        wear_low_mm=-1,
        wear_high_mm=1,
        flag=pl.Series(["corrupt", None, None, None, None]),
    )
    found = standings.model_scores(load_config("wear"), rows, {})
    assert [own["rmse"] for own in found["tools"].values()] == [3, 1]  # a has 5, and then 1
    assert found["over_tools"]["rmse"] == {"mean": 2, "sd": math.sqrt(2), "min": 1, "max": 3}
    assert (found["pooled"]["rmse"], found["pooled"]["flagged"]) == (math.sqrt(53 / 5), 0.2)


def test_the_ratio_is_to_the_best_plain_rule():
    errors = {"model": 3, "without-unlabeled": 2, "no-sensor": 8, "ridge": 4, "trees": 6}
    models = {name: {"over_tools": {"rmse": {"mean": mean}}} for name, mean in errors.items()}
    expected = {"best_plain": "ridge", "ratio": 0.75, "unlabeled_change": 0.5}
    assert standings.comparisons(models) == expected
    assert standings.geometric_mean([0.5, 2, 8]) == pytest.approx(2)

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from scipy import stats

import jtool
from jtool import provenance
from jtool.report import markup
from jtool.studies import cost, plan, statistics
from jtool.tasks.experiment import Experiment
from jtool.training import trainer
from tests.processes import finish, free_address
from tests.toy import PLAIN, as_options, write_toy

OWN_ENCODER = Path(__file__).parents[2] / "examples" / "own_encoder.py"
STUDY = f"""
title = "Two models"
base = "rul"
[[variants]]
name = "own"
settings = {{ model.encoder = '{OWN_ENCODER}:OwnEncoder' }}
[[variants]]
name = "ridge & <b>"
settings = {{ model.kind = "ridge" }}
[[variants]]
name = "tuned"
settings = {{ model.kind = "ridge" }}
grid = {{ model.ridge_penalty = [0.01, 100] }}
choose = true
"""
SIZE = {"seeds": 3, "test": ["a", "c"], "settings": PLAIN}
KEYS = ["variant", "tool", "seed"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "two.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def done(study, toy):
    with mock.patch.object(trainer, "make_step", wraps=trainer.make_step) as traced:
        comparison = jtool.compare(study, toy, out=study.with_name("out"), **SIZE)
    assert traced.call_count == 1  # for all seeds and folds
    return comparison


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("path", sorted(plan.STUDIES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_study_resolves_to_different_variants(path, quick):
    arms = plan.arms(plan.load_study(path.stem), ["c2", "c3"], quick=quick, overrides={})
    assert arms[-1].name == plan.BASELINE
    configs = [arm.config for arm in arms if not arm.chooses]
    assert len(set(configs)) == len(configs) > 3


def test_a_study_can_extend_another_and_names_its_typos(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('extends = "rul-models"\nquick.seeds = 1\n[[variants]]\nname = "mine"\n')
    assert plan.load_study(path).quick.settings == plan.load_study("rul-models").quick.settings
    assert [variant.name for variant in plan.load_study(path).variants[-2:]] == [
        "jtool rul",
        "mine",
    ]
    path.write_text('extends = "rul-models"\n[[variants]]\nname = "mine"\nsetings = {}\n')
    with pytest.raises(jtool.JtoolError, match="did you mean 'settings'"):
        plan.load_study(path)


def test_a_row_per_run_in_every_format(done):
    rows = pl.read_csv(done.folder / "results.csv")
    assert rows.columns[:3] == KEYS and len(rows.unique(KEYS)) == 6 * 2 * 3
    assert (rows["status"] == "ok").all() and rows.filter(variant="own")["rmse"].n_unique() == 6
    cuts = pl.read_csv(done.folder / "predictions.csv")
    rmse = ((pl.col("rul_true") - pl.col("rul_pred")) ** 2).mean().sqrt()
    np.testing.assert_allclose(
        cuts.group_by(KEYS, maintain_order=True).agg(rmse)[:, -1], rows["rmse"]
    )
    assert "ridge &amp; &lt;b&gt;" in (done.folder / "report.html").read_text()
    assert r"ridge \& \textless{}b" in (done.folder / "results.tex").read_text()
    assert r"ridge \& \<b\>" in (done.folder / "results.md").read_text()


def test_a_studys_run_is_the_run_that_train_makes(done, toy, tmp_path):
    settings = PLAIN | {"model.encoder": f"{OWN_ENCODER}:OwnEncoder"}
    run = jtool.train("rul", toy, test="c", seed=2, out=tmp_path, settings=settings)
    in_study = done.results.filter(variant="own", tool="c", seed=2)["rmse"].item()
    assert run.metrics["rmse"] == pytest.approx(in_study, rel=1e-4)
    assert jtool.predict(run, toy, tools="c", trust_code=True).equals(run.predictions)


def test_finished_runs_are_kept_and_other_studies_refused(done, study, toy, monkeypatch):
    monkeypatch.delattr(Experiment, "fit")
    assert jtool.compare(study, toy, out=done.folder, **SIZE).results.equals(done.results)
    with pytest.raises(jtool.JtoolError, match="differs from this one in: quick"):
        jtool.compare(study, toy, out=done.folder, quick=True, **SIZE)
    with pytest.raises(jtool.JtoolError, match="differs from this one in: data"):
        jtool.compare(study, write_toy(done.folder.parent / toy.name), out=done.folder, **SIZE)
    with pytest.raises(jtool.JtoolError, match="no study's folder"):
        jtool.compare(study, toy, out=toy, **SIZE)


def test_runs_are_not_kept_once_the_code_has_changed(toy, tmp_path, monkeypatch):
    package, helper = tmp_path / "jtool", tmp_path / "studied_helper.py"
    package.mkdir()
    monkeypatch.setattr(provenance, "_PACKAGE", package)
    monkeypatch.syspath_prepend(tmp_path)
    for file in (package / "loop.py", helper):
        file.write_text("SIZE = 1")
    (tmp_path / "own.py").write_text(f"{OWN_ENCODER.read_text()}\nimport studied_helper")
    settings = f"{{ model.kind = 'ridge', model.encoder = '{tmp_path / 'own.py'}:OwnEncoder' }}"
    study = tmp_path / "study.toml"
    study.write_text(
        f"title = 't'\nbase = 'rul'\n[[variants]]\nname = 'own'\nsettings = {settings}"
    )

    def runs_made():
        jtool.compare(study, toy, out=tmp_path / "out", seeds=1, test="a", settings=PLAIN)
        return len(list(tmp_path.glob("out/runs/*.json")))

    assert [runs_made(), runs_made()] == [2, 2]  # the variant and the baseline
    helper.write_text("SIZE = 2")
    assert runs_made() == 3
    (package / "loop.py").write_text("SIZE = 2")
    assert runs_made() == 5


def test_a_failed_run_shows_as_failed(study, toy, tmp_path, monkeypatch):
    fit = Experiment.fit

    def diverging(self, seeds, **options):
        model = self.job.spec.config.model
        if 1 in seeds and (model.kind, model.ridge_penalty, *self.split.test) == (
            "ridge",
            0.2,
            "c",
        ):
            raise jtool.JtoolError("Training diverged")
        return fit(self, seeds, **options)

    monkeypatch.setattr(Experiment, "fit", diverging)
    with pytest.raises(jtool.JtoolError, match="u has no label"):  # which must not claim the folder
        jtool.compare(study, toy, out=tmp_path, test="u")
    comparison = jtool.compare(study, toy, out=tmp_path, **SIZE)
    failed = comparison.results.filter(status="failed")
    assert failed.select(*KEYS, "rmse").rows() == [("ridge & <b>", "c", 1, None)]
    assert "1 of 6; 2 whole seeds" in comparison.summary
    assert "Training diverged" in (tmp_path / "report.html").read_text()


def test_paired_differences_are_t_intervals():
    def runs(values):
        grid = {
            t: [{"scores": {"rmse": v}} for v in row] for t, row in zip("ab", values, strict=True)
        }
        return statistics.Runs(None, grid)

    ours, theirs = np.random.default_rng(0).normal(size=(2, 2, 5))
    found = statistics.difference(runs(ours), runs(theirs), "rmse")
    low, high = stats.ttest_rel(ours.mean(0), theirs.mean(0)).confidence_interval()
    assert (found.mean - found.over_seeds, found.mean + found.over_seeds) == pytest.approx(
        (low, high)
    )


def test_flops_count_every_turn_of_a_loop():
    def recurrent(x, w):
        return jax.lax.scan(lambda h, _: (h @ w, None), x, length=10)[0]

    traced = jax.make_jaxpr(recurrent)(jnp.ones((3, 4)), jnp.ones((4, 4)))
    assert cost.product_flops(traced.jaxpr) == 10 * 2 * 3 * 4 * 4


def test_latex_commands_in_names_stay_text():
    assert markup.latex_text(r"\input{x}_%") == r"\textbackslash{}input\{x\}\_\%"


def start(*arguments, flags=""):
    environment = os.environ | {"XLA_FLAGS": f"{os.environ.get('XLA_FLAGS', '')} {flags}".strip()}
    environment["JAX_PLATFORMS"] = "cpu"
    if "--coordinator" in arguments:
        environment["JAX_COORDINATOR_BIND_ADDRESS"] = arguments[
            arguments.index("--coordinator") + 1
        ]
    return subprocess.Popen([sys.executable, "-m", "jtool", *map(str, arguments)], env=environment)


def on_loopback(*arguments):
    address = free_address()
    return [start(*arguments, "--coordinator", address, "--process", f"{i}/2") for i in range(2)]


@pytest.mark.parametrize("spread", ["two processes", "four devices"])
def test_spread_out_it_gives_the_single_device_results(spread, done, study, toy, tmp_path):
    command = ["compare", study, "--data", toy, "--out", tmp_path, "--seeds", 3, *as_options(PLAIN)]
    command += ["--test", "a", "--test", "c"]
    four = "--xla_force_host_platform_device_count=4"
    finish(on_loopback(*command) if spread == "two processes" else [start(*command, flags=four)])
    rows = pl.read_csv(tmp_path / "results.csv")
    assert rows.select(*KEYS, "chosen").equals(done.results.select(*KEYS, "chosen"))
    inner = pl.read_csv(tmp_path / "choices.csv")["inner_score"]
    np.testing.assert_allclose(inner, done.choices["inner_score"], rtol=1e-3)
    np.testing.assert_allclose(rows["rmse"], done.results["rmse"], rtol=1e-3)


def test_two_processes_extract_the_same_features(tmp_path):
    raw = jtool.simulate(tmp_path / "raw", cuts=5, samples=2000, tools=1)
    finish(on_loopback("features", raw, "--out", tmp_path / "table.parquet"))
    assert pl.read_parquet(tmp_path / "table.parquet").equals(jtool.feature_table(raw))

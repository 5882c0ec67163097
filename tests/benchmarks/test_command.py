import contextlib
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import jtool
from jtool.benchmark import cases, command, simulated
from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases import shapes
from jtool.benchmark.sizes import Sizes
from jtool.cli.commands import app
from jtool.errors import JtoolError

STANDARD = {case.name: case for case in cases.collect(Sizes(), gpu=False)}
FEATURES = {"features-long", "features-windows", "features-gradient", "pog-graphs"}
STEPS = {"step-sage-topk", "step-sage-edge", "step-pognn"}
JOBS = {"train-default", "train-rul-paper", "study"}


@pytest.fixture
def benchmark(monkeypatch, tmp_path):
    """The command in an empty folder, as if torch were there, and with the caches left alone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "find_spec", bool)
    monkeypatch.setattr("jtool.benchmark.device.configure", lambda: None)
    monkeypatch.setattr("jtool.benchmark.runner.empty_caches", contextlib.nullcontext)
    monkeypatch.setattr("jtool.benchmark.runner._forget_programs", lambda: None)
    return lambda line: CliRunner().invoke(app, f"benchmark {line}", catch_exceptions=False)


@pytest.mark.parametrize(
    ("size", "changed"),
    [
        ("sensors", FEATURES | STEPS | JOBS | {"predict-one"}),
        ("width", STEPS | JOBS | {"predict-one"}),
        ("batch", FEATURES | STEPS | JOBS),
        ("samples", FEATURES | {"ingest", "ingest-whole", "predict-one"}),
    ],
)
def test_a_size_runs_the_cases_that_it_changes_without_targets(size, changed):
    every = cases.collect(Sizes(**{size: 100}), gpu=False)
    chosen = cases.select(every, [])
    assert {case.name for case in chosen if "/" not in case.name} == changed
    assert all(case.own_size and not case.targets and "100" in case.work for case in chosen)
    assert all(case.targets == STANDARD[case.name].targets for case in every if not case.own_size)


def test_other_signals_keep_the_amount_of_data():
    assert Sizes(sensors=14, samples=512).signals((100, 7, 1024)) == (100, 14, 512)
    assert Sizes(samples=10**7).signals((100, 7, 1024)) == (1, 7, 10**7)
    assert Sizes(batch=3, samples=512).signals((100, 7, 1024)) == (3, 7, 512)


def test_the_drawn_shapes_are_varied_and_run_only_on_request():
    drawn = shapes.drawn()
    assert len(set(drawn)) == 20 and any(samples % 2 for _, _, samples in drawn)
    assert len(cases.select([*STANDARD.values()], ["shapes/*"])) == 40
    assert not any("shapes" in case.name for case in cases.select([*STANDARD.values()], []))


def test_the_manual_names_every_headline_case():
    manual = (Path(__file__).parents[2] / "docs" / "benchmark.md").read_text()
    assert [name for name in STANDARD if "/" not in name and f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--sensors 1", "--sensors must be from 2 to 256, not 1"),
        ("--samples -5", "--samples must be from 64 to 10,000,000, not -5"),
        ("--batch 65536 --samples 10000000 --case features-long", r"needs about [\d,]+ GB"),
        ("--chart speed.jpg", "speed.jpg: the name must end in"),
        ("--json . --case study", "is a folder"),
        ("--case studdy", "did you mean 'study'"),
    ],
)
def test_bad_requests_fail_before_anything_runs(benchmark, line, message):
    with pytest.raises(JtoolError, match=message):
        benchmark(line)
    assert not any(Path().iterdir())


def test_missing_torch_is_one_message(benchmark, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: name != "torch")
    with pytest.raises(JtoolError, match="needs torch: install jtool with its torch extra"):
        benchmark("")


def test_a_peer_that_computes_something_else_fails_the_command(benchmark, monkeypatch):
    def side(value):
        return lambda: Side(lambda: None, lambda: value)

    monkeypatch.setattr(cases, "collect", lambda *_: [Case("a", "", side(1), {"pyg": side(2)})])
    assert benchmark("--quick --json rows.json").exit_code == 1
    (row,) = json.loads(Path("rows.json").read_text())
    assert (row["case"], row["peer"], row["speedup"]) == ("a", "pyg", None)


def test_further_sensors_are_their_own():
    few, many = (simulated.tools(count, cuts=3, samples=200).cuts[0].read() for count in (3, 9))
    assert len(set(many.sensors)) == len(np.unique(many.values, axis=0)) == 9
    np.testing.assert_array_equal(few.values, many.values[:3])


def test_nothing_else_imports_torch():
    package, pattern = Path(jtool.__file__).parent, r"^\s*(import|from) (torch|jtool\.benchmark)"
    users = [p for p in package.rglob("*.py") if re.search(pattern, p.read_text(), re.MULTILINE)]
    others = [path for path in users if package / "benchmark" not in path.parents]
    assert others == [package / "cli" / "benchmark.py"]

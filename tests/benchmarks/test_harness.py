import json

import numpy as np
import pytest

import jtool
from jtool.benchmark import memory, timing
from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases import select
from jtool.benchmark.chart import draw_chart
from jtool.benchmark.process import process_side, processors
from jtool.benchmark.runner import run_cases
from jtool.benchmark.table import print_table
from jtool.errors import JtoolError


class Clock:
    """Stands in for the time module: only fake sides move it."""

    def __init__(self):
        self.now, self.calls = 0.0, []

    def perf_counter(self):
        return self.now

    def process_time(self):
        return 0.0

    def sleep(self, seconds):
        pass

    def side(self, seconds, result=1.0, compile_s=0.0):
        def run():
            self.now += seconds + compile_s * (run not in self.calls)
            self.calls.append(run)

        run.seconds = seconds
        return lambda: Side(run, lambda: result, peak_bytes=lambda: 5_000_000)

    def case(self, name="work", *, peers, jtool=None, **options):
        return Case(name, "fake", jtool or self.side(0.1), peers, self.side(0.05, None), **options)


@pytest.fixture
def clock(monkeypatch):
    fake = Clock()
    monkeypatch.setattr(timing, "time", fake)
    monkeypatch.setattr("jtool.benchmark.runner._forget_programs", lambda: None)
    return fake


@pytest.fixture
def run(tmp_path):
    return lambda *cases: run_cases(cases, tmp_path / "rows.json", quick=True)


def broken():
    raise RuntimeError("no such kernel")


def test_rows_compare_medians_without_compilation(clock, run, tmp_path):
    peers = {"pyg/eager": clock.side(0.5), "pyg/compiled": clock.side(0.3, compile_s=9)}
    targets = {"pyg": 2, "numpy": 2}
    pyg, numpy = run(clock.case(peers=peers | {"numpy": clock.side(0.15)}, targets=targets))
    assert (pyg["peer"], pyg["variant"], pyg["met"]) == ("pyg", "pyg/compiled", True)
    assert (
        numpy["peer"],
        numpy["met"],
    ) == ("numpy", False)
    assert [row["speedup"] for row in (pyg, numpy, pyg["floor"])] == pytest.approx([3, 1.5, 0.5])
    assert pyg["variants"]["pyg/compiled"]["compile_s"] == pytest.approx(9)
    assert pyg["versions"]["numpy"] == np.__version__
    assert json.loads((tmp_path / "rows.json").read_text()) == [pyg, numpy]


def test_sides_take_turns(clock):
    timing.measure(clock.case(peers={"torch": clock.side(0.4)}), timing.QUICK)
    assert [call.seconds for call in clock.calls] == [0.1, 0.4, 0.05] * 3  # a check, two rounds


def test_short_calls_are_batched(clock):
    timings = timing.measure(clock.case(peers={"torch": clock.side(0.001)}), timing.QUICK)
    assert timings["torch"].samples_s == pytest.approx([0.001] * 5)
    assert len(clock.calls) > 100


def test_a_long_process_runs_once(clock, run):
    (row,) = run(clock.case(peers={"numpy": clock.side(20)}, whole_process=True))
    assert len(clock.calls) == 3
    assert row["speedup"] == pytest.approx(200)
    assert row["jtool"]["spread"] is row["jtool"]["compile_s"] is None


def test_failures_cost_only_their_own_rows(clock, run, capsys):
    peers = {"numpy": clock.side(0.2), "torch": clock.side(0.7, result=1.1)}
    peers |= {"pyg/eager": clock.side(0.2), "pyg/compiled": broken}
    rows = run(clock.case("a", jtool=broken, peers=peers), clock.case("b", peers=peers))
    assert [row["speedup"] for row in rows] == [None] * 3 + [pytest.approx(2), None, None]
    assert [call.seconds for call in clock.calls].count(0.7) == 1
    print_table(rows)
    printed = capsys.readouterr().out
    assert "FAILED a, jtool: RuntimeError: no such kernel" in printed
    assert "FAILED b, torch: MismatchError: result is off by 0.05" in printed
    assert "2.00×" in printed


def test_an_interrupted_run_keeps_finished_cases(clock, run, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    first = clock.case("first", peers={"torch": clock.side(0.2)})
    with pytest.raises(KeyboardInterrupt):
        run(first, clock.case(peers={"torch": interrupt}))
    assert [row["case"] for row in json.loads((tmp_path / "rows.json").read_text())] == ["first"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (np.array([1e6, 1.0]), np.array([1e6, 1.01])),
        (np.array([1e-7]), np.array([2e-7])),
        (np.ones(2), np.ones((2, 2))),
        (np.nan, np.nan),
        ({"a": 1.0}, {"b": 1.0}),
        (None, None),
    ],
)
def test_mismatches_are_caught(ours, theirs):
    with pytest.raises(timing.MismatchError):
        timing.check_same(ours, theirs, 1e-4)


def test_tolerances_by_key_and_for_most_values():
    ours, theirs = {"exact": 1, "rough": np.ones(100)}, {"exact": 1, "rough": np.r_[9, np.ones(99)]}
    timing.check_same(ours, theirs, {"exact": 0, "rough": 0.1}, outliers=0.02)
    with pytest.raises(timing.MismatchError, match="rough"):
        timing.check_same(ours, theirs, {"exact": 0, "rough": 0.1})
    with pytest.raises(timing.MismatchError, match="exact"):
        timing.check_same(ours, theirs | {"exact": 1.01}, {"exact": 0, "rough": 9})
    with pytest.raises(timing.MismatchError):
        timing.check_same(np.ones(100), np.r_[np.nan, np.ones(99)], 0.1, outliers=0.02)


def test_chart_shows_main_cases_only(clock, run, tmp_path):
    peers, path = {"pyg": clock.side(0.3)}, tmp_path / "chart.svg"
    wide = run(clock.case("step/wide", peers=peers))
    assert not draw_chart(wide, path)
    assert draw_chart(run(clock.case("step", peers=peers, targets={"pyg": 2})) + wide, path)
    assert "3.0× pyg" in path.read_text()
    assert "step/wide" not in path.read_text()


def test_chart_names_the_worst_shape_and_a_missed_target(clock, run, tmp_path):
    shapes = [
        clock.case(
            f"shapes/gradient-{n}", peers={"torch": clock.side(n / 10)}, targets={"torch": 3}
        )
        for n in (4, 2, 5)
    ]
    assert draw_chart(run(*shapes), tmp_path / "chart.svg")
    drawn = (tmp_path / "chart.svg").read_text()
    assert "gradient, worst of 3 shapes" in drawn and "2.00× torch, short of 3×" in drawn


def test_a_case_needs_no_floor(clock, run, capsys):
    (row,) = run(Case("work", "fake", clock.side(0.1), {"pyg": clock.side(0.2)}))
    print_table([row])
    assert row["floor"] is None and "floor" not in capsys.readouterr().out


def test_cases_are_chosen_by_pattern(clock):
    cases = [clock.case(name, peers={}) for name in ("step", "step/wide", "ingest")]
    assert select(cases, ["step"]) == cases[:1]
    assert select(cases, ["*/*", "ingest"]) == cases[1:]
    with pytest.raises(JtoolError, match="did you mean 'ingest'"):
        select(cases, ["injest"])


def test_peak_memory_forgets_earlier_peaks():
    large = memory.peak_bytes(lambda: b"x" * 60_000_000)
    if large is None:
        pytest.skip("this system cannot reset a process's high-water mark")
    assert memory.peak_bytes(lambda: None) < 20e6 < 50e6 < large


COUNT_RUNS = """
import os
cache = os.environ["JTOOL_CACHE_DIR"]
os.makedirs(cache, exist_ok=True)
open("found", "w").write(str(len(os.listdir(cache))))
open(f"{cache}/{os.getpid()}", "w")
"""


@pytest.mark.parametrize(("after", "found"), [(None, "0"), (["-c", COUNT_RUNS], "1")])
def test_every_process_starts_with_the_same_caches(after, found):
    side = process_side(["-c", COUNT_RUNS], lambda out: (out / "found").read_text(), after=after)
    for _ in range(2):
        side.prepare()
        side.run()
        assert side.result() == found


def test_a_process_runs_this_jtool_on_the_cores_given(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if not (before := processors()):
        pytest.skip("this system cannot confine a process")
    script = "import os, jtool\n"
    script += "print(jtool.__file__, len(os.sched_getaffinity(0)), file=open('f', 'w'))"
    side = process_side(["-c", script], lambda out: (out / "f").read_text(), cores=1)
    side.prepare()
    side.run()
    assert side.result() == f"{jtool.__file__} 1\n"
    assert processors() == before


def test_a_failed_process_tells_why():
    side = process_side(["-c", "exit('no data')"])
    side.prepare()
    with pytest.raises(RuntimeError, match="exit status 1: no data"):
        side.run()

import json

import numpy as np
import pytest

from jtool.benchmark import command, memory, timing
from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases import select
from jtool.benchmark.chart import draw_chart
from jtool.benchmark.process import process_side
from jtool.benchmark.runner import run_cases
from jtool.benchmark.sizes import Sizes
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
    targets = {"pyg": 2, "numpy": 2, "floor": 0.4}
    pyg, numpy = run(clock.case(peers=peers | {"numpy": clock.side(0.15)}, targets=targets))
    assert (pyg["peer"], pyg["variant"], pyg["met"]) == ("pyg", "pyg/compiled", True)
    assert (numpy["peer"], numpy["met"], numpy["floor"]["met"]) == ("numpy", False, True)
    assert [pyg["speedup"], numpy["speedup"]] == pytest.approx([3, 1.5])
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


def test_chart_shows_headline_cases_only(clock, run, tmp_path):
    peers, path = {"pyg": clock.side(0.3)}, tmp_path / "chart.svg"
    wide = run(clock.case("step/wide", peers=peers))
    assert not draw_chart(wide, path)
    assert draw_chart(run(clock.case("step", peers=peers, targets={"pyg": 2})) + wide, path)
    assert "3.0× pyg" in path.read_text()
    assert "step/wide" not in path.read_text()


def test_cases_are_chosen_by_pattern(clock):
    cases = [clock.case(name, peers={}) for name in ("step", "step/wide", "ingest")]
    assert select(cases, ["step"]) == cases[:1]
    assert select(cases, ["*/*", "ingest"]) == cases[1:]
    with pytest.raises(JtoolError, match="did you mean 'ingest'"):
        select(cases, ["injest"])


def test_missing_torch_is_one_message(monkeypatch, tmp_path):
    monkeypatch.setattr(command, "find_spec", lambda name: name != "torch")
    with pytest.raises(JtoolError, match="needs torch: install jtool with its torch extra"):
        command.run(Sizes(), (), tmp_path / "rows.json", tmp_path / "chart.png")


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


def test_a_failed_process_tells_why():
    side = process_side(["-c", "exit('no data')"])
    side.prepare()
    with pytest.raises(RuntimeError, match="exit status 1: no data"):
        side.run()

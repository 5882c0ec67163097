"""A study's runs as statistics and tables. A seed's score is its mean over the held-out tools."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import stdtrit

from jtool.studies.kept import Result
from jtool.studies.plan import Arm
from jtool.studies.selection import Choice

_KEYS = ("variant", "tool", "seed", "case")


@dataclass(frozen=True)
class Runs:
    """One arm's runs: for each held-out tool, a result per seed."""

    arm: Arm
    by_tool: dict[str, list[Result]]
    choices: dict[str, Choice] = field(default_factory=dict)  # by tool, if the arm chooses

    @property
    def all(self) -> list[Result]:
        return [run for runs in self.by_tool.values() for run in runs]

    @property
    def finished(self) -> list[Result]:
        return [run for run in self.all if run["status"] == "ok"]

    def values(self, metric: str) -> np.ndarray:
        """`[tool, seed]`, NaN for a failed run, so that no mean can leave it out unnoticed."""
        tools = self.by_tool.values()
        return np.array([[r.get("scores", {}).get(metric) for r in runs] for runs in tools], float)

    def over_seeds(self, metric: str) -> np.ndarray:
        """The mean over tools, for each seed that finished on every tool."""
        ok = [[run["status"] == "ok" for run in runs] for runs in self.by_tool.values()]
        whole = self.values(metric)[:, np.all(ok, axis=0)]
        whole = whole[np.isfinite(whole).all(1)]  # leaves out tools that have no such score
        return whole.mean(0) if len(whole) else np.zeros(0)


@dataclass(frozen=True)
class Difference:
    """A paired difference, with half the width of its 95% t-interval; NaN from a single pair."""

    mean: float
    over_seeds: float  # would other seeds agree, on these tools?
    over_tools: float  # would other tools agree?


def difference(runs: Runs, reference: Runs, metric: str) -> Difference | None:
    """`runs` less `reference` on the same tools and seeds; None if any of them has no score."""
    if list(runs.by_tool) != list(reference.by_tool):
        return None
    paired = runs.values(metric) - reference.values(metric)
    if not np.isfinite(paired).all():
        return None
    return Difference(
        float(paired.mean()), _half_width(paired.mean(0)), _half_width(paired.mean(1))
    )


def results_frame(results: Sequence[Result]) -> pl.DataFrame:
    """A row per run: `results.csv`."""
    rows = [
        {key: run[key] for key in (*_KEYS, "status", "chosen") if key in run}
        | {k: v for k, v in run.get("scores", {}).items() if not isinstance(v, dict | list)}
        | run.get("cost", {})
        | {"error": run.get("error")}
        for run in results
    ]
    frame = pl.DataFrame(rows, infer_schema_length=None, schema_overrides={"error": pl.String})
    return _with_case_if_any(frame.select(pl.exclude("error"), "error"))


def predictions_frame(results: Sequence[Result]) -> pl.DataFrame:
    """A row per cut of each finished run: `predictions.csv`."""
    frames = [
        pl.DataFrame({key: run[key] for key in _KEYS} | run["predictions"])
        for run in results
        if run["status"] == "ok"
    ]
    if not frames:
        return pl.DataFrame()
    return _with_case_if_any(pl.concat(frames, how="vertical_relaxed"))


def choices_frame(groups: Sequence[Runs]) -> pl.DataFrame:
    """A row per held-out tool and point, with its score on the training tools: `choices.csv`."""
    rows = [
        (runs.arm.name, tool, runs.arm.case, point, score, point == choice.best)
        for runs in groups
        for tool, choice in runs.choices.items()
        for point, score in choice.scores.items()
    ]
    names = dict.fromkeys(("variant", "tool", "case", "point"), str)
    schema = names | {"inner_score": float, "chosen": bool}
    return _with_case_if_any(pl.DataFrame(rows, schema, orient="row"))


def _with_case_if_any(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if (frame["case"] != "").any() else frame.drop("case")


def _half_width(values: np.ndarray) -> float:
    if len(values) < 2:
        return np.nan
    return float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))

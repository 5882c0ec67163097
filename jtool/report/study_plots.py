"""A study's plots. A line is the median over the runs that finished."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from jtool.report.page import Section, panels
from jtool.report.states import confusion
from jtool.report.study_tables import METRICS
from jtool.report.summary import SCORE_NAMES
from jtool.studies.statistics import Runs
from jtool.tasks.catalogue import task_of

_MOST_TOOLS = 4  # with a plot of their own
_MOST_LINES = 20  # more variants than these do not fit in a legend


def plots(groups: Sequence[Runs], prefix: str) -> Iterator[Section]:
    task = groups[0].arm.config.task
    yield Section(
        f"{prefix}Scores by seed",
        "A dot is one seed's mean over the held-out tools.",
        image=panels([partial(_dots, groups)], height=1 + 0.25 * len(groups)),
    )
    if len(groups) > _MOST_LINES:
        groups = [runs for runs in groups if runs.arm.chooses or not runs.arm.grid]
    titles = dict.fromkeys(t for runs in groups for run in runs.finished for t in run["curves"])
    if titles:
        yield Section(
            f"{prefix}Learning curves",
            "Held-out scores are only plotted: nothing is selected on them.",
            image=panels([partial(_curves, groups, title) for title in titles], columns=1),
        )
    if task == "state":
        draws = [
            partial(confusion, runs.arm.name, runs.arm.config.state.classes, np.sum(counts, axis=0))
            for runs in groups
            if (counts := [r["scores"]["confusion"] for r in runs.finished if r["scores"]])
        ]
        if draws:
            text = "Summed over tools and seeds."
            yield Section(f"{prefix}Confusion matrices", text, image=panels(draws, columns=3))
        return
    tools = list(groups[0].by_tool)[-_MOST_TOOLS:]
    draws = [partial(_along, groups, tool, error) for tool in tools for error in (False, True)]
    yield Section(f"{prefix}Predictions and their errors", image=panels(draws, columns=1))


def _dots(groups: Sequence[Runs], axes: Axes) -> None:
    metric = METRICS[groups[0].arm.config.task][0]
    for place, runs in enumerate(groups):
        seeds = runs.over_seeds(metric)
        axes.plot(seeds, [place] * len(seeds), "C0o", alpha=0.6)
    axes.set_yticks(range(len(groups)), [runs.arm.name for runs in groups])
    axes.set(xlabel=SCORE_NAMES[metric], ylim=(len(groups) - 0.5, -0.5))
    axes.grid(alpha=0.3)


def _curves(groups: Sequence[Runs], title: str, axes: Axes) -> None:
    for place, runs in enumerate(groups):
        if curves := [run["curves"][title] for run in runs.finished if title in run["curves"]]:
            _line(axes, place, runs, np.arange(1, len(curves[0]) + 1), np.median(curves, axis=0))
    _finish(axes, title=title, xlabel="epoch")


def _along(groups: Sequence[Runs], tool: str, error: bool, axes: Axes) -> None:
    true, predicted = task_of(groups[0].arm.config).columns[:2]
    cuts = truth = np.zeros(0)
    for place, runs in enumerate(groups):
        if found := [run["predictions"] for run in runs.finished if run["tool"] == tool]:
            cuts, truth = np.array(found[0]["cut"]), np.array(found[0][true], float)
            median = np.median([one[predicted] for one in found], axis=0)
            _line(axes, place, runs, cuts, np.abs(median - truth) if error else median)
    if not error:
        axes.plot(cuts, truth, "k", linewidth=2, label="true")
    _finish(axes, title=f"{tool}: {'absolute error' if error else 'prediction'}", xlabel="cut")


def _line(axes: Axes, place: int, runs: Runs, x: np.ndarray, y: np.ndarray) -> None:
    style = ("-", "--", ":")[place // 10 % 3]
    axes.plot(x, y, f"C{place % 10}{style}", linewidth=1, label=runs.arm.name)


def _finish(axes: Axes, **labels: str) -> None:
    axes.set(**labels)
    axes.legend(handles=axes.lines, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)

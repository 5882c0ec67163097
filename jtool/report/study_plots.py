"""A study's plots. A line is the median over the runs that finished."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from jtool.report.page import Section, drawn
from jtool.report.plots import Line, confusion, dots, lines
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
        image=drawn([_dots(groups)], height=1 + 0.25 * len(groups)),
    )
    if len(groups) > _MOST_LINES:
        groups = [runs for runs in groups if runs.arm.chooses or not runs.arm.grid]
    titles = dict.fromkeys(t for runs in groups for run in runs.finished for t in run["curves"])
    if titles:
        yield Section(
            f"{prefix}Learning curves",
            "Held-out scores are only plotted: nothing is selected on them.",
            image=drawn([_curves(groups, title) for title in titles], columns=1),
        )
    if task == "state":
        draws = [
            partial(confusion, runs.arm.name, runs.arm.config.state.classes, np.sum(counts, axis=0))
            for runs in groups
            if (counts := [r["scores"]["confusion"] for r in runs.finished if r["scores"]])
        ]
        if draws:
            text = "Summed over tools and seeds."
            yield Section(f"{prefix}Confusion matrices", text, image=drawn(draws, columns=3))
        return
    tools = list(groups[0].by_tool)[-_MOST_TOOLS:]
    draws = [_along(groups, tool, error) for tool in tools for error in (False, True)]
    yield Section(f"{prefix}Predictions and their errors", image=drawn(draws, columns=1))


def _dots(groups: Sequence[Runs]) -> partial[None]:
    metric = METRICS[groups[0].arm.config.task][0]
    by_variant = [(runs.arm.name, np.array(runs.over_seeds(metric))) for runs in groups]
    return partial(dots, SCORE_NAMES[metric], by_variant)


def _curves(groups: Sequence[Runs], title: str) -> partial[None]:
    found = [
        Line(place, runs.arm.name, np.arange(1, len(curves[0]) + 1), np.median(curves, axis=0))
        for place, runs in enumerate(groups)
        if (curves := [run["curves"][title] for run in runs.finished if title in run["curves"]])
    ]
    return partial(lines, title, "epoch", found)


def _along(groups: Sequence[Runs], tool: str, error: bool) -> partial[None]:
    true, predicted = task_of(groups[0].arm.config).columns[:2]
    cuts = truth = np.zeros(0)
    own = []
    for place, runs in enumerate(groups):
        if found := [run["predictions"] for run in runs.finished if run["tool"] == tool]:
            cuts, truth = np.array(found[0]["cut"]), np.array(found[0][true], float)
            median = np.median([one[predicted] for one in found], axis=0)
            own.append(
                Line(place, runs.arm.name, cuts, np.abs(median - truth) if error else median)
            )
    if error:
        return partial(lines, f"{tool}: absolute error", "cut", own)
    return partial(lines, f"{tool}: prediction", "cut", [*own, Line(None, "true", cuts, truth)])

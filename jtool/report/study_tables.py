"""A study's figures as tables of text."""

from collections.abc import Sequence

import numpy as np

from jtool.report.summary import SCORE_NAMES, Table, shown
from jtool.studies.statistics import Runs, difference

METRICS = {  # the first is the one that variants are paired on
    "rul": ("rmse", "mae", "mape", "coverage", "interval_width"),
    "wear": ("rmse", "mae", "mape", "coverage", "interval_width"),
    "state": ("macro_f1", "accuracy", "macro_precision", "macro_recall", "g_mean"),
}


def scores(groups: Sequence[Runs]) -> Table:
    """The median over seeds, and for the main score their range."""
    task = groups[0].arm.config.task
    main, *others = METRICS[task]

    def row(runs: Runs) -> list[str]:
        cells = [
            shown(task, metric, np.median(values)) if len(values := runs.over_seeds(metric)) else ""
            for metric in (main, *others)
        ]
        seeds, failed = runs.over_seeds(main), len(runs.all) - len(runs.finished)
        spread = "–".join(shown(task, main, end(seeds)) for end in (min, max)) if len(seeds) else ""
        note = f"{failed} of {len(runs.all)}; {len(seeds)} whole seeds" if failed else "0"
        return [runs.arm.name, cells[0], spread, *cells[1:], note]

    names = [SCORE_NAMES[metric] for metric in others]
    return [["variant", SCORE_NAMES[main], "over seeds", *names, "failed"], *map(row, groups)]


def by_tool(groups: Sequence[Runs]) -> Table:
    task, tools = groups[0].arm.config.task, list(groups[0].by_tool)
    main = METRICS[task][0]

    def row(runs: Runs) -> list[str]:
        medians = dict(zip(runs.by_tool, np.median(runs.values(main), axis=1), strict=True))
        failed = {run["tool"] for run in runs.all if run["status"] != "ok"}
        cells = ["failed" if t in failed else shown(task, main, medians.get(t)) for t in tools]
        return [runs.arm.name, *cells]

    return [["variant", *tools], *map(row, groups)]


def differences(groups: Sequence[Runs]) -> Table:
    task, by_name = groups[0].arm.config.task, {runs.arm.name: runs for runs in groups}
    main = METRICS[task][0]

    def row(runs: Runs) -> list[str]:
        found = difference(runs, by_name[runs.arm.against], main)
        if found is None:
            return [runs.arm.name, runs.arm.against, "some runs have no score", "", ""]
        widths = [shown(task, main, width) for width in (found.over_seeds, found.over_tools)]
        mean = "+" * (found.mean >= 0) + shown(task, main, found.mean)
        return [runs.arm.name, runs.arm.against, mean, *(w and f"± {w}" for w in widths)]

    header = ["variant", "against", SCORE_NAMES[main], "95%, over seeds", "95%, over tools"]
    return [header, *(row(runs) for runs in groups if runs.arm.name != runs.arm.against)]


def costs(groups: Sequence[Runs]) -> Table:
    def row(runs: Runs) -> list[str]:
        found = [run["cost"] for run in runs.finished]
        size, flops, seconds = (
            np.median([cost[key] for cost in found])
            for key in ("parameters", "flops", "epoch_seconds")
        )
        return [runs.arm.name, f"{size:,.0f}", f"{flops / 1e6:.3g}", f"{seconds:.3g}"]

    with_network = [runs for runs in groups if any(run["cost"] for run in runs.finished)]
    header = ["variant", "parameters", "MFLOP per prediction", "seconds per epoch"]
    return [header, *map(row, with_network)]


def paper_figures(groups: Sequence[Runs], data: str) -> Table:
    """What the paper gives for the data set that it calls `data`."""
    rows = [[runs.arm.name, runs.arm.paper[data]] for runs in groups if runs.arm.paper.get(data)]
    return [["variant", f"in the paper, on {data}"], *rows]


def failures(groups: Sequence[Runs]) -> Table:
    failed = [run for runs in groups for run in runs.all if run["status"] != "ok"]
    rows = [[run["variant"], run["tool"], str(run["seed"]), run["error"]] for run in failed]
    return [["variant", "tool", "seed", "cause"], *rows]

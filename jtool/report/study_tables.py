"""A study's figures as tables of text."""

from collections.abc import Sequence

import numpy as np

from jtool.report.summary import SCORE_NAMES, Table, shown
from jtool.studies.selection import best_point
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
        ends = (seeds.min(), seeds.max()) if len(seeds) else ()
        spread = "–".join(shown(task, main, end) for end in ends)
        note = f"{failed} of {len(runs.all)}; {len(seeds)} whole seeds" if failed else "0"
        return [runs.arm.name, cells[0], spread, *cells[1:], note]

    names = [SCORE_NAMES[metric] for metric in others]
    table = [["variant", SCORE_NAMES[main], "over seeds", *names, "failed"], *map(row, groups)]
    one_seed = len(groups[0].all) == len(groups[0].by_tool)
    return [[*cells[:2], *cells[3:]] for cells in table] if one_seed else table


def by_tool(groups: Sequence[Runs]) -> Table:
    """The main score's median over seeds. One model and the baseline get a row per tool."""
    task, tools = groups[0].arm.config.task, list(groups[0].by_tool)
    main = METRICS[task][0]

    def row(runs: Runs) -> list[str]:
        medians = dict(zip(runs.by_tool, np.median(runs.values(main), axis=1), strict=True))
        failed = {run["tool"] for run in runs.all if run["status"] != "ok"}
        cells = ["failed" if t in failed else shown(task, main, medians.get(t)) for t in tools]
        return [runs.arm.name, *cells]

    if len(groups) > 2:
        return [["variant", *tools], *map(row, groups)]
    return list(zip([f"{SCORE_NAMES[main]} on", *tools], *map(row, groups), strict=True))


def choices(groups: Sequence[Runs]) -> Table:
    """For each held-out tool, the point that its training tools chose."""
    task, rows = groups[0].arm.config.task, []
    main = METRICS[task][0]
    for runs in groups:
        medians = np.median(runs.values(main), axis=1)
        for (tool, (inner, best)), outer in zip(runs.choices.items(), medians, strict=False):
            failed = sum(score is None for score in inner.values())
            name = (best or "none") + f"; {failed} of {len(inner)} points failed" * bool(failed)
            both = inner.get(best or ""), outer
            rows.append([tool, name, *(shown(task, main, score) for score in both)])
    return [["held out", "chosen", f"{SCORE_NAMES[main]} on training tools", "on this tool"], *rows]


def best_points(groups: Sequence[Runs]) -> Table:
    """Each grid's best point on the held-out tools, beside the score of choosing without them."""
    task, rows = groups[0].arm.config.task, []
    main = METRICS[task][0]
    for grid in filter(None, dict.fromkeys(runs.arm.grid for runs in groups)):
        points, chosen = {}, None
        for runs in groups:
            if runs.arm.grid == grid and len(seeds := runs.over_seeds(main)):
                if runs.arm.chooses:
                    chosen = np.median(seeds)
                else:
                    points[runs.arm.name] = np.median(seeds)
        if points:
            best = best_point(points, main)
            rows.append([best, shown(task, main, points[best]), shown(task, main, chosen)])
    return [["best point", f"its {SCORE_NAMES[main]} (optimistic)", "chosen fairly"], *rows]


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

"""A scoreboard as text for the terminal, Markdown and one HTML page."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from jtool.paths import atomic
from jtool.report import markup
from jtool.report import scoreboard_tables as tables
from jtool.report.page import Section, write_page
from jtool.report.plots import panels
from jtool.report.summary import SCORE_NAMES, UNITS, aligned
from jtool.studies.scoreboard import MODEL
from jtool.studies.standings import Standing

_WIDTH = 100
_OVERVIEW = (
    "Each score is a mean over held-out tools, and ± is their standard deviation. "
    "The ratio is jtool's RMSE over that of the best plain rule."
)
_CHANGES = "Changing each tool on jtool's advice, and all at one fixed interval."
_DOTS = "A dot is one held-out tool. Wear is in mm here."


def write_scoreboard(folder: Path, scores: Mapping[str, Any]) -> str:
    """Write `scores.md` and `report.html`; return the scores as plain text."""
    standings, notes = scores["tasks"], list(_notes(scores))
    totals = [
        Section(heading, text, [table])
        for heading, text, table in (
            ("All data sets", _OVERVIEW, tables.overview(standings)),
            ("Tool changes", _CHANGES, tables.changes(standings)),
        )
        if len(table) > 1
    ]
    markdown = [part for one in totals for part in (markup.markdown(one.tables[0]), one.text)]
    with atomic(folder / "scores.md") as file:
        parts = [*markdown, *map(markup.markdown_text, notes)]
        file.write_text("\n\n".join(parts) + "\n", encoding="utf-8")

    text, details = [], []
    for standing in standings:
        section, by_tool = _section(standing), tables.by_tool(standing)
        details.append(replace(section, tables=[*section.tables, *by_tool]))
        each = ", ".join(f"{tool}={own}" for tool, own, *_ in by_tool[0][1:])
        text += [_printed(section), _wrapped(f"jtool's {by_tool[0][0][0]} {each}")]
    if standings:
        dots = panels([partial(_dots, standing) for standing in standings], height=2)
        details.insert(0, Section("Spread over tools", _DOTS, image=dots))
    with atomic(folder / "report.html") as file:
        write_page(file, "Scoreboard", notes, [*totals, *details])
    return "\n\n".join(filter(None, [*text, *map(_printed, totals), "\n".join(notes)]))


def _notes(scores: Mapping[str, Any]) -> Iterator[str]:
    """The verdict, and all that a reader must know to judge it."""
    standings = scores["tasks"]
    if scores["ratio"] is not None:
        ratios = [one["ratio"] for one in standings if one.get("ratio") is not None]
        yield (
            f"The geometric mean of the {len(ratios)} ratio(s) is {scores['ratio']:.2f}, "
            f"and the largest is {max(ratios):.2f}."
        )
    if count := scores["measurements"]:
        yield f"Each held-out tool was given up to {count} of its own wear measurements."
    if count := scores["labelled"]:
        yield (
            f"Only {count} training tool(s) kept their labels, in {scores['draws']} draw(s). "
            '"Unlabeled: error" is the change in error from having the others as unlabeled tools.'
        )
    for one in standings:
        if _groups(one) < len(one["models"][MODEL]["tools"]):
            yield f"{one['data']}, {one['preset']}: tools were held out in {_groups(one)} groups."
    if simulated := dict.fromkeys(one["data"] for one in standings if one["simulated"]):
        yield f"Simulated data ({', '.join(simulated)}) says nothing about accuracy on real tools."
    for one in scores["skipped"]:
        yield f"Skipped {one['preset']}: {one['reason']}."
    if scores["failed"]:
        yield "A task with a failed run has no scores, and the ratios then have no mean."
    for one in scores["failed"]:
        yield f"Failed: {one['run']}: {one['error']}"


def _groups(standing: Standing) -> int:
    return sum(fold["draw"] == 1 for fold in standing["folds"])


def _section(standing: Standing) -> Section:
    tools, groups = len(standing["models"][MODEL]["tools"]), _groups(standing)
    how = "in turn" if groups == tools else f"in {groups} groups"
    heading = f"{tables.data_name(standing)}, {standing['preset']}"
    text = f"{UNITS[standing['task']]}; {tools} tools, held out {how}."
    return Section(heading, text, tables.scores(standing))


def _printed(section: Section) -> str:
    lead = _wrapped(f"{section.heading}. {section.text}")
    return lead + "\n" + "\n\n".join(map(aligned, section.tables))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _dots(standing: Standing, axes: Axes) -> None:
    models, main = standing["models"], tables.main_score(standing)
    for place, own in enumerate(models.values()):
        values = [tool[main] for tool in own["tools"].values()]
        axes.plot(values, [place] * len(values), "C7o" if place else "C0o", alpha=0.6)
    axes.set_yticks(range(len(models)), [tables.row_name(standing, name) for name in models])
    title = f"{tables.data_name(standing)}, {standing['preset']}"
    axes.set(title=title, xlabel=SCORE_NAMES[main], ylim=(len(models) - 0.5, -0.5))
    axes.grid(alpha=0.3)

"""A study's results as Markdown, LaTeX and one HTML page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jtool.data.dataset import Dataset
from jtool.data.layouts import HMOTP, PHM2010
from jtool.paths import atomic
from jtool.report import markup, study_tables
from jtool.report.page import Section, write_page
from jtool.report.study_plots import plots
from jtool.report.summary import UNITS, aligned
from jtool.studies.statistics import Runs


def write_results(
    folder: Path, title: str, size: str, dataset: Dataset, groups: Sequence[Runs]
) -> str:
    """Write `results.md`, `results.tex` and `report.html`; return the scores as plain text."""
    lead = [f"{dataset.name}; {size}. {UNITS[groups[0].arm.config.task]}."]
    if dataset.simulated:
        lead.append("This data is simulated: the scores say nothing about accuracy on real tools.")
    sections: list[Section] = []
    figures: list[Section] = []
    text = [title, *lead]
    for case in dict.fromkeys(runs.arm.case for runs in groups):
        own, prefix = [runs for runs in groups if runs.arm.case == case], case and f"{case}: "
        sections += [s for s in _tables(own, prefix, dataset) if len(s.tables[0]) > 1]
        figures += plots(own, prefix)
        text.append(
            f"\n{prefix.strip()}\n{aligned(study_tables.scores(own))}".replace("\n\n", "\n")
        )

    markdown = [f"# {markup.markdown_text(title)}", *map(markup.markdown_text, lead)]
    latex = []
    for section in sections:
        markdown += [
            f"## {markup.markdown_text(section.heading)}",
            markup.markdown_text(section.text),
        ]
        markdown.append(markup.markdown(section.tables[0]))
        caption = " ".join([f"{title}. {section.heading}.", section.text, *lead])
        latex.append(markup.latex(section.tables[0], caption))
    for name, parts in (("results.md", markdown), ("results.tex", latex)):
        with atomic(folder / name) as partial:
            partial.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    with atomic(folder / "report.html") as partial:
        write_page(partial, title, lead, [*sections, *figures])
    return "\n".join(text)


def _tables(groups: Sequence[Runs], prefix: str, dataset: Dataset) -> Iterator[Section]:
    sensors = dataset.table.sensors if dataset.table else dataset.facts.sensors
    data = "HMoTP" if sensors == HMOTP.sensors else "PHM2010"
    differs = "the paper's input was the raw signals of that data set, and this study's was not"
    if dataset.cuts and sensors in (HMOTP.sensors, PHM2010.sensors) and not dataset.simulated:
        differs = "the same raw signals, though the paper held out one tool only"
    for heading, text, table in (
        ("Scores", "Mean over tools, median over seeds.", study_tables.scores(groups)),
        ("Failed runs", "A seed with one is in no median.", study_tables.failures(groups)),
        ("By held-out tool", "The main score, median over seeds.", study_tables.by_tool(groups)),
        ("Paired differences", "On the same tools and seeds.", study_tables.differences(groups)),
        ("The paper's figures", f"Input: {differs}.", study_tables.paper_figures(groups, data)),
        (
            "Cost",
            "FLOPs are those of matrix products and convolutions.",
            study_tables.costs(groups),
        ),
    ):
        yield Section(prefix + heading, text, [table])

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

_CHOSEN = "Each point was chosen on the training tools alone, and then trained on all of them."
_FAILED = "A seed with a failed run is left out of the medians."
_COST = "FLOPs are those of matrix products and convolutions."
_OPTIMISTIC = (
    "It is picked on the same tools that score it, so its score is optimistic. "
    "Report the score of the chosen points, which a study with `choose = true` gives."
)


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
        for section, printed in _tables(own, prefix, dataset):
            if len(section.tables[0]) > 1:
                sections.append(section)
                if printed:
                    text += ["", f"{section.heading}. {section.text}", aligned(section.tables[0])]
        figures += plots(own, prefix)

    markdown = [f"# {markup.markdown_text(title)}", *map(markup.markdown_text, lead)]
    latex = []
    for section in sections:
        heading, words = map(markup.markdown_text, (section.heading, section.text))
        markdown += [f"## {heading}", words, markup.markdown(section.tables[0])]
        caption = " ".join([f"{title}. {section.heading}.", section.text, *lead])
        latex.append(markup.latex(section.tables[0], caption))
    for name, parts in (("results.md", markdown), ("results.tex", latex)):
        with atomic(folder / name) as partial:
            partial.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    with atomic(folder / "report.html") as partial:
        write_page(partial, title, lead, [*sections, *figures])
    return "\n".join(text)


def _tables(
    groups: Sequence[Runs], prefix: str, dataset: Dataset
) -> Iterator[tuple[Section, bool]]:
    """Each table of one case, and whether the terminal shows it too."""
    sensors = dataset.table.sensors if dataset.table else dataset.facts.sensors
    data = "HMoTP" if sensors == HMOTP.sensors else "PHM2010"
    differs = "the paper's input was the raw signals of that data set, and this study's was not"
    if dataset.cuts and sensors in (HMOTP.sensors, PHM2010.sensors) and not dataset.simulated:
        differs = "the same raw signals, though the paper held out one tool only"
    printed = {"Scores", "Chosen settings", "The best single point"}
    printed |= {"By held-out tool"} if len(groups) == 2 else set()
    for heading, text, table in (
        ("Scores", "Mean over tools, median over seeds.", study_tables.scores(groups)),
        ("Chosen settings", _CHOSEN, study_tables.choices(groups)),
        ("The best single point", _OPTIMISTIC, study_tables.best_points(groups)),
        ("Failed runs", _FAILED, study_tables.failures(groups)),
        ("By held-out tool", "The main score, median over seeds.", study_tables.by_tool(groups)),
        ("Paired differences", "On the same tools and seeds.", study_tables.differences(groups)),
        ("The paper's figures", f"Input: {differs}.", study_tables.paper_figures(groups, data)),
        ("Cost", _COST, study_tables.costs(groups)),
    ):
        yield Section(prefix + heading, text, [table]), heading in printed

"""Tables as Markdown and LaTeX, in which every name stays text."""

import re

from jtool.console import one_line
from jtool.report.summary import Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would read them as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "–": "--",
}


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


def latex_text(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))


def markdown(table: Table) -> str:
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in table)
    return "\n".join([header, "|---|" + "--:|" * (len(table[0]) - 1), *rows])


def latex(table: Table, caption: str) -> str:
    """A `table` environment that needs no package."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in table)
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )

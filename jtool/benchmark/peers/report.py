"""An HTML page of tables and matplotlib plots, drawn as jtool draws its own."""

import html
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def table(rows: Mapping[str, Mapping[str, float]]) -> str:
    header = ["", *next(iter(rows.values()))]
    cells = [[name, *(f"{value:.3g}" for value in row.values())] for name, row in rows.items()]
    lines = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in [header, *cells])
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def plot(*draws: Callable[[Axes], object]) -> str:
    """One figure, with a panel for each drawing function."""
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "font.size": 9, "text.parse_math": False}):
        figure = Figure((7, 3.2 * len(draws)), layout="constrained")
        for number, draw in enumerate(draws, 1):
            draw(figure.add_subplot(len(draws), 1, number))
        figure.savefig(svg, format="svg")
    return svg.getvalue()


def write(path: Path, sections: Sequence[tuple[str, str]]) -> None:
    body = "".join(f"<h2>{heading}</h2>{content}" for heading, content in sections)
    path.write_text(f"<!doctype html><meta charset=utf-8><p>Simulated data.</p>{body}", "utf-8")

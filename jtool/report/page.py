"""A self-contained HTML page of sections with text, tables and plots. All text is escaped."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_STYLE = {
    "text.parse_math": False,  # a name with dollar signs is text
    "svg.fonttype": "none",
    "svg.hashsalt": "jtool",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

MOST_TOOLS = 24  # that get a plot of their own


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    tables: Sequence[Sequence[Sequence[str]]] = ()  # each starts with its header row
    image: str | None = None  # from `panels`


def panels(
    draws: Sequence[Callable[[Axes], object]], *, columns: int = 2, height: float = 3.2
) -> str:
    """A grid with a panel for each drawing function, as a data URL."""
    columns = min(columns, len(draws))
    rows, svg = -(-len(draws) // columns), io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        figure = Figure((9 if len(draws) > 1 else 7, height * rows), layout="constrained")
        for number, draw in enumerate(draws, 1):
            draw(figure.add_subplot(rows, columns, number))
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def heat_map(
    axes: Axes, values: np.ndarray, names: Sequence[str], *, top: float, form: str | None
) -> None:
    """A square matrix from 0 to `top`, with each value written in the format `form`, if any."""
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=top)
    ticks = np.arange(len(names)) + 0.5
    axes.set_xticks(ticks, names, rotation=90 if len(names) > 3 else 0)
    axes.set_yticks(ticks, names)
    axes.set(aspect="equal", ylim=(len(names), 0))
    for (row, column), value in np.ndenumerate(values) if form else ():
        colour = "white" if value > top / 2 else "black"
        axes.text(column + 0.5, row + 0.5, format(value, form or ""), c=colour, ha="center")


def write_page(path: Path, title: str, lead: Sequence[str], sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jtool.report", "."), autoescape=True
    )
    page = templates.get_template("page.html").render(title=title, lead=lead, sections=sections)
    path.write_text(page, encoding="utf-8")

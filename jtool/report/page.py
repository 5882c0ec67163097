"""A self-contained HTML page of sections with text, tables and plots. All text is escaped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from jtool import second_process
from jtool.report import plots

MOST_TOOLS = 24  # that get a plot of their own


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    tables: Sequence[Sequence[Sequence[str]]] = ()  # each starts with its header row
    image: str | None = None  # from `plots.panels`


def drawn(draws: Sequence[Callable[[Any], object]], columns: int = 2, height: float = 3.2) -> str:
    """`plots.panels` of partial functions from `plots`, in the second process if there is one."""
    return second_process.call(plots.panels, draws, columns, height)


def as_columns(frame: pl.DataFrame) -> dict[str, np.ndarray]:
    return {column.name: column.to_numpy() for column in frame}


def write_page(path: Path, title: str, lead: Sequence[str], sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jtool.report", "."), autoescape=True
    )
    page = templates.get_template("page.html").render(title=title, lead=lead, sections=sections)
    path.write_text(page, encoding="utf-8")

"""The plots of runs and studies, from plain data. matplotlib is imported where one is drawn."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Columns = Mapping[str, np.ndarray]

_STYLE = {
    "text.parse_math": False,  # a name with dollar signs is text
    "svg.fonttype": "none",
    "svg.hashsalt": "jtool",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_STATE_COLOURS = {"slight": "C2", "medium": "C0", "severe": "C3"}


class Line(NamedTuple):
    place: int | None  # among a study's variants, which gives its colour; None for the truth
    name: str
    x: np.ndarray
    y: np.ndarray


def panels(draws: Sequence[Callable[[Axes], object]], columns: int = 2, height: float = 3.2) -> str:
    """A grid with a panel for each drawing function, as a data URL."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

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


def curve(title: str, values: np.ndarray, axes: Axes) -> None:
    axes.plot(np.arange(1, len(values) + 1), values, marker="." if len(values) < 30 else None)
    axes.set(title=title, xlabel="epoch", ylim=(0, None))


def against_truth(tool: str, unit: str, rows: Columns, baselines: Columns, axes: Axes) -> None:
    """`rows` has the columns cut, true, predicted, low, high and flag, in this order."""
    cuts, true, predicted, low, high, flags = rows.values()
    axes.fill_between(cuts, low, high, alpha=0.15, linewidth=0)
    for colour, (name, values) in enumerate(baselines.items(), 1):
        axes.plot(cuts, values, f"C{colour}--", linewidth=0.9, label=name)
    axes.plot(cuts, true, "k", label="true")
    axes.plot(cuts, predicted, "C0", linewidth=2, label="predicted")
    for flag in sorted(set(flags) - {None}):
        marker, flagged = "rx" if flag == "corrupt" else "k|", cuts[flags == flag]
        axes.plot(flagged, [0] * len(flagged), marker, alpha=0.5, label=f"{flag} cut")
    axes.set(title=tool, xlabel="cut", ylabel=unit)
    axes.legend()


def influence(unit: str, by_sensor: Mapping[str, float], axes: Axes) -> None:
    sensors = sorted(by_sensor, key=by_sensor.__getitem__)
    axes.barh(sensors, [by_sensor[sensor] for sensor in sensors])
    axes.set(xlabel=f"RMS change, {unit}")


def indicators(
    by_tool: Mapping[str, tuple[np.ndarray, np.ndarray]], trained: Sequence[str], axes: Axes
) -> None:
    lines = [
        axes.plot(*series, linewidth=1.5 if tool in trained else 0.7)[0]
        for tool, series in by_tool.items()
    ]
    axes.set(xlabel="cut", ylabel="norm of the embedding")
    axes.legend(lines, list(by_tool), loc="upper left", bbox_to_anchor=(1, 1))


def confusion(title: str, classes: Sequence[str], counts: np.ndarray, axes: Axes) -> None:
    heat_map(axes, counts, classes, top=counts.max(), form="d")
    axes.set(title=title, xlabel="predicted", ylabel="true")


def probabilities(classes: Sequence[str], rows: Columns, axes: Axes) -> None:
    for name in classes:
        axes.plot(rows["cut"], rows[f"p_{name}"], _STATE_COLOURS[name], label=name)
        true = rows["cut"][rows["state_true"] == name]
        axes.plot(true, [1.08] * len(true), f"{_STATE_COLOURS[name]}s", markersize=4)
    axes.set(title=rows["tool"][0], xlabel="cut", ylabel="probability", ylim=(-0.02, 1.12))
    axes.legend(loc="center right")


def graph(sensors: Sequence[str], state: str, weights: list[list[float]], axes: Axes) -> None:
    heat_map(axes, np.array(weights), sensors, top=1, form=None)
    axes.set(title=state)


def dots(score: str, by_variant: Sequence[tuple[str, np.ndarray]], axes: Axes) -> None:
    for place, (_, seeds) in enumerate(by_variant):
        axes.plot(seeds, [place] * len(seeds), "C0o", alpha=0.6)
    axes.set_yticks(range(len(by_variant)), [name for name, _ in by_variant])
    axes.set(xlabel=score, ylim=(len(by_variant) - 0.5, -0.5))
    axes.grid(alpha=0.3)


def lines(title: str, xlabel: str, own: Sequence[Line], axes: Axes) -> None:
    for place, name, x, y in own:
        style = "k" if place is None else f"C{place % 10}{('-', '--', ':')[place // 10 % 3]}"
        axes.plot(x, y, style, linewidth=2 if place is None else 1, label=name)
    axes.set(title=title, xlabel=xlabel)
    axes.legend(handles=axes.lines, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)

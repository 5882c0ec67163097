"""An inspection as text for the terminal, and as a plot of signals and wear."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jtool.data.dataset import Cut, Dataset, FeatureTable
from jtool.data.findings import summarise
from jtool.data.inspection import Inspection, ToolSummary
from jtool.data.labels import wear_at
from jtool.errors import JtoolError
from jtool.features import cutting_section
from jtool.paths import atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_WIDTH = 100  # characters
_FORMATS = (".png", ".svg", ".pdf")
_PLOTTED_SENSORS = 8
_PLOTTED_POINTS = 1000
_LEGEND_TOOLS = 20
_WORTH_A_LOOK = (
    "re-entry",
    "missing values",
    "clipped flat",
    "clipped",
    "dead",
    "truncated",
    "corrupt",
)


def describe(inspection: Inspection) -> str:
    """Plain text: the data set, a row per tool, and the findings with like ones summed up."""
    rate, limit = inspection.sample_rate_hz, inspection.wear_limit_mm
    form = f"a table of {len(inspection.features)} features" if inspection.features else "raw"
    lines = [
        f"{inspection.name}: {len(inspection.tools)} tool(s), {inspection.cuts} cut(s), {form}"
        + ", simulated" * inspection.simulated,
        _entry("Sensors", ", ".join(inspection.sensors) or "none could be read"),
    ]
    if rate or not inspection.features:
        lines.append(
            _entry("Sample rate", f"{rate:g} Hz" if rate else "unknown: give --sample-rate HZ")
        )
    lines.append(
        _entry("Wear limit", f"{limit:g} mm" if limit else "unknown: give --wear-limit MM")
    )
    rows = [("Tool", "Cuts", "Samples", "Wear measured", "Labelled", "Life")]
    rows += [_tool_row(tool, limit) for tool in inspection.tools]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines.append("")
    for name, *cells in zip(*columns, strict=True):
        padded = [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
        lines.append("  ".join(padded).rstrip())
    findings = [_entry(kind.capitalize(), line) for kind, line in summarise(inspection.findings)]
    return "\n".join([_printable(lines[0]), *lines[1:], "", *(findings or ["No faults found."])])


def plot(inspection: Inspection, dataset: Dataset, path: Path) -> None:
    """Write `.png`, `.svg` or `.pdf`: some cuts' signals, or a table's trends, above the wear."""
    import matplotlib
    from matplotlib.figure import Figure

    if path.suffix.lower() not in _FORMATS:
        raise JtoolError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")
    sensors = inspection.sensors[:_PLOTTED_SENSORS]
    heights = [1 + 1.1 * len(sensors), 3.2]
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = Figure(figsize=(12, sum(heights)), layout="constrained")
        title = inspection.name + " (simulated)" * inspection.simulated
        if len(sensors) < len(inspection.sensors):
            title += f": the first {len(sensors)} of {len(inspection.sensors)} sensors"
        figure.suptitle(_printable(title), fontweight="bold")
        grid = figure.add_gridspec(2, height_ratios=heights)
        top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        if dataset.table is not None:
            _draw_trends(top, dataset, dataset.table, sensors)
        elif sensors:
            _draw_cuts(top, _examples(inspection, dataset), sensors, inspection.sample_rate_hz)
        _draw_wear(bottom.subplots(), dataset)
        try:
            with atomic(path) as partial:
                figure.savefig(partial, dpi=110, bbox_inches="tight")
        except OSError as error:
            raise JtoolError(f"{path}: cannot be written ({error.strerror or error})") from None


def _printable(text: str) -> str:
    """Control characters in a name must not reach the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _entry(label: str, text: str) -> str:
    indent = 20
    return textwrap.fill(
        _printable(text),
        _WIDTH,
        initial_indent=label.ljust(indent),
        subsequent_indent=" " * (indent + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _tool_row(tool: ToolSummary, limit: float | None) -> tuple[str, str, str, str, str, str]:
    life = (
        "" if limit is None or not tool.measured else "unknown" if tool.life is None else tool.life
    )
    samples = "" if tool.samples is None else f"{tool.samples:,}"
    counts = str(tool.measured), str(tool.labelled)
    return _printable(tool.name), str(tool.cuts), samples, *counts, str(life)


def _examples(inspection: Inspection, dataset: Dataset) -> list[tuple[str, Cut]]:
    """A tool's first and last cut, and one with a fault that can be seen; each with a title."""
    kinds: dict[tuple[str | None, int | None], set[str]] = {}
    for finding in inspection.findings:
        kinds.setdefault((finding.tool, finding.cut), set()).add(finding.kind)
    faults = {cut: kinds.get((cut.tool, cut.number), set()) for cut in dataset.cuts}
    readable = [cut for cut in dataset.cuts if "unreadable" not in faults[cut]]
    own = [cut for cut in readable if cut.tool == readable[0].tool]
    chosen = list(dict.fromkeys([own[0], own[-1]]))
    odd = (c for kind in _WORTH_A_LOOK for c in readable if kind in faults[c] and c not in chosen)
    chosen += filter(None, [next(odd, None)])
    notes = {
        cut: ", ".join(kind for kind in _WORTH_A_LOOK if kind in faults[cut]) for cut in chosen
    }
    return [(f"{c.tool} cut {c.number}" + (notes[c] and f": {notes[c]}"), c) for c in chosen]


def _draw_cuts(
    panel: "SubFigure", cuts: list[tuple[str, Cut]], sensors: tuple[str, ...], rate: float | None
) -> None:
    grid = panel.subplots(len(sensors), len(cuts), sharex="col", squeeze=False)
    scale = 1 / (rate or 1)
    for column, (title, cut) in zip(grid.T, cuts, strict=True):
        signals = cut.read()
        start, stop = cutting_section(signals.values)
        samples = signals.values.shape[1]
        edges = np.arange(0, samples, max(1, samples // _PLOTTED_POINTS))
        for axes, signal in zip(column, signals.ordered(sensors), strict=True):
            envelope = np.column_stack([end.reduceat(signal, edges) for end in (np.fmin, np.fmax)])
            axes.plot(edges.repeat(2) * scale, envelope.ravel().astype(float), linewidth=0.5)
            axes.axvspan(start * scale, stop * scale, color="tab:green", alpha=0.15, linewidth=0)
        column[0].set_title(_printable(title))
        column[-1].set_xlabel(f"{'time (s)' if rate else 'sample'}; green: the cutting section")
    for axes, sensor in zip(grid[:, 0], sensors, strict=True):
        _name_row(axes, sensor)


def _draw_trends(
    panel: "SubFigure", dataset: Dataset, table: FeatureTable, sensors: tuple[str, ...]
) -> None:
    column = panel.subplots(len(sensors), sharex=True, squeeze=False)[:, 0]
    for i, (axes, sensor) in enumerate(zip(column, sensors, strict=True)):
        given = np.isfinite(table.values[:, i]).any(axis=0)
        feature = np.argmax(given * (1 + np.equal(table.features, "rms")))
        for number, tool in enumerate(dataset.tools):
            own = table.tools == tool
            axes.plot(table.cuts[own], table.values[own, i, feature], lw=0.8, **_style(number))
        _name_row(axes, f"{sensor}.{table.features[feature]}")
    column[-1].set_xlabel("cut")
    _legend(column[0], list(dataset.tools), rows=4)


def _draw_wear(axes: "Axes", dataset: Dataset) -> None:
    axes.set(xlabel="cut", ylabel="mean flank wear (mm)")
    if not dataset.wear:
        axes.text(0.5, 0.5, "no wear labels", ha="center", transform=axes.transAxes)
        return
    for tool, wear in dataset.wear.items():
        style = _style(dataset.tools.index(tool))
        axes.plot(wear.cuts, wear_at(wear, wear.cuts), marker=".", ms=3, lw=1, **style)
    names = list(dataset.wear)
    if limit := dataset.facts.wear_limit_mm:
        axes.axhline(limit, color="black", linestyle=":")
        names.append("wear limit")
    _legend(axes, names, rows=11)


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": ("-", "--", "-.")[number // 10 % 3]}


def _name_row(axes: "Axes", name: str) -> None:
    axes.set_ylabel(_printable(name)[:40], rotation=0, ha="right", va="center")


def _legend(axes: "Axes", names: list[str], rows: int) -> None:
    """Name the lines beside the plot, where they are few enough to tell apart."""
    if len(names) <= _LEGEND_TOOLS:
        labels = [_printable(name)[:40] for name in names]
        columns = -(-len(names) // rows)
        axes.legend(
            axes.lines,
            labels,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=columns,
            frameon=False,
        )

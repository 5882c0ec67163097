"""An inspection as a plot of signals, wear and passes."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from jtool.console import printable
from jtool.data.dataset import Cut, Dataset, FeatureTable
from jtool.data.inspection import Inspection
from jtool.data.io.recordings.continuous import PassCut, passes_by_tool
from jtool.data.labels import wear_at
from jtool.errors import JtoolError
from jtool.features import cutting_section
from jtool.paths import writing

_FORMATS = (".png", ".svg", ".pdf")
_PLOTTED_SENSORS = 8
_PLOTTED_POINTS = 1000
_PLOTTED_RECORDINGS = 8
_NUMBERED_PASSES = 32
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


def plot(inspection: Inspection, dataset: Dataset, path: Path) -> None:
    """Write `.png`, `.svg` or `.pdf`: some cuts' signals, or a table's trends, above the wear."""
    if path.suffix.lower() not in _FORMATS:
        raise JtoolError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")
    sensors = inspection.sensors[:_PLOTTED_SENSORS]
    recordings = _recordings(inspection, dataset) if sensors else []
    heights = [1 + 1.1 * len(sensors), 3.2, *[2.4] * len(recordings)]
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = Figure(figsize=(12, sum(heights)), layout="constrained")
        title = inspection.name + " (simulated)" * inspection.simulated
        if len(sensors) < len(inspection.sensors):
            title += f": the first {len(sensors)} of {len(inspection.sensors)} sensors"
        figure.suptitle(printable(title), fontweight="bold")
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
        top, bottom, *others = (figure.add_subfigure(grid[i]) for i in range(len(heights)))
        for panel, passes in zip(others, recordings, strict=True):
            _draw_passes(panel, passes, inspection.sample_rate_hz)
        if dataset.table is not None:
            _draw_trends(top, dataset, dataset.table, sensors)
        elif sensors:
            _draw_cuts(top, _examples(inspection, dataset), sensors, inspection.sample_rate_hz)
        _draw_wear(bottom.subplots(), dataset)
        with writing(path) as partial:
            figure.savefig(partial, dpi=110, bbox_inches="tight")


def _examples(inspection: Inspection, dataset: Dataset) -> list[tuple[str, Cut]]:
    """A tool's first and last cut, and one with a fault that can be seen; each with a title."""
    found = {finding[:3] for finding in inspection.findings}
    readable = [cut for cut in dataset.cuts if ("unreadable", cut.tool, cut.number) not in found]
    faults = {c: [k for k in _WORTH_A_LOOK if (k, c.tool, c.number) in found] for c in readable}
    own = [cut for cut in readable if cut.tool == readable[0].tool]
    chosen = list(dict.fromkeys([own[0], own[-1]]))
    odd = [c for kind in _WORTH_A_LOOK for c in readable if kind in faults[c] and c not in chosen]
    notes = {cut: ", ".join(faults[cut]) for cut in chosen + odd[:1]}
    return [(f"{c.tool} cut {c.number}" + (note and f": {note}"), c) for c, note in notes.items()]


def _draw_cuts(
    panel: SubFigure, cuts: list[tuple[str, Cut]], sensors: tuple[str, ...], rate: float | None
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
        column[0].set_title(printable(title))
        column[-1].set_xlabel(f"{'time (s)' if rate else 'sample'}; green: the cutting section")
    for axes, sensor in zip(grid[:, 0], sensors, strict=True):
        _name_row(axes, sensor)


def _recordings(inspection: Inspection, dataset: Dataset) -> list[list[PassCut]]:
    """The passes of each continuous recording. Those that disagree with their labels come first."""
    tools = passes_by_tool(dataset)
    odd = {finding.tool for finding in inspection.findings if finding.kind == "pass count"}
    return [tools[tool] for tool in sorted(tools, key=lambda t: t not in odd)[:_PLOTTED_RECORDINGS]]


def _draw_passes(panel: SubFigure, passes: list[PassCut], rate: float | None) -> None:
    scan, scale = passes[0].source.scan(), 1 / (rate or 1)
    samples = scan.samples.shape[1]
    starts = range(0, samples, step := max(1, samples // (4 * _PLOTTED_POINTS)))
    pieces = (scan.samples[:, start : start + step] for start in starts)
    envelopes = np.array([[end.reduce(piece, 1) for end in (np.fmin, np.fmax)] for piece in pieces])
    shown = envelopes.reshape(-1, len(scan.sensors)).T[:2].astype(float)
    column = panel.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, envelope, sensor in zip(column, shown, scan.sensors, strict=False):
        axes.plot(np.repeat(starts, 2) * scale, envelope, linewidth=0.4)
        for cut in passes:
            colour = ("tab:green", "tab:orange")[cut.number % 2]
            axes.axvspan(cut.start * scale, cut.stop * scale, color=colour, alpha=0.2, linewidth=0)
        low, high = np.nanquantile(np.append(envelope, 0), [0.1, 0.9])  # corrupt values aside
        shown_range = np.clip(axes.get_ylim(), 3 * low - 2 * high - 1e-9, 3 * high - 2 * low + 1e-9)
        axes.set(xmargin=0, ylim=shown_range if high > low else None)
        _name_row(axes, sensor)
    named = passes[:: -(-len(passes) // _NUMBERED_PASSES)]
    middles = [(cut.start + cut.stop) / 2 * scale for cut in named]
    column[0].secondary_xaxis("top").set_xticks(middles, [str(cut.number) for cut in named])
    column[0].set_title(printable(f"{passes[0].tool}: {len(passes)} passes, {passes[0].how}"))
    column[-1].set_xlabel("time (s)" if rate else "sample")


def _draw_trends(
    panel: SubFigure, dataset: Dataset, table: FeatureTable, sensors: tuple[str, ...]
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


def _draw_wear(axes: Axes, dataset: Dataset) -> None:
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


def _name_row(axes: Axes, name: str) -> None:
    axes.set_ylabel(printable(name)[:40], rotation=0, ha="right", va="center")


def _legend(axes: Axes, names: list[str], rows: int) -> None:
    """Name the lines beside the plot, where they are few enough to tell apart."""
    if len(names) <= _LEGEND_TOOLS:
        labels = [printable(name)[:40] for name in names]
        columns = -(-len(names) // rows)
        axes.legend(
            axes.lines,
            labels,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=columns,
            frameon=False,
        )

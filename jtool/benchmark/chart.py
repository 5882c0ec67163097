"""Draws the main cases' speed-ups beside their targets."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from matplotlib import ticker
from matplotlib.figure import Figure

from jtool.benchmark.rows import Row, describe
from jtool.paths import writing

COLOURS = {
    "numpy": "#56b4e9",
    "torch": "#e69f00",
    "torch-compile": "#d55e00",
    "pyg": "#0072b2",
    "torch-dense": "#009e73",
    "one-core": "#999999",
}
VARIANTS = ("again", "quick", "windows", "21-files", "two-cores")  # that are drawn too


def draw_chart(rows: Sequence[Row], path: Path) -> bool:
    """Save a bar per main case and peer. False, and no file, if there is none."""
    if not (rows := _bars(rows)):
        return False
    cases = {case: list(group) for case, group in groupby(rows, key=lambda row: row["case"])}
    height = 1.1 + 0.22 * len(rows) + 0.1 * len(cases)
    figure = Figure(figsize=(8, height), dpi=150, layout="constrained")
    axes = figure.subplots()
    y, centres = 0.0, {}
    for number, (case, peers) in enumerate(cases.items()):
        centres[case] = y + (len(peers) - 1) / 2
        if number % 2 == 0:
            axes.axhspan(y - 0.7, y + len(peers) - 0.3, color="#f5f5f5", linewidth=0, zorder=0)
        for row in peers:
            speedup, target = row["speedup"], row["target"]
            axes.barh(y, speedup - 1, 0.8, left=1, color=COLOURS.get(row["peer"], "#999999"))
            if target:
                axes.plot(target, y, "k|", markersize=12, markeredgewidth=1.8, label="target")
            short = f", short of {target:g}×" if row["met"] is False else ""
            axes.annotate(
                f"{speedup:.{2 if speedup < 2 or short else 1}f}× {row['peer']}{short}",
                (max(speedup, target or 1, 1), y),
                xytext=(5, 0),
                textcoords="offset points",
                va="center",
                fontsize=9,
                color="#b00020" if short else "black",
            )
            y += 1
        y += 0.4

    ends = [1, *(row["speedup"] for row in rows), *(row["target"] or 1 for row in rows)]
    low, high = min(ends) / 1.08, max(*ends, 2)
    axes.set(xscale="log", xlim=(low, high * (high / low) ** 0.5), ylim=(y - 0.7, -0.7))
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_yticks(list(centres.values()), list(centres))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.axvline(1, color="#444444", linewidth=1)
    axes.grid(axis="x", color="#e0e0e0")
    axes.set_axisbelow(True)
    axes.set_title("jtool's speed-up over each peer, on simulated data", loc="left", weight="bold")
    if marks := axes.get_legend_handles_labels()[0]:
        figure.legend(handles=marks[:1], loc="upper left", frameon=False)
    figure.supxlabel(describe(rows[0]), fontsize=8, color="#666666")
    with writing(path) as partial:
        figure.savefig(partial)
    return True


def _bars(rows: Sequence[Row]) -> list[Row]:
    """The headline cases with their main variants, and of the drawn shapes the worst."""
    timed = [row for row in rows if row["speedup"]]
    bars = [row for row in timed if row["case"].partition("/")[2] in ("", *VARIANTS)]
    for kind in ("features", "gradient"):
        if shapes := [row for row in timed if row["case"].startswith(f"shapes/{kind}")]:
            worst = min(shapes, key=lambda row: row["speedup"])
            bars.append(worst | {"case": f"{kind}, worst of {len(shapes)} shapes"})
    return bars

"""Draws the headline cases' speed-ups beside their targets."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from matplotlib import ticker
from matplotlib.figure import Figure

from jtool.benchmark.rows import Row, describe
from jtool.paths import atomic

COLOURS = {
    "numpy": "#56b4e9",
    "torch": "#e69f00",
    "torch-compile": "#d55e00",
    "pyg": "#0072b2",
    "torch-dense": "#009e73",
}


def draw_chart(rows: Sequence[Row], path: Path) -> bool:
    """Save a bar per headline case and peer. False, and no file, if there is none."""
    rows = [row for row in rows if "/" not in row["case"] and row["speedup"]]
    if not rows:
        return False
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(rows)), dpi=150, layout="constrained")
    axes = figure.subplots()
    y, centres = 0.0, {}
    for case, group in groupby(rows, key=lambda row: row["case"]):
        peers = list(group)
        centres[case] = y + (len(peers) - 1) / 2
        for row in peers:
            speedup, target = row["speedup"], row["target"]
            axes.barh(y, speedup - 1, 0.8, left=1, color=COLOURS.get(row["peer"], "#999999"))
            if target:
                axes.plot(target, y, "k|", markersize=12, markeredgewidth=1.8, label="target")
            axes.annotate(
                f"{speedup:.{2 if speedup < 2 else 1}f}× {row['peer']}",
                (max(speedup, target or 1, 1), y),
                xytext=(5, 0),
                textcoords="offset points",
                va="center",
                fontsize=9,
            )
            y += 1
        y += 0.6

    ends = [1, *(row["speedup"] for row in rows), *(row["target"] or 1 for row in rows)]
    low, high = min(ends) / 1.08, max(*ends, 2)
    axes.set(xscale="log", xlim=(low, high * (high / low) ** 0.3), ylim=(y - 0.8, -0.8))
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_yticks(list(centres.values()), list(centres))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.axvline(1, color="#444444", linewidth=1)
    axes.grid(axis="x", color="#e8e8e8")
    axes.set_axisbelow(True)
    axes.set_title("jtool's speed-up over each peer", loc="left", fontweight="bold")
    if marks := axes.get_legend_handles_labels()[0]:
        axes.legend(handles=marks[:1], loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    figure.supxlabel(describe(rows[0]), fontsize=8, color="#666666")
    with atomic(path) as partial:
        figure.savefig(partial)
    return True

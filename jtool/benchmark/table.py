"""Prints the rows as a table."""

from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jtool.benchmark.rows import Row, describe

LEGEND = """\
speed-up: that side's median over jtool's. spread: interquartile range over the median.
compile: the first call less the median. memory: the host memory that one warm call takes beyond
its inputs and state; for a whole process, the resident memory of it and its workers."""


def print_table(rows: Sequence[Row]) -> None:
    """Print a line per side of each case, then the errors."""
    table = Table("case", "side", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("median", "spread", "runs", "compile", "memory", "speed-up", "target"):
        table.add_column(heading, justify="right", no_wrap=True)
    for case, group in groupby(rows, key=lambda row: row["case"]):
        peers = list(group)
        table.add_row(Text(case, "bold"), "jtool", *_costs(peers[0]["jtool"]))
        for row in peers:
            for name, side in row["variants"].items():
                table.add_row("", name, *_costs(side), *(name == row["variant"]) * _verdict(row))
        if floor := peers[0]["floor"]:
            table.add_row("", "floor", *_costs(floor), *_verdict(floor), style="dim")
        table.add_row()

    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 140
    console.print(table, LEGEND, describe(rows[0]), sep="\n")
    for error in dict.fromkeys(f"{row['case']}, {e}" for row in rows for e in row["errors"]):
        console.print(f"FAILED {error}", style="red", soft_wrap=True)


def _costs(side: Row) -> list[str]:
    return [
        _duration(side["median_s"]),
        "" if side["spread"] is None else f"{side['spread']:.0%}",
        str(side["runs"]),
        "" if side["compile_s"] is None else f"{side['compile_s']:.1f} s",
        "" if side["peak_bytes"] is None else f"{side['peak_bytes'] / 1e6:,.0f} MB",
    ]


def _verdict(row: Row) -> list[Text]:
    speedup = Text("FAILED", "red") if row["speedup"] is None else Text(f"{row['speedup']:.2f}×")
    if row["target"] is None:
        return [speedup]
    word, colour = ("met", "green") if row["met"] else ("SHORT", "red")
    return [speedup, Text(f"{row['target']:.2g}× {word}", colour)]


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"

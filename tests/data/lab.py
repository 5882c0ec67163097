"""A small simulated data set as a lab would save it, and what jtool makes of one."""

import numpy as np
import polars as pl

from jtool.data.labels import wear_at
from jtool.data.layouts import open_dataset

ROWS = 120
WEAR = {"tool": ["tool1"] * 3 + ["tool2"] * 3, "cut": [1, 2, 3] * 2, "wear_mm": [0.1, 0.2, 0.3] * 2}


def signals(seed=0):
    force = np.random.default_rng(seed).normal([[1], [2]], 1, (2, ROWS)).round(3)
    return {"Fx": force[0], "Fy": force[1]}


def save(path, columns, header=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_csv(path, include_header=header)
    return path


def write_lab(root, extra=lambda tool, cut: {}):
    """Three tools of three cuts, of which the last tool has no labels."""
    for tool in (1, 2, 3):
        for cut in (1, 2, 3):
            save(root / f"tool{tool}/cut{cut}.csv", signals(10 * tool + cut) | extra(tool, cut))
    save(root / "wear.csv", WEAR)
    (root / "dataset.toml").write_text("simulated = true\nsample_rate_hz = 1000\n")
    return root


def say(root, line):
    with (root / "dataset.toml").open("a", encoding="utf-8") as file:
        file.write(line + "\n")


def offered(error):
    """The lines for dataset.toml in an error."""
    return str(error.value).split("\n  ")[1:]


def cuts_of(dataset):
    return {t: [cut.number for cut in dataset.cuts if cut.tool == t] for t in dataset.tools}


def understood(root):
    """The labels, the sensors and the cut numbers."""
    dataset = open_dataset(root)
    labels = {tool: wear_at(wear, np.arange(5)).tobytes() for tool, wear in dataset.wear.items()}
    return labels, {cut.read().sensors for cut in dataset.cuts}, cuts_of(dataset)

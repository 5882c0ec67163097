"""Tiny simulated tools and runs on them, made once for the tests of watch, load and export."""

from functools import cache

import jtool
from jtool.data.simulator import write_simulated

SAMPLES = 4200


@cache
def tools(base):
    """c1 and c4 are labelled. Every cut has the same length, so that cuts can be stacked."""
    return write_simulated(base / "serving-tools", tools=4, lengths=[SAMPLES] * 6)


@cache
def ridge_run(base):
    out = base / "serving-run"
    settings = {"model.kind": "ridge", "features.frame": 32}  # short frames compile soonest
    return jtool.train("rul", tools(base), out=out, settings=settings).folder

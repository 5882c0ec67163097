"""Tiny simulated tools and runs on them, made once for the tests of watch, load and export."""

from functools import cache

import jtool
from jtool.data.simulator import write_simulated

SAMPLES = 4200
TINY_NETWORK = {"train.epochs": 1, "train.steps": 2, "inference.folds": 0, "model.members": 1}


@cache
def tools(base):
    """c1 and c4 are labelled. Every cut has the same length, so that cuts can be stacked."""
    return write_simulated(base / "serving-tools", tools=4, lengths=[SAMPLES] * 6)


@cache
def ridge_run(base):
    out = base / "serving-run"
    return jtool.train("rul", tools(base), out=out, settings={"model.kind": "ridge"}).folder

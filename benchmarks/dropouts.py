"""How far a dropout on all sensors moves the predicted wear.

    python -m benchmarks.dropouts DATA TOOL...

Each tool is held out in turn, and each of its cuts gets dropouts at random places. One that covers
the whole cut shows what leaving the cut out would do.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import jtool
from jtool.data.layouts import open_dataset

LENGTHS = (40, 300, 1500, 3000)
DRAWS = 16


def changes(data: Path, tool: str) -> Iterator[tuple[str, int, float]]:
    """Whether earlier cuts were known, the rows missing, and the change in mm, for each dropout."""
    with tempfile.TemporaryDirectory() as folder:
        model = jtool.load(jtool.train("wear", data, test=tool, out=folder).folder)
    state, rng = model.initial_state(), np.random.default_rng(0)
    for cut in (cut for cut in open_dataset(data).cuts if cut.tool == tool):
        values = cut.read().ordered(model.sensors)
        samples = values.shape[1]
        for known, before in (("with earlier cuts", state), ("alone", model.initial_state())):
            clean = model.predict_cut(before, values, cut.number)[1]["wear_pred_mm"]
            for rows in (*LENGTHS * DRAWS, samples):
                spoiled, start = values.copy(), rng.integers(samples - rows + 1)
                spoiled[:, start : start + rows] = np.nan
                found = model.predict_cut(before, spoiled, cut.number)[1]
                if rows == samples or model.flags[found["flag"]] != "corrupt":
                    yield known, rows, float(abs(found["wear_pred_mm"] - clean))
        state = model.predict_cut(state, values, cut.number)[0]


def main(data: str, *tools: str) -> None:
    logging.getLogger("jtool").setLevel(logging.ERROR)
    found = [change for tool in tools for change in changes(Path(data), tool)]
    frame, mm = pl.DataFrame(found, ["cut", "rows", "mm"], orient="row"), pl.col("mm").round(3)
    print(frame.group_by("cut", "rows", maintain_order=True).agg(median=mm.median(), most=mm.max()))


if __name__ == "__main__":
    main(*sys.argv[1:])

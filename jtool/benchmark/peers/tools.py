"""Reading the simulated feature table, as a user's own script would."""

import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl


class Table(NamedTuple):
    x: np.ndarray  # [row, sensor, feature]
    tools: np.ndarray
    cuts: np.ndarray
    left: np.ndarray  # cuts until the wear limit; NaN where that is unknown or past

    def take(self, rows: np.ndarray) -> "Table":
        return Table(*(column[rows] for column in self))


def read_table(folder: Path) -> Table:
    frame = pl.read_csv(folder / "features.csv", infer_schema_length=None)
    sensors = len({name.split(".")[0] for name in frame.columns[2:]})
    x = np.ascontiguousarray(frame[:, 2:].to_numpy(), np.float32).reshape(len(frame), sensors, -1)
    tools, cuts = frame["tool"].to_numpy().astype(str), frame["cut"].to_numpy()
    limit = tomllib.loads((folder / "dataset.toml").read_text())["wear_limit_mm"]
    left = np.full(len(cuts), np.nan)
    for path in folder.glob("*_wear.csv"):
        life = pl.read_csv(path).filter(pl.col("wear_mm") >= limit)["cut"][0] - 1
        own = (tools == path.name.removesuffix("_wear.csv")) & (cuts <= life)
        left[own] = life - cuts[own]
    return Table(x, tools, cuts, left)

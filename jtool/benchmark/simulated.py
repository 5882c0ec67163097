"""The simulated cuts and feature tables that the cases work on, with any number of sensors."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from jtool.data import milling, simulator
from jtool.data.dataset import Dataset, Signals
from jtool.data.simulator import SimulatedCut
from jtool.paths import cache_dir

TABLE_SAMPLES = 4000  # in each cut that a table describes


def sensor_names(count: int) -> tuple[str, ...]:
    return (*milling.SENSORS, *(f"sensor_{i + 1}" for i in range(len(milling.SENSORS), count)))[
        :count
    ]


@dataclass(frozen=True)
class Recording(SimulatedCut):
    """A simulated cut. Sensors beyond the simulator's seven hear it with other noise and gains."""

    sensors: int

    def read(self) -> Signals:
        seeds = range(self.seed, self.seed - (-self.sensors // len(milling.SENSORS)))
        parts = [SimulatedCut.read(replace(self, seed=seed)).values for seed in seeds]
        return Signals(sensor_names(self.sensors), np.concatenate(parts)[: self.sensors])


def tools(sensors: int, cuts: int, samples: int) -> Dataset:
    """Six tools, of which c1, c4 and c6 have wear labels."""
    dataset = simulator.simulated_dataset(cuts=cuts, samples=samples)
    recordings = tuple(Recording(**vars(cut), sensors=sensors) for cut in dataset.cuts)
    facts = replace(dataset.facts, sensors=sensor_names(sensors))
    return replace(dataset, cuts=recordings, facts=facts)


def kept(recipe: object, write: Callable[[Path], object]) -> Callable[[], Path]:
    """A function that gives a folder in jtool's cache, which `write` fills on first use.

    The folder is named at once, before the runner moves the caches out of reach, so it outlives a
    run. An interrupted writing leaves none behind.
    """
    version = SimulatedCut("c1", 1, 64, (0.0,), 0).fingerprint()
    name = hashlib.sha256(repr((recipe, version)).encode()).hexdigest()[:12]
    folder = cache_dir("benchmarks").absolute() / name

    def get() -> Path:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                write(Path(scratch) / "files")
                (Path(scratch) / "files").rename(folder)
        return folder

    return get


def table(sensors: int) -> Callable[[], Path]:
    """A function that gives the folder of a feature table of PHM2010's size."""
    return kept(("table", sensors, TABLE_SAMPLES), partial(_write_table, sensors))


def _write_table(sensors: int, folder: Path) -> None:
    from jtool.data.extraction import extract_table
    from jtool.data.io.tables import table_frame, write_frame

    dataset = tools(sensors, simulator.FULL_CUTS, TABLE_SAMPLES)
    write_frame(table_frame(extract_table(dataset)), folder / "features.csv")
    for tool, wear in dataset.wear.items():
        frame = pl.DataFrame({"cut": wear.cuts, "wear_mm": wear.mm.mean(1)})
        frame.write_csv(folder / f"{tool}_wear.csv")
    facts = f"simulated = true\nwear_limit_mm = {milling.WEAR_LIMIT_MM}\n"
    (folder / "dataset.toml").write_text(facts)

"""The time of a whole `jtool train`, with nothing cached, on a simulated table of many tools."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from jtool.benchmark import simulated
from jtool.benchmark.process import process_side
from jtool.benchmark.sizes import SENSORS

CUTS, TARGET_S = 300, 45


def write_tools(folder: Path, count: int) -> None:
    """Each is a labelled tool of the benchmark's table, at its own pace, with gains and noise."""
    source, rng = simulated.table(SENSORS)(), np.random.default_rng(0)
    table = pl.read_csv(source / "features.csv")
    features, wear, cuts = [], [], np.arange(1, CUTS + 1)
    for number in range(count):
        tool, keys = ("c1", "c4", "c6")[number % 3], {"tool": f"t{number + 1}", "cut": cuts}
        own, mm = (
            table.filter(tool=tool)[:, 2:],
            pl.read_csv(source / f"{tool}_wear.csv")["wear_mm"],
        )
        rows = np.minimum((cuts - 1) * rng.uniform(1.05, 1.3), len(own) - 1).astype(int)
        values = own.to_numpy()[rows] * rng.lognormal(0, 0.03, own.width)
        values *= rng.lognormal(0, 0.01, values.shape)
        columns = dict(zip(own.columns, values.T.astype(np.float32), strict=True))
        features.append(pl.DataFrame(keys | columns))
        wear.append(pl.DataFrame(keys | {"wear_mm": mm[rows]}))
    pl.concat(features).write_csv(folder / "features.csv")
    pl.concat(wear).write_csv(folder / "wear.csv")
    (folder / "dataset.toml").write_text((source / "dataset.toml").read_text())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.many_tools", description=__doc__)
    parser.add_argument("--tools", type=int, default=200, help="(%(default)s)")
    count = parser.parse_args().tools
    if count < 2:
        parser.error("--tools must be at least 2")
    with tempfile.TemporaryDirectory() as folder:
        write_tools(Path(folder), count)
        side = process_side(["-m", "jtool", "train", "--data", folder])
        side.prepare()
        start = time.perf_counter()
        side.run()
        seconds = time.perf_counter() - start
    print(
        f"{count} simulated tools of {CUTS} cuts: {seconds:.1f} s and "
        f"{side.peak_bytes() / 1e9:.2f} GB (the target for 200 tools is {TARGET_S} s)"
    )


if __name__ == "__main__":
    main()

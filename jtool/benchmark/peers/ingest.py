"""Raw CSV files to features with pandas, NumPy and SciPy, in one process per core.

    python -m jtool.benchmark.peers.ingest frames|whole|parse FOLDER OUT.npy

`parse` is the floor: it only reads the files, with the parser that jtool uses.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from jtool.cores import usable_cores

RATE = 50_000
FRAME = 1024


def features(path: Path, whole: bool) -> Any:
    import numpy as np
    import pandas as pd

    from jtool.benchmark.peers.features_numpy import extract
    from jtool.features import cutting_section  # plain NumPy

    values = np.ascontiguousarray(pd.read_csv(path, header=None, dtype=np.float32).to_numpy().T)
    if whole:
        return extract(values, RATE)
    start, stop = cutting_section(values)
    frame = min(FRAME, stop - start)
    count, spare = divmod(stop - start, frame)
    start += spare // 2
    frames = values[:, start : start + count * frame].reshape(len(values), count, frame)
    return extract(frames, RATE).mean(axis=1)


def parse(path: Path) -> int:
    import polars as pl

    schema = {str(column): pl.Float32 for column in range(7)}
    return len(pl.read_csv(path, has_header=False, schema=schema))


def main(mode: str, folder: str, out: str) -> None:
    files = sorted(Path(folder).rglob("c_*.csv"))
    if mode == "parse":
        with ThreadPoolExecutor(usable_cores()) as threads:
            sum(threads.map(parse, files))
        return
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads; the processes fill the cores
    import numpy as np

    with ProcessPoolExecutor(usable_cores(), get_context("fork")) as processes:
        np.save(out, list(processes.map(partial(features, whole=mode == "whole"), files)))


if __name__ == "__main__":
    main(*sys.argv[1:])

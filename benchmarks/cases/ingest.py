"""Raw CSV files to a feature table, as whole processes. The files are simulated."""

import csv
import hashlib
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Side
from benchmarks.process import ROOT, process_side
from jtool.paths import cache_dir

LENGTHS = ROOT.parent / "shared" / "data" / "phm2010_cut_lengths.csv"
CUTS, QUICK_CUTS = 315, 21


def cases(quick: bool) -> list[Case]:
    lengths, origin = _lengths()
    if quick:
        lengths = lengths[:: CUTS // QUICK_CUTS]
    # Named now, before the runner moves the caches out of reach: the files outlive a run.
    folder = cache_dir("benchmarks") / hashlib.sha256(repr(lengths).encode()).hexdigest()[:12]
    files = partial(_files, folder, lengths)

    def jtool(flags: list[str], cached: bool) -> Side:
        command = [sys.executable, "-m", "jtool", "features", files(), "--out", "out.csv", *flags]
        return process_side(command, _read_table, cached=cached)

    def peer(mode: str) -> Side:
        command = [sys.executable, "-m", "benchmarks.peers.ingest", mode, files(), "out.npy"]
        return process_side(command, lambda out: np.load(out / "out.npy"))

    def case(name: str, how: str, mode: str, targets: dict[str, float]) -> Case:
        return Case(
            name,
            f"{len(lengths)} simulated CSV files at {origin}, {how}",
            jtool=partial(jtool, ["--whole"] * (mode == "whole"), cached=name.endswith("again")),
            peers={"numpy": partial(peer, mode)},
            floor=partial(peer, "parse"),
            targets={} if quick else targets,  # on a few files, start-up is all there is to see
            tolerance=1e-3,
            whole_process=True,
        )

    return [
        case("ingest", "by frames", "frames", {"numpy": 1.2, "floor": 1 / 1.5}),
        case("ingest-whole", "each whole", "whole", {"numpy": 1.0}),
        case("ingest/again", "by frames, from jtool's cache", "frames", {"numpy": 10.0}),
    ]


def _lengths() -> tuple[list[int], str]:
    if not LENGTHS.exists():
        lengths = np.random.default_rng(0).triangular(127_000, 250_000, 255_000, CUTS)
        return lengths.astype(int).tolist(), "seeded lengths in the range of PHM2010's"
    with LENGTHS.open() as file:
        rows = [row for row in csv.DictReader(file) if row["tool"] == "c1"]
    return [int(row["samples"]) for row in rows], "the real lengths of PHM2010's c1"


def _files(folder: Path, lengths: list[int]) -> Path:
    """The folder of files, written on first use. An interrupted writing leaves none behind."""
    from jtool.data.simulator import write_simulated

    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            write_simulated(Path(scratch) / "files", tools=1, lengths=lengths).rename(folder)
    for path in folder.rglob("*.csv"):
        path.read_bytes()  # lest the side that runs first alone wait for the disk
    return folder


def _read_table(folder: Path) -> np.ndarray:
    import polars as pl

    table = pl.read_csv(folder / "out.csv", infer_schema_length=None).drop("tool", "cut")
    return table.to_numpy().reshape(len(table), 7, -1)

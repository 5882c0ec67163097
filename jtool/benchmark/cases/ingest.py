"""Raw CSV files to a feature table, as whole processes. The files are simulated."""

from functools import partial
from pathlib import Path

import numpy as np

from jtool.benchmark import simulated
from jtool.benchmark.case import Case, Side
from jtool.benchmark.process import process_side, scaling
from jtool.benchmark.sizes import RANGES, Sizes
from jtool.data.simulator import write_simulated

CUTS, FEW_CUTS = 315, 21
LENGTHS = (127_000, 250_000, 255_000)  # PHM2010's least, most usual and greatest, roughly


def cases(sizes: Sizes) -> list[Case]:
    every = _lengths(sizes.samples)
    few = every[:: CUTS // FEW_CUTS]
    if sizes.quick:
        return [
            _case("ingest", few, {"numpy": 0.8}),
            _case("ingest-whole", few, {}, whole=True),
            _case("ingest/again", few, {}, cached=True),
        ]
    headline = _case("ingest", every, {"numpy": 1.2})
    return [
        headline,
        scaling(headline),
        _case("ingest/21-files", few, {"numpy": 0.8}),
        _case("ingest-whole", every, {"numpy": 1.0}, whole=True),
        _case("ingest/again", every, {"numpy": 10.0}, cached=True),
    ]


def _case(
    name: str,
    lengths: list[int],
    targets: dict[str, float],
    *,
    whole: bool = False,
    cached: bool = False,
) -> Case:
    folder = simulated.kept(lengths, partial(write_simulated, tools=1, lengths=lengths))

    def files() -> Path:
        for path in folder().rglob("*.csv"):
            path.read_bytes()  # lest the side that runs first alone wait for the disk
        return folder()

    def jtool(cores: int | None = None) -> Side:
        command = ["-m", "jtool", "features", files(), "--out", "out.csv", *["--whole"] * whole]
        return process_side(command, _read_table, after=command if cached else None, cores=cores)

    def peer(mode: str) -> Side:
        command = ["-m", "jtool.benchmark.peers.ingest", mode, files(), "out.npy"]
        return process_side(command, lambda out: np.load(out / "out.npy"))

    how = ("each whole" if whole else "by frames") + ", from jtool's cache" * cached
    return Case(
        name,
        f"{len(lengths)} simulated CSV files of 7 × {np.mean(lengths):,.0f} samples, {how}",
        jtool=jtool,
        peers={"numpy": partial(peer, "whole" if whole else "frames")},
        floor=partial(peer, "parse"),
        targets=targets,
        tolerance=1e-3,
        whole_process=True,
        bytes_needed=45 * sum(lengths),  # the files, which are to be read from memory
    )


def _lengths(mean: int | None) -> list[int]:
    lengths = np.random.default_rng(0).triangular(*LENGTHS, CUTS)
    if mean is not None:
        lengths = np.clip(lengths * mean / lengths.mean(), *RANGES["samples"]).round()
    return lengths.astype(int).tolist()


def _read_table(folder: Path) -> np.ndarray:
    import polars as pl

    table = pl.read_csv(folder / "out.csv", infer_schema_length=None).drop("tool", "cut")
    return table.to_numpy().reshape(len(table), 7, -1)

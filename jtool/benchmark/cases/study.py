"""A whole `jtool compare` of the default network: several seeds, and each tool held out in turn."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jtool.benchmark.case import Case, Side
from jtool.benchmark.jobs import Job
from jtool.benchmark.process import process_side, scaling
from jtool.benchmark.sizes import Sizes

SEEDS, QUICK_SEEDS = 10, 2
PEERS = {
    "pyg/eager": ("eager", "pyg"),
    "pyg/compiled": ("compiled", "pyg"),
    "torch-dense/eager": ("eager", "dense"),
    "torch-dense/compiled": ("compiled", "dense"),
}


def cases(sizes: Sizes) -> list[Case]:
    """The blend's trees are left out, since they are scikit-learn's on every side.

    Compiling costs the peers more than it saves, so that runs only on request.
    """
    job = Job.of("rul", sizes, {"model.blend": ["network"]})
    eager = ["pyg/eager", "torch-dense/eager"]
    if sizes.quick:
        return [replace(_case("study", job, QUICK_SEEDS, eager), targets={})]
    headline = _case("study", job, SEEDS, eager)
    compiled = _case("study/compiled", job, SEEDS, ["pyg/compiled", "torch-dense/compiled"])
    with_trees = _case("study/with-trees", Job.of("rul", sizes, {}), SEEDS, eager)
    return [
        headline,
        scaling(headline),
        replace(compiled, by_default=False),
        replace(with_trees, targets={}, by_default=False),
    ]


def _case(name: str, job: Job, seeds: int, peers: list[str]) -> Case:
    def jtool(cores: int | None = None) -> Side:
        return process_side(job.jtool("compare", "--seeds", seeds), _runs, cores=cores)

    def peer(variant: str) -> Side:
        return process_side(job.peer("study", *PEERS[variant], seeds), _runs)

    return Case(
        name,
        f"{seeds} seeds × 3 held-out tools of the rul preset on {job}",
        jtool=jtool,
        peers={variant: partial(peer, variant) for variant in peers},
        targets={"pyg": 5, "torch-dense": 2},
        tolerance={"cuts": 0, "parameters": 0, "counting": 1e-3, "errors": 0.1, "fit": 0.3},
        whole_process=True,
        bytes_needed=job.step.bytes_needed,
    )


def _runs(folder: Path) -> dict[str, Any]:
    """The same runs of networks of the same size, which fit about as well."""
    results = pl.read_csv(folder / "run" / "results.csv").sort("tool", "seed")
    model, counting = (results.filter((pl.col("variant") == "rul") == own) for own in (True, False))
    kept = [json.loads(path.read_text()) for path in (folder / "run" / "runs").glob("*.json")]
    curves = [run["curves"]["Training RMSE"] for run in kept if run["curves"]]
    return {
        "cuts": len(pl.read_csv(folder / "run" / "predictions.csv")),
        "parameters": model["parameters"].to_numpy(),
        "counting": counting["rmse"].to_numpy(),
        "errors": model["rmse"].to_numpy().reshape(3, -1).mean(1),
        "fit": np.mean(curves, 0)[-1],
    }

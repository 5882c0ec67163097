"""A whole `jtool train` on a simulated table of PHM2010's size. Each side is a process.

Each side has its own random numbers, so they agree on the task and roughly on the fit. The step
cases and the parity tests check the networks' arithmetic.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases import steps
from jtool.benchmark.jobs import Job
from jtool.benchmark.process import process_side
from jtool.benchmark.sizes import Sizes

EPOCHS, QUICK_EPOCHS = 180, 6  # of the paper's recipe
ROWS = 800  # roughly, that an epoch of its pre-training and one of its training see together


def cases(sizes: Sizes) -> list[Case]:
    default = Job.of("rul", sizes, {})
    paper = [_paper("train-rul-paper", sizes, QUICK_EPOCHS, 1)]
    if not sizes.quick:
        paper = [
            _paper("train-rul-paper", sizes, EPOCHS, 1.8),
            _paper("train-rul-paper/quick", sizes, QUICK_EPOCHS, 1),
        ]
    return [
        _default("train-default", default, 2),
        _default("train-default/again", default, 4, again=True),
        _default("train-default/compiled", default, 2, mode="compiled"),
        _default("train-default/again-compiled", default, 4, mode="compiled", again=True),
        *paper,
    ]


def _default(
    name: str, job: Job, target: float, *, mode: str = "eager", again: bool = False
) -> Case:
    """Compiling costs the peer more than it saves in so few steps, so that runs only on request."""

    def side(command: Callable[[str], list[Any]]) -> Side:
        if again:
            return process_side(command("c4"), _blend, after=command("c6"))
        return process_side(command("c6"), _blend)

    return Case(
        name,
        f"the rul preset on {job}, {'with the caches of another split' if again else 'uncached'}",
        jtool=partial(side, partial(job.jtool, "train", "--test")),
        peers={f"pyg/{mode}": partial(side, partial(job.peer, "train_default", mode))},
        targets={"pyg": target},
        tolerance={"true": 0, "linear": 1e-3, "trees": 0.15, "predicted": 0.03, "fit": 0.5},
        whole_process=True,
        bytes_needed=job.step.bytes_needed,
        by_default=mode == "eager",
    )


def _blend(folder: Path) -> dict[str, Any]:
    run = folder / "run"
    scored = pl.read_csv(run / "predictions.csv").drop_nulls("rul_true")
    baselines = json.loads((run / "metrics.json").read_text())["baselines"]
    true = scored["rul_true"].to_numpy()
    return {
        "true": true,
        "linear": [baselines[kind]["rmse"] for kind in ("no-sensor", "ridge")],
        "trees": baselines["trees"]["rmse"],
        "predicted": scored["rul_pred"].to_numpy() / true.max(),
        "fit": pl.read_csv(run / "history.csv")["training_rmse"][-1],
    }


def _paper(name: str, sizes: Sizes, epochs: int, target: float) -> Case:
    job = Job.of("rul-paper", sizes, {"train.epochs": epochs})
    return Case(
        name,
        f"{epochs} + {epochs} epochs on {job}",
        jtool=lambda: process_side(job.jtool("train", "--test", "c6"), _network),
        peers={"pyg": lambda: process_side(job.peer("train_pyg", "c6"), _network)},
        floor=partial(_products, job.step, epochs),
        targets={"pyg": target},
        tolerance={"true": 0, "correlation": 0.1 if epochs == EPOCHS else 0.3},
        whole_process=True,
        bytes_needed=job.step.bytes_needed,
    )


def _network(folder: Path) -> dict[str, Any]:
    scored = pl.read_csv(folder / "run" / "predictions.csv").drop_nulls("rul_true")
    correlation = scored.select(pl.corr("rul_true", "rul_pred")).item()
    return {"true": scored["rul_true"].to_numpy(), "correlation": correlation}


def _products(work: steps.Work, epochs: int) -> Side:
    step = steps.floor_side(work).run
    return Side(lambda: [step() for _ in range(-(-epochs * ROWS // (steps.BLOCK * work.batch)))])

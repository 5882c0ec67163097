"""Whole training jobs on a simulated feature table of PHM2010's size, each side a process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from jtool.benchmark import simulated
from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases import steps
from jtool.benchmark.device import torch_device
from jtool.benchmark.process import process_side
from jtool.benchmark.sizes import SENSORS, Sizes
from jtool.config.loading import load_config
from jtool.config.schema import Config

EPOCHS, QUICK_EPOCHS = 180, 6
ROWS = 800  # roughly, that an epoch of pre-training and one of training see together


@dataclass(frozen=True)
class Work:
    """A preset with other settings, and the table that it learns from."""

    preset: str
    settings: dict[str, int]
    sensors: int
    table: Callable[[], Path]

    @classmethod
    def of(cls, preset: str, sizes: Sizes, settings: dict[str, int]) -> "Work":
        own = {"model.width": sizes.width, "train.batch": sizes.batch}
        settings = settings | {key: size for key, size in own.items() if size}
        sensors = sizes.sensors or SENSORS
        return cls(preset, settings, sensors, simulated.table(sensors))

    @property
    def config(self) -> Config:
        return load_config(self.preset, self.settings)

    @property
    def step(self) -> steps.Work:
        config = self.config
        return steps.Work("sage-topk", config.train.batch, self.sensors, int(config.model.width))

    def __str__(self) -> str:
        step = self.step
        return (
            f"a simulated table of 6 tools × 315 cuts × {step.sensors} sensors, "
            f"width {step.width}, batch {step.batch}"
        )

    def jtool(self, command: str) -> list[Any]:
        options = [f"--set={key}={value}" for key, value in self.settings.items()]
        return ["-m", "jtool", command, self.preset, "--data", self.table(), "--out=run", *options]

    def peer(self, module: str) -> list[Any]:
        config = self.config.model_dump_json()
        return ["-m", f"jtool.benchmark.peers.{module}", config, torch_device(), self.table()]


def cases(sizes: Sizes) -> list[Case]:
    if sizes.quick:
        return [_paper("train-rul-paper", sizes, QUICK_EPOCHS, 1)]
    return [
        _paper("train-rul-paper", sizes, EPOCHS, 1.8),
        _paper("train-rul-paper/quick", sizes, QUICK_EPOCHS, 1),
    ]


def _paper(name: str, sizes: Sizes, epochs: int, target: float) -> Case:
    work = Work.of("rul-paper", sizes, {"train.epochs": epochs})
    return Case(
        name,
        f"{epochs} + {epochs} epochs on {work}",
        jtool=lambda: process_side([*work.jtool("train"), "--test=c6"], _fit),
        peers={"pyg": lambda: process_side([*work.peer("train_pyg"), "c6"], _fit)},
        floor=partial(_products, work.step, epochs),
        targets={"pyg": target},
        tolerance=0.1 if epochs == EPOCHS else 0.3,
        whole_process=True,
        bytes_needed=work.step.bytes_needed,
    )


def _fit(folder: Path) -> dict[str, Any]:
    """Each side has its own random numbers, so they agree on the task and roughly on the fit.

    The step cases check the arithmetic.
    """
    scored = pl.read_csv(folder / "run" / "predictions.csv").drop_nulls("rul_true")
    correlation = scored.select(pl.corr("rul_true", "rul_pred")).item()
    return {"life": scored["rul_true"].max(), "correlation": correlation}


def _products(work: steps.Work, epochs: int) -> Side:
    step = steps.floor_side(work).run
    return Side(lambda: [step() for _ in range(-(-epochs * ROWS // (steps.BLOCK * work.batch)))])

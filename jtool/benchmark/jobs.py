"""A training job on the simulated table, and the commands that do it on each side."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jtool.benchmark import simulated
from jtool.benchmark.cases import steps
from jtool.benchmark.device import torch_device
from jtool.benchmark.sizes import SENSORS, Sizes
from jtool.config.loading import load_config
from jtool.config.schema import Config


@dataclass(frozen=True)
class Job:
    """A preset with other settings, and the table that it learns from."""

    preset: str
    settings: dict[str, Any]
    sensors: int
    table: Callable[[], Path]

    @classmethod
    def of(cls, preset: str, sizes: Sizes, settings: dict[str, Any]) -> "Job":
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

    def jtool(self, command: str, *more: object) -> list[Any]:
        options = [f"--set={key}={json.dumps(value)}" for key, value in self.settings.items()]
        return [
            "-m",
            "jtool",
            command,
            self.preset,
            "--data",
            self.table(),
            "--out=run",
            *options,
            *more,
        ]

    def peer(self, module: str, *more: object) -> list[Any]:
        config = self.config.model_dump_json()
        return [
            "-m",
            f"jtool.benchmark.peers.{module}",
            config,
            torch_device(),
            self.table(),
            *more,
        ]

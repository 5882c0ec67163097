"""The programs that users run: of the features, and of a short run of each preset."""

from functools import partial
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from jax._src.core import trace_state_clean

import jtool
from jtool.data.simulator import write_simulated
from tests.gpu.h100 import Program, of_export, recording

PRESETS = sorted(path.stem for path in Path(__file__).parents[2].glob("configs/*.toml"))
JOBS = ["features", *PRESETS]
EXPORTED = ("rul", "state-paper")  # one that reads features, and one that reads raw windows
SAMPLES = 16_000  # in a cut; its steady part holds ten of the longest windows

# A preset's networks and batches keep their sizes. With two steps there is still a loop.
_SHORT = {"train.epochs": 1, "train.steps": 2}


def programs_of(job: str, folder: Path) -> list[Program]:
    with mock.patch.object(jax, "default_backend", _backend):
        return _features() if job == "features" else _preset(job, folder)


def _backend() -> str:
    """The host arranges its work as for a GPU, but code that asks in a trace gives itself away."""
    return "gpu" if trace_state_clean() else "cpu"


def _features() -> list[Program]:
    extract = partial(jtool.features.extract, sample_rate=50_000.0)
    gradient = jax.grad(lambda x: (extract(x) ** 2).sum())
    long, windows = (jax.ShapeDtypeStruct(s, np.float32) for s in [(40, 8, 50_000), (5000, 3, 500)])
    return [
        Program("long", extract, [long]),
        Program("long-gradient", gradient, [long]),
        Program("windows", extract, [windows]),
        Program("windows-gradient", gradient, [windows]),
    ]


def _preset(name: str, folder: Path) -> list[Program]:
    data = write_simulated(folder / "simulated", lengths=[SAMPLES] * 6)
    with recording() as trained:
        run = jtool.train(name, data, out=folder / "run", settings=_SHORT)
    steps = [program for program in trained if program.donated]  # they update a state in place
    jax.clear_caches()
    with recording() as inference:
        jtool.predict(run, data)
    assert steps and inference, f"{name} lowered no training step, or nothing to predict with"
    if name not in EXPORTED:
        return [*steps, *inference]
    jtool.export(run, file := folder / "model.jax")
    exported = jax.export.deserialize(bytearray(file.read_bytes()))
    return [*steps, *inference, of_export(exported, length=200_000)]

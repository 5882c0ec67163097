"""The gradient of a loss on the 30 features, by the samples."""

import math
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jtool.benchmark.case import Case, Side
from jtool.benchmark.cases.features import LONG, RATE, WINDOWS, signals
from jtool.benchmark.device import synchronize, torch_device
from jtool.benchmark.sizes import Shape, Sizes
from jtool.features import extract

TARGET = 1.5


def cases(sizes: Sizes) -> list[Case]:
    windows = case("features-gradient/windows", sizes.signals(WINDOWS), TARGET)
    return [case("features-gradient", sizes.signals(LONG), TARGET), *[windows] * (not sizes.quick)]


def case(name: str, shape: Shape, target: float) -> Case:
    return Case(
        name,
        " × ".join(f"{size:,}" for size in shape),
        jtool=partial(_jtool, shape),
        peers={"torch-compile": partial(_torch, shape)},
        targets={"torch-compile": target},
        tolerance={"usual": 1e-3, "slopes": 1e-2},
        outliers=0.02,  # one feature's slope is unbounded where the centroid nears a frequency
        bytes_needed=16 * 4 * math.prod(shape),
    )


def _loss(xp: ModuleType, features: Any) -> Any:
    """Every feature counts alike whatever its unit, and each signal's part rests on the others."""
    return xp.log((features**2).mean((0, 1)) + 1e-6).sum()


def _compared(gradient: Any) -> dict[str, Any]:
    """In units of the usual slope, lest the few steep samples hide an error in the others."""
    values = np.asarray(gradient)
    usual = np.median(np.abs(values))
    return {"usual": usual, "slopes": values / usual}


def _jtool(shape: Shape) -> Side:
    x = jnp.asarray(signals(shape))
    gradient = jax.jit(jax.grad(lambda x: _loss(jnp, extract(x, RATE))))
    return Side(lambda: gradient(x).block_until_ready(), lambda: _compared(gradient(x)))


def _torch(shape: Shape, *, compiled: bool = True) -> Side:
    import torch

    from jtool.benchmark.peers.features_torch import extractor

    x = torch.from_numpy(signals(shape)).to(torch_device()).requires_grad_()
    function = extractor(compiled=compiled)

    def run() -> torch.Tensor:
        return synchronize(torch.autograd.grad(_loss(torch, function(x, RATE)), x)[0])

    return Side(run, lambda: _compared(run().cpu()))

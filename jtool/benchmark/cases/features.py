"""All 30 features of signals in memory: long ones, and many short windows."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jtool.benchmark.case import Case, Side
from jtool.benchmark.device import on_gpu, synchronize, torch_device
from jtool.benchmark.sizes import Shape, Sizes
from jtool.cores import usable_cores
from jtool.features import extract

RATE = 50_000.0
LONG, WINDOWS = (16, 7, 131_072), (2048, 7, 1024)
TARGET = 2.0

Wrap = Callable[[Callable], Callable]  # what a caller does to `extract`


def cases(sizes: Sizes) -> list[Case]:
    widths = [
        case("features-windows/one-window", (1, 7, 1024)),
        case("features-windows/under-vmap", WINDOWS, jax.vmap),
    ]
    if not sizes.quick:
        widths += [
            case("features-windows/3-sensors", (2048, 3, 1024)),
            case("features-windows/32-sensors", (512, 32, 1024)),
            case("features-windows/256-points", (8192, 7, 256)),
            case("features-windows/under-jit", WINDOWS, jax.jit),
            case("features-windows/ten-times", (20_480, 7, 1024)),
            case("features-long/3-sensors", (16, 3, 131_072)),
            case("features-long/32-sensors", (4, 32, 131_072)),
            case("features-long/under-jit", LONG, jax.jit),
            case("features-long/under-vmap", LONG, jax.vmap),
            case("features-long/ten-times", (160, 7, 131_072)),
        ]
    long = case("features-long", sizes.signals(LONG), target=TARGET)
    windows = case("features-windows", sizes.signals(WINDOWS), target=TARGET)
    return [long, windows, *widths]


def case(
    name: str,
    shape: Shape,
    wrap: Wrap = lambda function: function,
    *,
    target: float | None = None,
    eager: bool = True,
) -> Case:
    """`target` is against compiled torch. Without one, the case is to keep up with eager torch."""
    peers = {"numpy": partial(_numpy, shape), "torch": partial(_torch, shape)} if eager else {}
    if target:
        peers["torch-compile"] = partial(_torch, shape, compiled=True)
    return Case(
        name,
        " × ".join(f"{size:,}" for size in shape),
        jtool=partial(_jtool, shape, wrap),
        peers=peers,
        floor=partial(_fft, shape),
        targets={"torch-compile": target} if target else {"torch": 1.0},
        tolerance=1e-3,
        bytes_needed=6 * 4 * math.prod(shape),
    )


def signals(shape: Shape) -> np.ndarray:
    """Noise, a tooth-passing tone and an offset."""
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    x += 3 + 2 * np.sin(np.arange(shape[-1], dtype=np.float32) * 0.0653)
    return x


def _jtool(shape: Shape, wrap: Wrap) -> Side:
    x, function = jnp.asarray(signals(shape)), wrap(partial(extract, sample_rate=RATE))
    return Side(lambda: function(x).block_until_ready(), lambda: np.asarray(function(x)))


def _numpy(shape: Shape) -> Side:
    from jtool.benchmark.peers import features_numpy

    threads = ThreadPoolExecutor(usable_cores())
    run = partial(features_numpy.extract, signals(shape), RATE, threads.map)
    return Side(run, run)


def _torch(shape: Shape, *, compiled: bool = False) -> Side:
    import torch

    from jtool.benchmark.peers.features_torch import extractor

    x, function = torch.from_numpy(signals(shape)).to(torch_device()), extractor(compiled=compiled)
    return Side(lambda: synchronize(function(x, RATE)), lambda: function(x, RATE).cpu().numpy())


def _fft(shape: Shape) -> Side:
    """One FFT a program: XLA then gives it every core. On a CPU, a cache-sized block at a time."""
    rows = signals(shape).reshape(-1, shape[-1])
    step = len(rows) if on_gpu() else max(16, 2**20 // shape[-1])
    blocks = [jnp.asarray(rows[first : first + step]) for first in range(0, len(rows), step)]
    rfft = jax.jit(jnp.fft.rfft)

    def run() -> None:
        for block in blocks:
            rfft(block).block_until_ready()

    return Side(run)

"""Puts JAX and torch on the same kind of device, at the same precision."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import jax

from jtool.errors import JtoolError

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


def on_gpu() -> bool:
    """Whether JAX, which chooses the device for both sides, has a GPU."""
    return jax.default_backend() == "gpu"


def has_bfloat16_units() -> bool:
    """False only on a CPU that is known to lack them."""
    flags = Path("/proc/cpuinfo")
    return on_gpu() or not flags.exists() or b"bf16" in flags.read_bytes()


@functools.cache
def torch_device() -> "torch.device":
    """The torch device of the kind that JAX uses."""
    import torch

    if on_gpu() and not torch.cuda.is_available():
        raise JtoolError(
            "JAX has a GPU and torch has none: install a CUDA build of torch, "
            "or compare on the CPU with JAX_PLATFORMS=cpu"
        )
    return torch.device("cuda" if on_gpu() else "cpu")


def synchronize(value: T) -> T:
    """Return `value`, from JAX or torch, once the device has finished computing it."""
    if torch_device().type == "cuda":
        import torch

        torch.cuda.synchronize()
    return jax.block_until_ready(value)


def cuda_graph(step: Callable[[], T]) -> Callable[[], T]:
    """On a GPU, `step` captured at its first call and replayed after it; on a CPU, `step` itself.

    `step` must keep its shapes and never read a value back; an optimiser needs `capturable=True`.
    Every call takes exactly one step, so results stay comparable with an eager side's.
    """
    if not on_gpu():
        return step
    import torch

    graph = torch.cuda.CUDAGraph()
    captured: list[T] = []

    def replay() -> T:
        if captured:
            graph.replay()
            return captured[0]
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):  # capture needs a warm-up on a side stream
            first = step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            captured.append(step())
        return first

    return replay


def uses_tf32() -> bool:
    """Whether JAX, as the user has set it, may round the factors of float32 products."""
    precision = jax.config.values["jax_default_matmul_precision"]
    return on_gpu() and precision not in ("highest", "float32")


def configure() -> None:
    """Leave torch room on a GPU, and give it JAX's precision. Call it before JAX computes."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if torch_device().type == "cuda":
        _allow_tf32(uses_tf32())


@contextmanager
def full_precision() -> Iterator[None]:
    """For comparing results: rounding to TF32 changes which nodes a few graphs pool."""
    if not uses_tf32():
        yield
        return
    _allow_tf32(False)
    try:
        with jax.default_matmul_precision("highest"):
            yield
    finally:
        _allow_tf32(True)


def _allow_tf32(allowed: bool) -> None:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed

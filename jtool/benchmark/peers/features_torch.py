"""The features in PyTorch, eager or compiled."""

import math
import warnings
from collections.abc import Callable
from functools import cache

import torch

from jtool.benchmark.peers.features_formulas import describe

BLOCK = 2**20  # samples; on a CPU, blocks spare the allocator and the cache
LONG_ROWS, LONG_BLOCK = 32, 2**22  # each FFT is planned anew, which compiled code gains by sharing
TINY = 1e-30  # keeps the gradient of a square root finite at 0

warnings.filterwarnings("ignore", "Torchinductor does not support code generation for complex")


def extractor(*, compiled: bool = False) -> Callable[[torch.Tensor, float], torch.Tensor]:
    """The function `[..., samples], rate` → `[..., 30]`, which autograd can differentiate."""
    block = torch.compile(_block, dynamic=False) if compiled else _block

    def extract(x: torch.Tensor, rate: float) -> torch.Tensor:
        rows = x.reshape(-1, x.shape[-1])
        step = _block_rows(*rows.shape, compiled) if x.is_cpu else len(rows)
        return torch.cat([block(part, rate) for part in rows.split(step)]).view(*x.shape[:-1], -1)

    return extract


@cache
def _block_rows(rows: int, samples: int, compiled: bool) -> int:
    """If it can be, a divisor of `rows`: blocks of one size are compiled once."""
    least = min(LONG_ROWS, LONG_BLOCK // samples) if compiled else 1
    wanted = min(max(BLOCK // samples, least, 1), rows)
    even = [step for step in range(-(-wanted // 2), 2 * wanted + 1) if rows % step == 0]
    return min(even, key=lambda step: abs(math.log(step / wanted)), default=wanted)


def _block(x: torch.Tensor, rate: float) -> torch.Tensor:
    root = (lambda a: (a + TINY).sqrt()) if x.requires_grad else torch.sqrt
    return describe(torch, _amplitudes, root, x, rate)


def _amplitudes(z: torch.Tensor) -> torch.Tensor:
    """Faster than the complex `abs`, and open to the compiler."""
    real, imaginary = torch.view_as_real(torch.fft.rfft(z)).unbind(-1)
    power = torch.addcmul(real * real, imaginary, imaginary)
    if z.requires_grad:
        return (power + TINY).sqrt() / z.shape[-1]
    return power.sqrt_().div_(z.shape[-1])

"""The features in PyTorch, eager or compiled."""

from collections.abc import Callable

import torch

from jtool.benchmark.peers.features_formulas import describe

BLOCK = 2**20  # samples; on a CPU, blocks spare the allocator and the cache


def extractor(*, compiled: bool = False) -> Callable[[torch.Tensor, float], torch.Tensor]:
    """The function `[..., samples], rate` → `[..., 30]`."""
    block = torch.compile(_block, dynamic=False) if compiled else _block

    def extract(x: torch.Tensor, rate: float) -> torch.Tensor:
        rows = x.reshape(-1, x.shape[-1])
        step = max(1, BLOCK // x.shape[-1]) if x.is_cpu else len(rows)
        return torch.cat([block(part, rate) for part in rows.split(step)]).view(*x.shape[:-1], -1)

    return extract


def _block(x: torch.Tensor, rate: float) -> torch.Tensor:
    return describe(torch, _amplitudes, x, rate)


def _amplitudes(z: torch.Tensor) -> torch.Tensor:
    """Faster than the complex `abs`, and open to the compiler."""
    real, imaginary = torch.view_as_real(torch.fft.rfft(z)).unbind(-1)
    return torch.addcmul(real * real, imaginary, imaginary).sqrt_().div_(z.shape[-1])

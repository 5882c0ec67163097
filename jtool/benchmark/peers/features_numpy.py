"""The features in NumPy and SciPy, in blocks that stay in the cache."""

from collections.abc import Callable

import numpy as np
import scipy.fft

from jtool.benchmark.peers.features_formulas import describe

BLOCK = 2**17  # samples


def extract(x: np.ndarray, rate: float, apply: Callable = map) -> np.ndarray:
    """`[..., samples]` → `[..., 30]`. Give a thread pool's `map` to use every core."""
    rows = x.reshape(-1, x.shape[-1])
    step = max(4, BLOCK // x.shape[-1])  # SciPy's FFT fills its vector registers with four rows
    blocks = [rows[first : first + step] for first in range(0, len(rows), step)]
    if len(blocks) == 1:
        apply = map
    parts = apply(lambda block: describe(np, _amplitudes, np.sqrt, block, rate), blocks)
    return np.concatenate(list(parts)).reshape(*x.shape[:-1], -1)


def _amplitudes(z: np.ndarray) -> np.ndarray:
    return np.abs(scipy.fft.rfft(z, norm="forward"))

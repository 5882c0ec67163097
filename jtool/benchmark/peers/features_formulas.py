"""The 30 features for NumPy and PyTorch alike, with every product that can be shared, shared."""

from collections.abc import Callable
from types import ModuleType
from typing import Any


def describe(
    xp: ModuleType,
    amplitudes: Callable[[Any], Any],
    root: Callable[[Any], Any],
    x: Any,
    rate: float,
) -> Any:
    """Features `[row, 30]` of `x[row, sample]` in the library `xp`.

    `amplitudes` is |rfft| / N, and `root` is the square root of values that can be 0.
    """
    n = x.shape[-1]
    k = n // 2 + 1
    dot = xp.linalg.vecdot

    mean, high, low = x.mean(-1), xp.amax(x, -1), xp.amin(x, -1)
    z = x - mean[:, None]
    square = z * z
    variance = square.mean(-1)
    std, rms, peak = xp.sqrt(variance), xp.sqrt(variance + mean**2), xp.maximum(high, -low)
    size = xp.abs(x)
    mean_abs, root_amplitude = size.mean(-1), root(size).mean(-1) ** 2

    s = amplitudes(z)
    s[:, 0] = xp.abs(mean)
    f = xp.arange(k, dtype=x.dtype, device=x.device) / n
    level = s.mean(-1)
    centroid = dot(s, f) / (k * level)
    d = f - centroid[:, None]
    d2 = d * d
    sd2 = s * d2
    c2, c3, c4 = sd2.mean(-1), dot(sd2, d) / k, dot(sd2, d2) / k
    f2 = c2 + centroid**2 * level
    f4 = c4 + centroid * (4 * c3 + centroid * (6 * c2 + centroid**2 * level))
    deviation = xp.sqrt(c2)
    e = s - level[:, None]
    e2 = e * e
    a2 = e2.mean(-1)

    columns = [
        *(mean, std, variance, rms, mean_abs, high, low, high - low),
        dot(square, z) / (n * variance * std),
        dot(square, square) / (n * variance**2),
        *(root_amplitude, peak / rms, peak / mean_abs, peak, rms / mean_abs),
        *(peak / root_amplitude, (high - low) / rms, level, rate * centroid, rate * deviation),
        dot(s, root(xp.abs(d))) / (k * xp.sqrt(deviation)),
        rate * xp.sqrt(f4 / f2),
        f2 / xp.sqrt(level * f4),
        *(deviation / centroid, c3 / (c2 * deviation), c4 / c2**2, k * f2**2 / f4, a2),
        dot(e2, e) / (k * a2 * xp.sqrt(a2)),
        dot(e2, e2) / (k * a2**2),
    ]
    return xp.stack(columns, -1)

"""The 30 features, from a signal's moments."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jtool import _cpu
from jtool._cpu.features import in_groups
from jtool.features.moments import Moments
from jtool.features.names import NAMES
from jtool.features.numerics import ratio, root

_FREQUENCIES = ("spectral_centroid", "frequency_deviation", "fourth_moment_frequency")


def describe(m: Moments, length: int | Array) -> Array:
    """Features `[row, 30]` of signals of `length` samples, at a sample rate of 1."""
    lines = jnp.asarray(length // 2 + 1, m.mean.dtype)
    columns = _temporal(m) | _spectral(m, lines)
    missing = jnp.isnan(m.mean)[None]  # XLA's extremes skip a NaN

    def stack(*features: Array) -> Array:
        return jnp.where(missing, jnp.nan, jnp.stack(features))

    return _cpu.choose(in_groups(stack), stack, *(columns[name] for name in NAMES)).T


def in_hertz(features: Array, sample_rate: ArrayLike) -> Array:
    """What `describe` gave, at the real sample rate, which cancels in all but three features."""
    is_frequency = np.isin(NAMES, _FREQUENCIES)[None]
    return features * jnp.where(is_frequency, jnp.asarray(sample_rate, features.dtype), 1)


def _temporal(m: Moments) -> dict[str, Array]:
    m2, m3, m4, mean_abs, mean_root = m.signal
    rms = m.unit * root((m.mean / m.unit) ** 2 + m2)
    peak = jnp.maximum(m.high, -m.low)
    return {
        "mean": m.mean,
        "std": m.unit * root(m2),
        "variance": m.unit * (m.unit * m2),
        "rms": rms,
        "mean_abs": mean_abs,
        "max": m.high,
        "min": m.low,
        "peak_to_peak": m.high - m.low,
        "skewness": _standardised(m3, m2, root(m2)),
        "kurtosis": _standardised(m4, m2, m2),
        "root_amplitude": mean_root**2,
        "crest_factor": ratio(peak, rms),
        "impulse_factor": ratio(peak, mean_abs),
        "peak": peak,
        "form_factor": ratio(rms, mean_abs),
        "clearance_factor": ratio(peak, mean_root**2),
        "shape_factor": ratio(m.high - m.low, rms),
    }


def _spectral(m: Moments, lines: Array) -> dict[str, Array]:
    unit, level, centroid = m.unit, m.level, m.centroid
    c2, c3, c4, c_half, a2, a3, a4 = m.spectrum
    # Moments about 0 follow from the central ones without cancellation, since f ≥ 0.
    f2 = c2 + centroid**2 * level
    f4 = c4 + centroid * (4 * c3 + centroid * (6 * c2 + centroid**2 * level))
    deviation = jnp.sqrt(unit) * root(c2)
    return {
        "spectral_mean": unit * level,
        "spectral_centroid": centroid,
        "frequency_deviation": deviation,
        "frequency_spread": ratio(unit * c_half, root(deviation)),
        "fourth_moment_frequency": root(ratio(f4, f2)),
        "spectral_form_factor": ratio(f2, root(level) * root(f4)),
        "frequency_variation": ratio(deviation, centroid),
        "frequency_skewness": _standardised(c3, c2, deviation),
        "frequency_kurtosis": _standardised(c4, c2, unit * c2),
        "energy_concentration": unit * lines * f2 * ratio(f2, f4),
        "amplitude_variance": (unit * level) ** 2 * a2,
        "amplitude_skewness": _standardised(a3, a2, root(a2)),
        "amplitude_kurtosis": _standardised(a4, a2, a2),
    }


def _standardised(moment: Array, variance: Array, rest: Array) -> Array:
    """`moment / (variance * rest)`, without the product, which can underflow."""
    return ratio(ratio(moment, variance), rest)

"""The 30 features of rows `[row, sample]`, of which the first `length` samples count.

Every sum runs over a signal that is centred and divided by its range, and over frequencies in
cycles per sample, so that neither units nor an offset cost float32 its range or its digits.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jtool.features.names import NAMES
from jtool.features.numerics import ratio, root, sums

Length = int | Array


def describe(
    x: Array, length: Length, sample_rate: Array, transform: Callable[[Array], Array]
) -> Array:
    """Features `[row, 30]`. `transform` gives the lines of the rows' real DFT, in any phase."""
    n = jnp.asarray(length, x.dtype)
    first = x[:, :1]
    x = _keep(x, length, first)
    high, low = x.max(-1), x.min(-1)
    # Measured from the first sample, a constant centres to exactly 0 and an offset drops out.
    shift = sums(x - first)[0] / n
    mean = first[:, 0] + shift
    peak = jnp.maximum(high, -low)
    unit = lax.stop_gradient(jnp.where(high > low, high - low, jnp.where(peak > 0, peak, 1)))
    z = _keep((x - first - shift[:, None]) * (1 / unit)[:, None], length)

    size = _keep(jnp.abs(x), length)
    square = z * z
    m2, m3, m4, mean_abs, mean_root = (
        total / n for total in sums(square, square * z, square * square, size, root(size))
    )
    std = unit * root(m2)
    rms = unit * root((mean / unit) ** 2 + m2)
    columns = {
        "mean": mean,
        "std": std,
        "variance": unit * (unit * m2),
        "rms": rms,
        "mean_abs": mean_abs,
        "max": high,
        "min": low,
        "peak_to_peak": high - low,
        "skewness": _standardised(m3, m2, root(m2)),
        "kurtosis": _standardised(m4, m2, m2),
        "root_amplitude": mean_root**2,
        "crest_factor": ratio(peak, rms),
        "impulse_factor": ratio(peak, mean_abs),
        "peak": peak,
        "form_factor": ratio(rms, mean_abs),
        "clearance_factor": ratio(peak, mean_root**2),
        "shape_factor": ratio(high - low, rms),
    }
    lines = transform(z)
    s = root(lines.real**2 + lines.imag**2) * (1 / n)
    # Centring emptied line 0, which is the mean.
    s = jnp.where(_index(s) == 0, jnp.abs(mean / unit)[:, None], s)
    columns |= _spectral(s, length, unit, sample_rate)
    return jnp.stack([columns[name] for name in NAMES], axis=-1)


def _spectral(s: Array, length: Length, unit: Array, rate: Array) -> dict[str, Array]:
    """The features of the spectrum `unit * s`."""
    lines = length // 2 + 1
    k = jnp.asarray(lines, s.dtype)
    s = _keep(s, lines)
    f = _index(s).astype(s.dtype) * (1 / jnp.asarray(length, s.dtype))
    level, moment = (total / k for total in sums(s, s * f))
    centroid = ratio(moment, level)

    d = f - centroid[:, None]
    e = _keep(s - level[:, None], lines)
    sd2, e2 = s * d * d, e * e
    c2, c3, c4, c_half, a2, a3, a4 = (
        total / k
        for total in sums(sd2, sd2 * d, sd2 * d * d, s * root(jnp.abs(d)), e2, e2 * e, e2 * e2)
    )
    # Moments about 0 follow from the central ones without cancellation, since f ≥ 0.
    f2 = c2 + centroid**2 * level
    f4 = c4 + centroid * (4 * c3 + centroid * (6 * c2 + centroid**2 * level))
    scale = jnp.sqrt(unit)
    deviation = scale * root(c2)
    return {
        "spectral_mean": unit * level,
        "spectral_centroid": rate * centroid,
        "frequency_deviation": rate * deviation,
        "frequency_spread": ratio(unit * c_half, root(deviation)),
        "fourth_moment_frequency": rate * root(ratio(f4, f2)),
        "spectral_form_factor": ratio(f2, root(level) * root(f4)),
        "frequency_variation": ratio(deviation, centroid),
        "frequency_skewness": _standardised(c3, c2, deviation),
        "frequency_kurtosis": _standardised(c4, c2, unit * c2),
        "energy_concentration": unit * k * f2 * ratio(f2, f4),
        "amplitude_variance": unit * (unit * a2),
        "amplitude_skewness": _standardised(a3, a2, root(a2)),
        "amplitude_kurtosis": _standardised(a4, a2, a2),
    }


def _standardised(moment: Array, variance: Array, rest: Array) -> Array:
    """`moment / (variance * rest)`, without the product, which can underflow."""
    return ratio(ratio(moment, variance), rest)


def _index(x: Array) -> Array:
    return jnp.arange(x.shape[-1])[None]


def _keep(x: Array, count: Length, fill: Array | int = 0) -> Array:
    """`x` with `fill` after the first `count` columns."""
    if isinstance(count, int) and count == x.shape[-1]:
        return x
    return jnp.where(_index(x) < count, x, fill)

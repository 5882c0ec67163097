"""The gradient of `moments` in closed form, which the tests compare with automatic differentiation.

It is a polynomial in each sample, plus the inverse transform of the spectrum's phases, each weighed
by a polynomial in the line's frequency and amplitude.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool.features.moments import Moments, Order, Sums, Transform, amplitudes, line_sums
from jtool.features.numerics import extremes, ratio, root, typical


def gradient(
    x: Array,
    m: Moments,
    by: Moments,
    *,
    transform: Transform,
    sums: Sums,
    order: Order,
    adjoint: Callable[[Array, Array], Array],
    first_at: Callable[[Array, Sequence[Array]], Array],
) -> Array:
    """A loss's gradient by `x`, from `m = moments(x)` and the loss's gradient `by` those moments.

    `adjoint` is that of `transform` over the length, for real and imaginary parts.
    `first_at(x, values)` finds each row's values in it.
    """
    m, by = jax.tree.map(lambda a: a[..., None], (m, by))
    n, origin, gain = x.shape[1], typical(x), 1 / m.unit
    dft = transform(x - origin)
    by_mean, by_dft = _through_spectrum(dft, n, m, by, sums, order)

    (m2, m3, *_), (by_m2, by_m3, by_m4, by_abs, by_root) = m.signal, by.signal
    z = (x - origin) * gain - dft[:, :1].real / n * gain
    central = z * (2 * by_m2 + z * (3 * by_m3 + z * (4 * by_m4))) - (
        3 * by_m3 * m2 + 4 * by_m4 * m3
    )
    smooth = central * gain + _signed(x, by_abs + by_root * _root_slope(x)) + (by.mean + by_mean)

    top, bottom = first_at(x, extremes(x))[..., None]
    column = jnp.arange(n, dtype=top.dtype)[None]
    peaks = jnp.where(column == top, by.high, 0) + jnp.where(column == bottom, by.low, 0)
    return smooth * (1 / n) + peaks + adjoint(*by_dft) * gain


def _through_spectrum(
    dft: Array, n: int, m: Moments, by: Moments, sums: Sums, order: Order
) -> tuple[Array, list[Array]]:
    """The gradient by the mean, which is line 0, and by both parts of the spectrum of x / unit."""
    k, gain, per_level = n // 2 + 1, 1 / m.unit, ratio(jnp.ones_like(m.level), m.level)
    (c2, c3, _, _, a2, a3, a4), (by_c2, by_c3, by_c4, by_half, by_a2, by_a3, by_a4) = (
        m.spectrum,
        by.spectrum,
    )
    scale = gain / n
    lines, line_0 = amplitudes(dft[:, order[0]], scale), jnp.abs(m.mean * gain)

    def distance(line: Array | np.ndarray) -> Array:
        return line.astype(lines.dtype) * (1 / n) - m.centroid

    def drifts(s: Array, d: Array) -> tuple[Array, Array]:
        """The slopes of s d² and of s √|d| in d."""
        return 2 * s * d, ratio(0.5 * s * root(jnp.abs(d)), d)

    drift = line_sums(sums, order, lambda s, column: drifts(s, distance(column + 1)), lines)[
        ..., None
    ]
    c2_drift, half_drift = (drift + jnp.stack(drifts(line_0, -m.centroid))) * (1 / k)
    by_centroid = by.centroid - by_c2 * c2_drift - 3 * by_c3 * c2 - 4 * by_c4 * c3
    by_centroid -= by_half * half_drift
    by_level = (
        by.level - (2 * by_a2 * a2 + 3 * by_a3 * (a3 + a2) + 4 * by_a4 * (a4 + a3)) * per_level
    )

    def by_line(s: Array, d: Array) -> Array:
        e = (s - m.level) * per_level
        in_d = d * (by_centroid * per_level + d * (by_c2 + d * (by_c3 + d * by_c4)))
        in_e = e * (2 * by_a2 + e * (3 * by_a3 + e * (4 * by_a4))) * per_level
        return (by_level + in_d + in_e + by_half * root(jnp.abs(d))) * (1 / k)

    line, size = jnp.arange(k)[None] if order[1] is None else order[1], amplitudes(dft, scale)
    weight = jnp.where(line == 0, 0, by_line(size, distance(line)))
    per_size = ratio(jnp.ones_like(size), size)
    by_mean = _signed(m.mean, by_line(line_0, -m.centroid) * gain)
    return by_mean, [weight * (part * scale * per_size) for part in (dft.real, dft.imag)]


def _signed(x: Array, value: Array) -> Array:
    """`value` times the slope of |x|, which JAX takes to be 1 at 0."""
    return jnp.where(x >= 0, value, -value)


def _root_slope(x: Array) -> Array:
    """The slope of `root` at |x|."""
    return jnp.where(x == 0, 0, 0.5 * lax.rsqrt(jnp.abs(x)))

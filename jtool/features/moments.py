"""The passes over the samples: rows `[row, sample]` become the few moments that features need.

Sums run over a signal that is centred and divided by its range, and over frequencies in cycles
per sample, so that neither units nor an offset cost float32 its range or its digits.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool.features.numerics import extremes, ratio, root, typical

Terms = Callable[[Array, Array], Sequence[Array]]  # values and their column numbers → summands
Sums = Callable[..., Array]  # like `plain_sums`
Transform = Callable[[Array], Array]  # rows → their real DFT
# Where a DFT has the lines after line 0, and each column's line if they are not in order.
Order = tuple[slice, np.ndarray | None]
IN_ORDER: Order = (slice(1, None), None)


class Moments(NamedTuple):
    """Rows are the last axis. z is (x − mean) / unit, and s is the spectrum of x / unit."""

    mean: Array
    high: Array
    low: Array
    unit: Array
    signal: Array  # the means of z², z³, z⁴, |x| and √|x|
    level: Array  # the mean of s
    centroid: Array
    # The means of s d², s d³, s d⁴, s √|d|, e², e³, e⁴, for d = f − centroid and e = s / level − 1.
    spectrum: Array

    @classmethod
    def of_stack(cls, stack: Any) -> "Moments":
        """The moments in their `vstack`, `[COUNT, row]`, or in a list of its parts."""
        mean, high, low, unit = stack[:4]
        return cls(mean, high, low, unit, stack[4:9], stack[9], stack[10], stack[11:])


COUNT = 18


def plain_sums(terms: Terms, x: Array, columns: Any = None) -> Array:
    """Each term's sum over the columns, `[term, row]`. `columns` may number them anew."""
    numbers = _columns(x) if columns is None else columns
    return jnp.stack([term.sum(1) for term in terms(x, numbers)])


def line_sums(sums: Sums, order: Order, terms: Terms, lines: Array) -> Array:
    """`sums` over the lines after line 0, where column 0 stands for line 1."""
    place, numbers = order
    return sums(terms, lines) if numbers is None else sums(terms, lines, numbers[:, place] - 1)


def moments(
    x: Array,
    length: Array | None = None,
    *,
    transform: Transform = jnp.fft.rfft,
    sums: Sums = plain_sums,
    order: Order = IN_ORDER,
) -> Moments:
    """The moments of `x[:, :length]`, where later columns repeat the first.

    Of the transform's phases, only that of line 0 matters.
    """
    samples = x.shape[1] if length is None else length
    n, k = jnp.asarray(samples, x.dtype), jnp.asarray(samples // 2 + 1, x.dtype)

    def within(values: Array, column: Array, count: Array | int) -> Array:
        return values if length is None else jnp.where(column < count, values, 0)

    origin = typical(x) if length is None else x[:, :1]
    high, low = extremes(x)
    unit = lax.stop_gradient(jnp.where(high > low, high - low, jnp.where(high == 0, 1, abs(high))))
    gain = (1 / unit)[:, None]

    # Measured from one of the samples, an offset drops out and a constant is exactly 0.
    dft = transform(x - origin)
    shift = dft[:, :1].real / n
    mean = origin + shift

    def signal_terms(x: Array, column: Array) -> Sequence[Array]:
        z = within((x - origin) * gain - shift * gain, column, samples)
        size, square = within(jnp.abs(x), column, samples), z * z
        return square, square * z, square * square, size, root(size)

    lines = amplitudes(dft[:, order[0]], gain / n)
    lines = within(lines, _columns(lines), samples // 2)

    def over_spectrum(terms: Callable[[Array, Array, Array], Sequence[Array]]) -> Array:
        """Line 0 is the mean, and stands apart, which also leaves a round number of lines."""

        def with_frequency(s: Array, column: Array) -> Sequence[Array]:
            return terms(s, (column + 1).astype(x.dtype) * (1 / n), column)

        line_0 = with_frequency(jnp.abs(mean * gain), jnp.full((1, 1), -1))
        return (line_sums(sums, order, with_frequency, lines) + jnp.stack(line_0)[..., 0]) / k

    level, moment = over_spectrum(lambda s, f, _: (s, s * f))
    centroid, per_level = ratio(moment, level), ratio(jnp.ones_like(level), level)[:, None]

    def spectrum_terms(s: Array, f: Array, column: Array) -> Sequence[Array]:
        d = f - centroid[:, None]
        e = within((s - level[:, None]) * per_level, column, samples // 2)
        sd2, e2 = s * d * d, e * e
        return sd2, sd2 * d, sd2 * d * d, s * root(jnp.abs(d)), e2, e2 * e, e2 * e2

    signal = sums(signal_terms, x) / n
    spectrum = over_spectrum(spectrum_terms)
    return Moments(mean[:, 0], high, low, unit, signal, level, centroid, spectrum)


def amplitudes(dft: Array, scale: Array) -> Array:
    """`abs(dft) * scale`, for a scale that keeps the squares in range. It spares a division."""
    return root(jnp.square(dft.real * scale) + jnp.square(dft.imag * scale))


def _columns(x: Array) -> Array:
    return jnp.arange(x.shape[1])[None]

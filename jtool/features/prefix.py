"""Features at a length that is a traced value, so that one program serves many lengths.

The spectrum is that of the signal itself, not of a zero-padded one. As in a non-uniform FFT (Dutt
and Rokhlin), each of its lines is a weighted sum of a few neighbouring lines of one longer FFT of
fixed size. The weights are a Kaiser–Bessel window, and the signal is first divided by that
window's transform. What this leaves out is as small as float32's rounding. On a grid with coprime
sides that FFT is a two-dimensional one (Good and Thomas), whose short rows stay in the cache.
"""

import math
from functools import partial, reduce
from itertools import count

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool import _cpu
from jtool._cpu.features import strip_sums
from jtool._cpu.lanes import Keep, map_blocks
from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import Moments, moments

LONGEST = 2**26  # samples; `_places` is exact up to here
_TAPS = np.arange(-3, 5)  # the lines that are summed, counted from the one below
_BETA = 2 / 3 * math.pi * len(_TAPS)  # the window's shape, for an FFT 1.5 times the signal's length
_DEGREE = 8  # of the polynomials that stand for the window between two lines


def capacity(length: int) -> int:
    """The buffer size for a signal. There are two sizes per octave."""
    return _room(*_grid(length))


@jax.jit
def extract_prefix(x: Array, length: Array, sample_rate: Array) -> Array:
    """Features `[row, 30]` of `x[:, :length]`.

    `x` is float32 `[row, capacity(length)]`, and each row is filled up with its first sample.
    """
    height, width = _grid(x.shape[1])
    size, length = height * width, length.astype(jnp.int32)
    time = _times(height, width)
    sample = time + length // 2
    inside = (sample >= 0) & (sample < length)
    sample, gain = sample * inside, jnp.where(inside, 1 / _window_transform(time / size), 0)
    cell, sign = _cells(height, width)
    below, fraction = _places(jnp.arange(x.shape[1] // 2 + 1, dtype=jnp.int32), size, length)
    weights = _window(fraction)

    def spectrum(z: Array, keep: Keep = lambda value: value) -> Array:
        grid = keep(jnp.fft.rfft2(keep(_runs(z, sample)[..., 0] * gain))).ravel()
        real, imaginary = (_runs(part, cell)[:, 0] for part in (grid.real, grid.imag))
        fine = keep(lax.complex(real, imaginary * sign))
        return keep((_runs(fine, below, len(_TAPS)) * weights).sum(1))

    def of_row(row: Array, keep: Keep) -> Moments:
        sums = partial(strip_sums, keep)
        return moments(row, length, transform=lambda z: spectrum(z[0], keep)[None], sums=sums)

    by_rows = partial(map_blocks, of_row, most=1)
    found = _cpu.choose(by_rows, partial(moments, length=length, transform=jax.vmap(spectrum)), x)
    return in_hertz(describe(found, length), sample_rate)


def _grid(length: int) -> tuple[int, int]:
    """The smallest of some grids with coprime, FFT-friendly sides that has room for the signal."""
    grids = ((height << i, width) for i in count() for height, width in [(4, 375), (8, 243)])
    return next(grid for grid in grids if _room(*grid) >= length)


def _room(height: int, width: int) -> int:
    """A multiple of 16 keeps the counts of samples and of lines round."""
    return 2 * height * width // 3 // 16 * 16


def _runs(x: Array, starts: Array, size: int = 1) -> Array:
    """`size` values from each start on, along a new last axis. XLA clamps the starts."""
    axes = lax.GatherDimensionNumbers((starts.ndim,), (), (0,))
    return lax.gather(x, starts[..., None], axes, (size,), mode="promise_in_bounds")


# The height is a power of two. Modulo it, a product that wraps around is still right.


def _times(height: int, width: int) -> Array:
    """Each cell's time from the signal's middle: t lies in cell (t mod height, t mod width)."""
    row, column = jnp.indices((height, width), jnp.int32)
    time = column + width * ((row - column) * pow(width, -1, height) & height - 1)
    return jnp.where(2 * time < height * width, time, time - height * width)


def _cells(height: int, width: int) -> tuple[Array, Array]:
    """Where `rfft2` puts each line from the first tap on, and −1 where it has the conjugate."""
    first = np.arange(width, dtype=np.int32)[None] + int(_TAPS[0])
    column = first * pow(height, -1, width) % width
    sign = np.where(column <= width // 2, 1, -1).astype(np.int32)
    line = jnp.arange(height // 2 + 1, dtype=jnp.int32)[:, None] * width + first
    row = line * sign * pow(width, -1, height) & height - 1
    cell = row * (width // 2 + 1) + sign * column % width
    return cell.ravel(), jnp.broadcast_to(sign.astype(np.float32), cell.shape).ravel()


def _places(line: Array, size: int, length: Array) -> tuple[Array, Array]:
    """`line * size / length` as a whole number and a fraction, for lines up to `length / 2`.

    The product fits neither int32 nor float32. Floats give the quotient roughly; what that leaves
    over is small, so integers that wrap around give it exactly.
    """
    line, divisor = jnp.minimum(line, length >> 1), length.astype(jnp.float32)

    def beyond(whole: Array) -> Array:
        return (line * size - whole * length).astype(jnp.float32) / divisor

    rough = (line.astype(jnp.float32) * (size / divisor)).astype(jnp.int32)
    whole = rough + jnp.floor(beyond(rough)).astype(jnp.int32)
    return whole, beyond(whole)


def _window(fraction: Array) -> Array:
    """I₀(β √(1 − (2 d / taps)²)) / exp(β) at each tap's distance d, `[line, tap]`."""
    nodes = np.polynomial.chebyshev.chebpts1(_DEGREE + 1)
    distance = (nodes[:, None] + 1) / 2 - _TAPS
    exact = np.i0(_BETA * np.sqrt(1 - (2 * distance / len(_TAPS)) ** 2)) / math.exp(_BETA)
    highest, *terms = np.polyfit(nodes, exact, _DEGREE).astype(np.float32)[:, None]
    return reduce(lambda total, term: total * (2 * fraction[:, None] - 1) + term, terms, highest)


def _window_transform(cycles: Array) -> Array:
    """taps · sinh(s) / (s exp(β)), in a form in which nothing cancels. exp(−s) is negligible."""
    square = (math.pi * len(_TAPS) * cycles.astype(jnp.float32)) ** 2
    s = jnp.sqrt(_BETA**2 - square)
    return len(_TAPS) / 2 * jnp.exp(-square / (s + _BETA)) / s

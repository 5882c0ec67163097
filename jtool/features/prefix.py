"""Features at a length that is a traced value, so that one program serves many lengths.

The spectrum is that of the signal itself, not of a zero-padded one. As in a non-uniform FFT (Dutt
and Rokhlin), each of its lines is a weighted sum of a few neighbouring lines of one longer FFT of
fixed size. The weights are a Kaiser–Bessel window, and the signal is first divided by that
window's transform. What this leaves out is as small as float32's rounding. On a grid with coprime
sides that FFT is a two-dimensional one (Good and Thomas), whose short rows stay in the cache.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import count
from operator import call

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import Sums, moments, plain_sums

LONGEST = 2**26  # samples; `_places` is exact up to here
_TAPS = np.arange(-3, 5)  # the lines that are summed, counted from the one below
_BETA = 2 / 3 * math.pi * len(_TAPS)  # the window's shape, for an FFT 1.5 times the signal's length
_DEGREE = 8  # of the polynomials that stand for the window between two lines, and for the gain

Apart = Callable[[Callable[[], Array]], Array]  # gives what its argument does


def capacity(length: int) -> int:
    """The buffer size for a signal. There are two sizes per octave."""
    return _room(*_grid(length))


@jax.jit
def extract_prefix(x: Array, length: Array, sample_rate: Array) -> Array:
    """Features `[row, 30]` of `x[:, :length]`.

    `x` is float32 `[row, capacity(length)]`, and each row is filled up with its first sample.
    """
    return features_of_prefix(x, length, sample_rate)


def features_of_prefix(
    x: Array, length: Array, sample_rate: Array, sums: Sums = plain_sums, apart: Apart = call
) -> Array:
    """`extract_prefix`, with a way to sum, and one to keep XLA from fusing a step into the next."""
    length = length.astype(jnp.int32)
    transform = jax.vmap(partial(_spectrum, length=length, apart=apart))
    return in_hertz(
        describe(moments(x, length, transform=transform, sums=sums), length), sample_rate
    )


def _spectrum(z: Array, length: Array, apart: Apart) -> Array:
    """The real DFT of `z[:length]`, up to its phases. The first sample and all later ones are 0."""
    height, width = _grid(len(z))
    size, middle = height * width, length // 2
    scaled = apart(lambda: z * _gain((jnp.arange(len(z), dtype=jnp.int32) - middle) / size))
    sample = _times(height, width) + middle
    grid = jnp.fft.rfft2(_at(scaled, jnp.where((sample >= 0) & (sample < length), sample, 0)))

    def in_order() -> Array:
        cell, sign = _cells(height, width)
        found = _at(grid.ravel(), cell)
        return lax.complex(found.real, found.imag * sign)

    def past_each(fine: Array) -> Array:
        """The signal's line after each fine one. Unlike look-ups, slices are vectorised."""
        fraction = _fractions(jnp.arange(size // 2 + 1, dtype=jnp.int32), size, length)
        taps = [(fine[i : i + len(fraction)], w) for i, w in enumerate(_window(fraction))]
        return lax.complex(sum(f.real * w for f, w in taps), sum(f.imag * w for f, w in taps))

    below = _places(jnp.arange(len(z) // 2 + 1, dtype=jnp.int32), size, length)
    return _at(apart(partial(past_each, apart(in_order))), below)


def _grid(length: int) -> tuple[int, int]:
    """The smallest of some grids with coprime, FFT-friendly sides that has room for the signal."""
    grids = ((height, width << i) for i in count() for height, width in [(375, 4), (243, 8)])
    return next(grid for grid in grids if _room(*grid) >= length)


def _room(height: int, width: int) -> int:
    """A multiple of 16 keeps the counts of samples and of lines round."""
    return 2 * height * width // 3 // 16 * 16


def _at(x: Array, places: Array) -> Array:
    """`x[places]`, for places that are known to lie in it."""
    return x.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _times(height: int, width: int) -> Array:
    """Each cell's time from the signal's middle.

    A row holds every `height`-th sample, and the next row their neighbours, which are then cached.
    The width is a power of two. Modulo it, a product that wraps around is still right.
    """
    row, column = jnp.indices((height, width), jnp.int32)
    time = row + height * (column - row * pow(height, -1, width) & width - 1)
    return jnp.where(2 * time < height * width, time, time - height * width)


def _cells(height: int, width: int) -> tuple[Array, Array]:
    """Where `rfft2` puts each line from the first tap on, and −1 where it has the conjugate.

    Line k lies in cell (k / width mod height, k mod width).
    """
    first = np.arange(height, dtype=np.int32)[None] + int(_TAPS[0])
    line = jnp.arange(width // 2 + 1, dtype=jnp.int32)[:, None] * height + first
    row, column = first * pow(width, -1, height) % height, line & width - 1
    stored = column <= width // 2
    cell = jnp.where(stored, row, -row % height) * (width // 2 + 1)
    cell += jnp.where(stored, column, width - column)
    return cell.ravel(), jnp.where(stored, np.float32(1), np.float32(-1)).ravel()


# Below, a product of two counts fits neither int32 nor float32. Floats give a quotient roughly;
# what that leaves over is small, so integers that wrap around give it exactly.


def _places(line: Array, size: int, length: Array) -> Array:
    """`line * size // length`: the fine line below each of the signal's, up to `length / 2`."""
    line, divisor = jnp.minimum(line, length >> 1), length.astype(jnp.float32)
    rough = (line.astype(jnp.float32) * (size / divisor)).astype(jnp.int32)
    beyond = (line * size - rough * length).astype(jnp.float32)
    return rough + jnp.floor(beyond / divisor).astype(jnp.int32)


def _fractions(fine: Array, size: int, length: Array) -> Array:
    """How far past each fine line lies the line of the signal that is nearest to `fine + 1 / 2`."""
    divisor = length.astype(jnp.float32)
    rough = (fine.astype(jnp.float32) * (divisor / size)).astype(jnp.int32)
    beyond = rough * size - fine * length
    excess = jnp.round((beyond.astype(jnp.float32) - divisor / 2) / size).astype(jnp.int32)
    return (beyond - excess * size).astype(jnp.float32) / divisor


def _window(fraction: Array) -> list[Array]:
    """I₀(β √(1 − (2 d / taps)²)) / exp(β) at each tap's distance d."""
    nodes = np.polynomial.chebyshev.chebpts1(_DEGREE + 1)
    distance = (nodes[:, None] + 1) / 2 - _TAPS
    exact = np.i0(_BETA * np.sqrt(1 - (2 * distance / len(_TAPS)) ** 2)) / math.exp(_BETA)
    return [_polynomial(terms, 2 * fraction - 1) for terms in np.polyfit(nodes, exact, _DEGREE).T]


def _gain(cycles: Array) -> Array:
    """One over the window's transform, taps · sinh(s) / (s exp(β)), up to a third of a cycle."""
    squares = (np.polynomial.chebyshev.chebpts1(_DEGREE + 1) + 1) / 2
    s = np.sqrt(_BETA**2 - (math.pi * len(_TAPS) / 3) ** 2 * squares)
    exact = s * math.exp(_BETA) / (len(_TAPS) * np.sinh(s))
    return _polynomial(np.polyfit(squares, exact, _DEGREE), (3 * cycles.astype(jnp.float32)) ** 2)


def _polynomial(terms: np.ndarray, x: Array) -> Array:
    return reduce(lambda total, term: x * total + term, terms.astype(np.float32))

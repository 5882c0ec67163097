"""Features at a length that is a traced value, so that one program serves many lengths.

Bluestein's chirp-z transform writes the DFT of any length as a cyclic correlation, which FFTs of
one fixed size compute: the spectrum is that of the signal itself, not of a zero-padded one. On a
grid with coprime sides the correlation is a two-dimensional one (Agarwal and Cooley), so that many
short FFTs, which stay in the cache, take the place of one long one.
"""

from itertools import count

import jax
import jax.numpy as jnp
from jax import Array, lax

from jtool.features import cpu
from jtool.features.formulas import describe, in_hertz
from jtool.features.moments import Moments, moments, plain_sums

LONGEST = 2**26  # samples; `_chirp` is exact up to here


def capacity(length: int) -> int:
    """The buffer size for a signal. There are two sizes per octave."""
    return _room(*_grid(length))


@jax.jit
def extract_prefix(x: Array, length: Array, sample_rate: Array) -> Array:
    """Features `[row, 30]` of `x[:, :length]`.

    `x` is float32 `[row, capacity(length)]`, and each row is filled up with its first sample.
    """
    height, width = _grid(x.shape[1])
    size, lines = height * width, x.shape[1] // 2 + 1
    # Place p of the cycle lies in cell (p mod height, p mod width). The product may wrap around,
    # which changes nothing modulo a power of two.
    row, column = jnp.arange(height)[:, None], jnp.arange(width)[None]
    place = column + width * ((row - column) * pow(width, -1, height) % height)
    # Line k comes out at place k, and sample n goes in at place −n.
    line = jnp.arange(lines)
    cell = line % height * width + line % width
    sample = jnp.where(size - place < length, size - place, 0)

    chirp = _chirp(jnp.where(place < lines, place, size - place), length)
    kernel = jnp.fft.fft2(chirp)

    def transform(z: Array) -> list[Array]:
        """`z` is measured from its first sample, which therefore fills the empty cells with 0."""
        correlation = jnp.fft.ifft2(jnp.fft.fft2(_take(z[0], sample) * chirp).conj() * kernel)
        return [_take(correlation.ravel(), cell)[None]]

    def one(number: Array) -> Moments:
        sums = cpu.strip_sums if cpu.on_cpu() else plain_sums
        return moments(_take(x, number[None]), length, transform=transform, sums=sums)

    found = lax.map(one, jnp.arange(len(x)))
    return in_hertz(describe(jax.tree.map(lambda a: a[..., 0].T, found), length), sample_rate)


def _grid(length: int) -> tuple[int, int]:
    """The smallest of some grids with coprime, FFT-friendly sides that holds the correlation."""
    grids = ((height << i, width) for i in count() for height, width in [(4, 375), (8, 243)])
    return next(grid for grid in grids if _room(*grid) >= length)


def _room(height: int, width: int) -> int:
    """N samples and N / 2 lines need 3 N / 2 places. A multiple of 16 keeps both counts round."""
    return 2 * height * width // 3 // 16 * 16


def _take(x: Array, index: Array) -> Array:
    return x.at[index].get(mode="clip")


def _chirp(n: Array, length: Array) -> Array:
    """exp(iπ n² / length), exact for n below `length`, and of modulus 1 beyond.

    n² fits neither int32 nor float32. Floats give its quotient by the period roughly; what that
    leaves over is small, so integers that wrap around give it exactly.
    """
    n, period = n.astype(jnp.uint32), 2 * length.astype(jnp.uint32)
    turns = (n.astype(jnp.float32) ** 2 / period.astype(jnp.float32)).astype(jnp.uint32)
    rest = lax.bitcast_convert_type(n * n - turns * period, jnp.int32) % period.astype(jnp.int32)
    angle = rest.astype(jnp.float32) * (jnp.pi / length.astype(jnp.float32))
    return lax.complex(jnp.cos(angle), jnp.sin(angle))

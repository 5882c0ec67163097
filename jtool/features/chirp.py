"""Features at a length that is a traced value, so that one program serves many lengths.

Bluestein's chirp-z transform writes the DFT of any length as a convolution, which FFTs of one
fixed size compute. The spectrum is that of the signal itself, not of a zero-padded one.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jtool.features.formulas import describe

LONGEST = 2**26  # samples; `_chirp` is exact up to here


def capacity(length: int) -> int:
    """The buffer size for a signal: one of three per octave, each giving a fast FFT."""
    needed = max(length + length // 2, 1536)
    octave = 1 << (needed - 1).bit_length() - 3
    size = next(step * octave for step in (5, 6, 8) if step * octave >= needed)
    return (2 * size + 1) // 3


@jax.jit
def extract_prefix(x: Array, length: Array, sample_rate: Array) -> Array:
    """Features `[row, 30]` of `x[:, :length]`, for `x` of shape `[row, capacity(length)]`."""
    room = x.shape[-1]
    lines = room // 2 + 1
    size = room + lines - 1
    chirp = _chirp(room, length)
    kernel = jnp.fft.fft(jnp.concatenate([chirp[:lines], chirp[:0:-1]]))

    def transform(z: Array) -> Array:
        return jnp.fft.ifft(jnp.fft.fft(z * chirp.conj()[None], size) * kernel[None])[:, :lines]

    return describe(x, length, sample_rate, transform)


def _chirp(count: int, length: Array) -> Array:
    """exp(iπ n² / length) for n below `count`.

    n² fits neither int32 nor float32. Floats give its quotient by the period roughly; what that
    leaves over is small, so integers that wrap around give it exactly.
    """
    n = jnp.arange(count, dtype=jnp.uint32)
    period = 2 * length.astype(jnp.uint32)
    turns = (n.astype(jnp.float32) ** 2 / period.astype(jnp.float32)).astype(jnp.uint32)
    rest = lax.bitcast_convert_type(n * n - turns * period, jnp.int32) % period.astype(jnp.int32)
    angle = rest.astype(jnp.float32) * (jnp.pi / length.astype(jnp.float32))
    return lax.complex(jnp.cos(angle), jnp.sin(angle))

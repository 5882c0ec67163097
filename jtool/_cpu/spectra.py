"""Real DFTs of a block of rows, and their adjoints, for the lengths at which XLA's own is slow.

That is fast for four rows at a time that fit the cache and whose length has only small factors.
It also works out its tables anew in every call; here they are constants of the program.
"""

import math
from functools import cached_property
from itertools import count

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jtool._cpu.lanes import Keep

Pair = tuple[Array, Array]  # real and imaginary parts

ROWS = 4  # fill the FFT's vector registers
_LONG = 2**16  # samples, of which four rows overflow the cache
_SHORT = 2**12  # samples, up to which no other transform gains on a few rows
_LONGEST = 2**22  # samples; the constants are as large as a signal
_PARTS = range(6, 101)  # of a `Split`
_LARGE_FACTOR = 5000  # from which `Chirp` gains even on many rows


class Whole:
    """XLA's own transform of `n` samples.

    Column 0 is line 0. The columns `distinct` hold each other line once, or its conjugate.
    """

    def __init__(self, n: int) -> None:
        self.n, self.distinct = n, slice(1, n // 2 + 1)

    @cached_property
    def lines(self) -> np.ndarray | None:
        """Each column's line, and 0 for one that repeats another; `None` if they are in order."""
        return None

    def forward(self, keep: Keep, x: Array) -> Array:
        """The transform of each row."""
        return keep(jnp.fft.rfft(keep(x)))

    def adjoint(self, keep: Keep, real: Array, imaginary: Array) -> Array:
        """The real part of the sum of each column's wave, over `n`. Line 0 must be 0."""
        share = jnp.where(2 * jnp.arange(real.shape[1])[None] == self.n, 1, 0.5).astype(real.dtype)
        return keep(jnp.fft.irfft(keep(lax.complex(real * share, imaginary * share)), self.n))


class Split(Whole):
    """One step of Cooley and Tukey as a matrix product, which leaves short FFTs of one row's parts.

    Column `(h, m)` is line `h + parts * m`; sums over the spectrum do not need the lines in order.
    """

    def __init__(self, n: int, parts: int) -> None:
        self.n, self.parts, self.shape = n, parts, (parts // 2 + 1, n // parts)
        start = (self.shape[1] + 1) // 2  # row 0 is its own mirror image, as is that of parts / 2
        self.distinct = slice(start, start + n // 2)
        step = _waves(self.shape[0], parts, parts)
        self.step, self.twiddles = np.vstack([step.real, step.imag]), _waves(*self.shape, n)

    @cached_property
    def lines(self) -> np.ndarray:
        h, m = np.indices(self.shape, np.int32).reshape(2, -1)
        line, lines = (h + self.parts * m)[self.distinct], np.zeros_like(h)
        lines[self.distinct] = np.minimum(line, self.n - line)
        return lines[None]

    def forward(self, keep: Keep, x: Array) -> Array:
        a, b = jnp.split(_product(keep, self.step, x.reshape(self.parts, -1)), 2)
        return keep(jnp.fft.fft(keep(lax.complex(*_times((a, b), self.twiddles))))).reshape(1, -1)

    def adjoint(self, keep: Keep, real: Array, imaginary: Array) -> Array:
        conjugate = keep(jnp.fft.fft(keep(lax.complex(real, -imaginary).reshape(self.shape))))
        a, b = _times((conjugate.real, conjugate.imag), self.twiddles)
        return _product(keep, self.step.T / self.n, jnp.vstack([a, -b])).reshape(1, -1)


class Chirp(Whole):
    """Bluestein's convolution with a chirp, for a length with a large prime factor.

    Only half of the lines are needed, so its FFTs have 1.5 times the length, not twice. Each takes
    its first step as a matrix product, which skips the padding.
    """

    def __init__(self, n: int) -> None:
        super().__init__(n)
        third = 4 * min(-(-n // 2**16), 4)
        least = -(-(n // 2 + 1) // third)
        self.parts, self.width = (
            3 * third,
            next(m for m in count(least) if _factor(m) <= 5 and not m % 8),
        )

    def forward(self, keep: Keep, x: Array) -> Array:
        return keep(lax.complex(*self._sum(keep, (x, None), self.n // 2 + 1)))

    def adjoint(self, keep: Keep, real: Array, imaginary: Array) -> Array:
        return self._sum(keep, (real, -imaginary), self.n)[0] * (1 / self.n)

    def _sum(self, keep: Keep, x: tuple[Array, Array | None], outputs: int) -> Pair:
        """Σ x[j] exp(−2πi jk / n) for each k below `outputs`."""
        (rows, inputs), parts, width = x[0].shape, self.parts, self.width
        taken, given, size = -(-inputs // width), -(-outputs // width), parts * width
        lag = np.where(np.arange(size) < outputs, np.arange(size), np.arange(size) - size)
        kernel = np.fft.fft(self._chirp(lag).conj()).reshape(width, 1, parts).T
        twiddles = _waves(parts, width, size)[:, None]

        def step(matrix: np.ndarray, pair: Pair) -> Pair:
            real = np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
            found = _product(keep, real, jnp.stack(pair).reshape(real.shape[1], -1))
            a, b = found.reshape(2, -1, rows, width)
            return a, b

        def in_parts(part: Array | None) -> Array | None:
            if part is None:
                return None
            padded = keep(jnp.pad(part, [(0, 0), (0, taken * width - inputs)]))
            return padded.reshape(rows, taken, width).swapaxes(0, 1)

        chirp = self._chirp(np.arange(taken * width)).reshape(taken, 1, width)
        y = step(_waves(parts, taken, parts), _times((in_parts(x[0]), in_parts(x[1])), chirp))
        z = keep(jnp.fft.fft(keep(lax.complex(*_times(y, twiddles)))))
        z = keep(jnp.fft.ifft(keep(lax.complex(*_times((z.real, z.imag), kernel)))))
        y = step(
            _waves(given, parts, parts).conj() / parts, _times((z.real, z.imag), twiddles.conj())
        )
        chirp = self._chirp(np.arange(given * width)).reshape(given, 1, width)
        a, b = (
            keep(part.swapaxes(0, 1)).reshape(rows, -1)[:, :outputs] for part in _times(y, chirp)
        )
        return a, b

    def _chirp(self, time: np.ndarray) -> np.ndarray:
        return np.exp(-1j * math.pi / self.n * (time.astype(np.int64) ** 2 % (2 * self.n)))


def transform_for(rows: int, n: int) -> Whole:
    """The fastest transform for so many rows of `n` samples."""
    if n > _LONGEST:
        return Whole(n)
    few = rows < ROWS and n > _SHORT
    parts = [part for part in _PARTS if not n % part]
    if parts and (few or n >= _LONG):
        best = max(math.sqrt(n) / 22, 14)  # more parts make the product dearer, the FFTs cheaper
        return Split(n, min(parts, key=lambda part: abs(math.log(part / best))))
    awkward = _factor(n) > (_PARTS[-1] if few else _LARGE_FACTOR)
    return Chirp(n) if awkward and not parts else Whole(n)


def _factor(n: int) -> int:
    """The largest prime factor."""
    for divisor in range(2, math.isqrt(n) + 1):
        while n > divisor and not n % divisor:
            n //= divisor
    return n


def _waves(height: int, width: int, period: int) -> np.ndarray:
    return np.exp(-2j * math.pi / period * np.outer(range(height), np.arange(width)))


def _times(x: tuple, factor: np.ndarray) -> Pair:
    """A complex product, in parts. The imaginary part of `x` may be `None`."""
    a, b = x
    cos, sin = (np.ascontiguousarray(part, a.dtype) for part in (factor.real, factor.imag))
    return (a * cos, a * sin) if b is None else (a * cos - b * sin, a * sin + b * cos)


def _product(keep: Keep, matrix: np.ndarray, x: Array) -> Array:
    return keep(jnp.matmul(matrix.astype(x.dtype), keep(x), precision="highest"))

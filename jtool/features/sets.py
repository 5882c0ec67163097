"""Optional sets of features. Samples are the last axis, and features take its place.

All are pure JAX, for `jit`, `vmap` and `grad`, and none grows with a signal's length.
"""

from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jtool.errors import JtoolError
from jtool.features.names import by_frequency
from jtool.features.numerics import root
from jtool.features.settings import tooth_passing
from jtool.features.wavelets import filters

_LOBE = 2  # lines on each side of a tone, over which a Hann window spreads it
_SPEED_ERROR = 0.01  # by which a spindle may miss its nominal speed


def band_energies(x: ArrayLike, sample_rate: Any, bands: Sequence[tuple[float, float]]) -> Array:
    """Each signal's energy per sample in frequency bands, `[..., samples]` → `[..., band]`.

    `bands` holds pairs `(low, high)` in Hz, like `sample_rate`. A band has the lines of a Hann
    periodogram from `low` up to, but without, `high`; one that reaches half the sample rate has
    the last line too. The mean is removed, so bands that cover all sum to about the variance.

    >>> import numpy as np
    >>> tone = 2 * np.sin(2 * np.pi * 100 * np.arange(1000) / 1000)
    >>> print(np.array(band_energies(tone, 1000, [(0, 50), (50, 500)])).round(3))
    [0. 2.]
    """
    x, edges = _signals(x), np.asarray(bands, float)
    if edges.ndim != 2 or edges.shape[1] != 2:
        raise JtoolError(f"bands must be pairs (low, high) in Hz, not {bands!r}")
    inside = _lines_between(edges[:, 0], edges[:, 1], x.shape[-1], sample_rate)
    if _is_known(inside) and not inside.any(0).all():
        low, high = edges[inside.any(0).argmin()]
        raise JtoolError(
            f"the band from {low:g} to {high:g} Hz holds no spectral line: with {x.shape[-1]} "
            f"samples, they are {sample_rate / x.shape[-1]:g} Hz apart up to {sample_rate / 2:g} Hz"
        )
    return _energies(x, inside)


def tooth_harmonics(
    x: ArrayLike,
    sample_rate: Any,
    harmonics: int,
    *,
    spindle_rpm: Any = None,
    teeth: Any = None,
    tooth_passing_hz: Any = None,
) -> Array:
    """Amplitudes at multiples of the tooth-passing frequency, `[..., samples]` → `[..., harmonic]`.

    Give `spindle_rpm` and `teeth`, or `tooth_passing_hz`. `harmonics` counts the multiples, from 1.
    Each amplitude is that of a sine with the energy found within 1% of the multiple, or within two
    spectral lines if that is more. The signal must hold at least four tooth passes.

    >>> import numpy as np
    >>> tone = 3 * np.sin(2 * np.pi * 200 * np.arange(1000) / 1000)
    >>> print(np.array(tooth_harmonics(tone, 1000, 3, spindle_rpm=2000, teeth=3)).round(3))
    [0. 3. 0.]
    """
    x, frequency = _signals(x), tooth_passing(tooth_passing_hz, spindle_rpm, teeth)
    lobe = _LOBE * sample_rate / x.shape[-1]
    if known := _is_known(sample_rate, frequency):
        if not frequency >= 2 * lobe:
            raise JtoolError(
                f"{x.shape[-1]} samples at {sample_rate:g} Hz hold fewer than four tooth passes "
                f"at {frequency:g} Hz, too few to tell harmonics apart; use a longer frame"
            )
        if harmonics * frequency >= sample_rate / 2:
            raise JtoolError(
                f"harmonic {harmonics} of {frequency:g} Hz is not below half the sample rate of "
                f"{sample_rate:g} Hz; ask for fewer harmonics"
            )
    xp: Any = np if known else jnp
    centres = xp.arange(1, harmonics + 1) * frequency
    reach = xp.clip(_SPEED_ERROR * centres, lobe, frequency / 2)
    inside = _lines_between(centres - reach, centres + reach, x.shape[-1], sample_rate)
    return root(2 * _energies(x, inside))


def wavelet_energies(
    x: ArrayLike,
    wavelet: str = "db4",
    level: int = 3,
    *,
    mode: Literal["symmetric", "periodization"] = "symmetric",
) -> Array:
    """Each wavelet packet's energy per sample, `[..., samples]` → `[..., 2**level]`.

    That is the sum of its squared coefficients over the signal's length. The packets are those of
    `pywt.WaveletPacket(x, wavelet, mode, level).get_level(level, "freq")`, lowest band first.
    `wavelet` is "haar", "db1" to "db20", "sym2" to "sym10" or "coif1" to "coif5".

    >>> import numpy as np
    >>> print(np.array(wavelet_energies(np.tile([3.0, -1.0], 32), "haar", 2)).round(3))
    [1. 0. 0. 4.]
    """
    x = _signals(x)
    if level < 1:
        raise JtoolError(f"the wavelet level must be at least 1, not {level}")
    if mode not in ("symmetric", "periodization"):
        raise JtoolError(f"mode must be 'symmetric' or 'periodization', not {mode!r}")
    pair = jnp.asarray(filters(wavelet), x.dtype)
    taps, packets = pair.shape[1], x.reshape(-1, x.shape[-1])
    for _ in range(level):
        place = np.arange(packets.shape[1])
        if mode == "symmetric":
            place = np.pad(place, (taps - 2, taps - 1), "symmetric")
        else:
            place = np.pad(np.pad(place, (0, len(place) % 2), "edge"), taps // 2 - 1, "wrap")
        halves = lax.conv(packets[:, None, place], pair[:, None], (2,), "VALID", "highest")
        packets = halves.reshape(-1, halves.shape[2])
    energies = (packets**2).sum(1).reshape(*x.shape[:-1], 2**level) / x.shape[-1]
    return energies[..., np.array(by_frequency(level))]


def _signals(x: ArrayLike) -> Array:
    x = jnp.asarray(x)
    if x.ndim == 0 or x.shape[-1] < 2 or jnp.iscomplexobj(x):
        raise JtoolError(f"signals must be real, of shape [..., samples], not {x.dtype} {x.shape}")
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def _is_known(*values: Any) -> bool:
    return not any(isinstance(value, jax.core.Tracer) for value in values)


def _lines_between(low: Any, high: Any, samples: int, sample_rate: Any) -> Any:
    """`[line, band]`: which lines of the spectrum each band holds."""
    rate = float(sample_rate) if _is_known(sample_rate) else sample_rate
    hertz = np.arange(samples // 2 + 1.0)[:, None] * rate / samples
    return (hertz >= low[None]) & ((hertz < high[None]) | (2 * high[None] >= rate))


def _energies(x: Array, inside: Any) -> Array:
    """The sums of a one-sided Hann periodogram over the lines that are `inside [line, band]`."""
    samples = x.shape[-1]
    window = np.hanning(samples + 1)[:-1]
    window /= np.sqrt(samples * window @ window)
    centred = x - x.mean(-1, keepdims=True)
    spectrum = jnp.fft.rfft(centred * jnp.broadcast_to(window.astype(x.dtype), x.shape))
    sides = np.where(2 * np.arange(samples // 2 + 1) % samples, 2, 1)[:, None]
    weights = jnp.asarray(inside * sides, x.dtype)
    return jnp.matmul(spectrum.real**2 + spectrum.imag**2, weights, precision="highest")

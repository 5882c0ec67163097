"""The features of one cut `[sensor, sample]`, as a model sees them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jtool.errors import JtoolError
from jtool.features import sets
from jtool.features.averaging import at_own_length, extract_piece, mean_over_frames
from jtool.features.framing import Stretch, entire, steady
from jtool.features.mending import mended
from jtool.features.own import own_features
from jtool.features.settings import Settings, checked_settings
from jtool.features.windows import extract


def of_cut(x: ArrayLike, sample_rate: ArrayLike, **settings: Any) -> Any:
    """One cut's features as a model sees them, `[sensor, sample]` → float32 `[sensor, feature]`.

    Idle time, entry and exit are left out, dropouts are filled, and the features are averaged over
    frames. By default they are the 30 of `NAMES`, as in the default presets. A NumPy array gives
    one back, and a few compiled programs serve all lengths. For a JAX array, and under `jit`,
    `vmap` or `grad`, each length is compiled.

    Args:
        x: The whole recording of the cut.
        sample_rate: In Hz.
        **settings: These keys of a config's `[features]`. `feature_names` names the columns.

            - `frame=1024`: the samples in a frame.
            - `whole=False`: take the 30 features of the entire record at once.
            - `bands=[(low, high), …]`: add `band_energies`.
            - `harmonics=n`, with `spindle_rpm` and `teeth` or with `tooth_passing_hz`: add
              `tooth_harmonics`.
            - `wavelet="db4"`, with `wavelet_level=3`: add `wavelet_energies`.
            - `own=function`, or a list: add `function(signal, sample_rate)` of each frame.

    >>> import numpy as np
    >>> cut = np.random.default_rng(0).normal(size=(2, 5000))
    >>> of_cut(cut, 50_000).shape
    (2, 30)
    >>> of_cut(cut, 50_000, bands=[(0, 1000), (1000, 5000)]).shape
    (2, 32)
    """
    chosen, rate = checked_settings(settings), _checked_rate(sample_rate)
    if np.iscomplexobj(x):
        raise JtoolError("a cut's values must be real, not complex")
    if (
        len(shape := np.shape(x)) == 2
        and all(isinstance(n, int) for n in shape)
        and shape[0] > 256 >= shape[1]
    ):
        raise JtoolError(f"a cut needs the shape [sensor, sample], not {shape}; transpose it")
    if isinstance(x, np.ma.MaskedArray):
        x = np.ma.filled(x.astype(np.float32), np.nan)
    # Under `jit`, even work on constants is traced, and cannot come back as NumPy.
    if isinstance(x, Array) or isinstance(jax.device_put(rate), jax.core.Tracer):
        return _compiled(_of_cut, rate, chosen)(jnp.asarray(x, jnp.float32))
    with np.errstate(all="ignore"):
        return _of_cut(np.asarray(x, np.float32), rate, chosen)


def feature_names(sample_rate: float | None = None, **settings: Any) -> tuple[str, ...]:
    """The names of the columns that `of_cut` gives with the same `settings`.

    `sample_rate` is needed only for an own function that takes it as a plain number.

    >>> feature_names(bands=[(0, 62.5)], wavelet="haar", wavelet_level=1)[29:]
    ('amplitude_kurtosis', 'band_0_62p5hz', 'wavelet_haar_a', 'wavelet_haar_d')
    """
    return checked_settings(settings).names(sample_rate and _checked_rate(sample_rate))


def stretch_features(cut: Stretch, rate: Any, settings: Settings) -> Any:
    """`of_cut` for a mended cut and its steady section."""
    xp, frame = cut.values.__array_namespace__(), settings.frame
    cut = entire(cut.values) if settings.whole else cut
    describe = partial(extract_piece if xp is np else extract, sample_rate=xp.float32(rate))
    as_one_signal = partial(at_own_length, cut, xp.float32(rate), frame)
    if settings.whole:
        features = as_one_signal() if xp is np else describe(cut.values)
    else:
        features = mean_over_frames(describe, cut, frame, as_one_signal)
    if not settings.has_further:
        return features
    # These always get frames of one length, so that a user's function is compiled once.
    further = _compiled(_further, rate, settings)
    more = mean_over_frames(further, cut, frame, lambda: further(cut.first(frame)[None])[0])
    return xp.concatenate([features, more], axis=1)


def _of_cut(values: Any, rate: Any, settings: Settings) -> Any:
    if values.ndim != 2 or 0 in values.shape:
        raise JtoolError(f"a cut needs values of shape [sensor, sample], not {values.shape}")
    cut = entire(mended(values)) if settings.whole else steady(values)
    return stretch_features(cut, rate, settings)


def _further(frames: Array, rate: Any, settings: Settings) -> Array:
    """The columns after the first 30, `[frame, sensor, sample]` → `[frame, sensor, feature]`."""
    parts = []
    if settings.bands:
        parts.append(sets.band_energies(frames, rate, settings.bands))
    if count := settings.harmonics:
        frequency = settings.tooth_frequency
        parts.append(sets.tooth_harmonics(frames, rate, count, tooth_passing_hz=frequency))
    if settings.wavelet:
        parts.append(sets.wavelet_energies(frames, settings.wavelet, settings.wavelet_level))
    if settings.own:
        parts.append(own_features(settings.own, frames, rate))
    lost = jnp.isnan(frames[..., :1])  # a user's function may well make a number of NaNs
    return jnp.where(lost, jnp.nan, jnp.concatenate(parts, axis=-1))


def _compiled(function: Callable, rate: Any, settings: Settings) -> Callable[[Any], Array]:
    """`function` of its first argument. A rate that is known stays a plain number in it."""
    if isinstance(rate, jax.core.Tracer):
        return lambda x: function(x, rate, settings)
    return lambda x: _call(function, x, rate, settings)


@partial(jax.jit, static_argnums=(0, 2, 3))
def _call(function: Callable, x: Array, rate: float, settings: Settings) -> Array:
    return function(x, rate, settings)


def _checked_rate(rate: Any) -> Any:
    is_traced = isinstance(rate, jax.core.Tracer)
    if rate is None or np.ndim(rate) or not (is_traced or 0 < float(rate) < math.inf):
        raise JtoolError(f"sample_rate must be one positive number, in Hz, not {rate}")
    return rate if is_traced else float(rate)

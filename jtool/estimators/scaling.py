"""Scaling features `[..., sensor, feature]`: fitted in NumPy, applied in NumPy or JAX."""

import warnings
from typing import Any, NamedTuple

import numpy as np

LOG_CLIP = 6.0  # standard deviations; one wild feature must not decide a prediction
MARGIN = 0.25  # of the training range, before a feature counts as outside it
UNFAMILIAR_SHARE = 0.2  # of one sensor's features


class Scaler(NamedTuple):
    """Each array is `[sensor, feature]`."""

    low: Any  # of the training values
    high: Any
    unit: Any  # their usual size
    centre: Any = 0  # of the compressed values
    factor: Any = 1


def fit_scaler(values: np.ndarray, kind: str) -> Scaler:
    """A scaler of `kind` for the training rows `[row, sensor, feature]`.

    "log" takes the logarithm of a feature that is always positive and the inverse hyperbolic sine
    of any other, in units of its median size, so that no choice of unit matters.
    """
    values = np.where(np.isfinite(values), values, np.nan).astype(float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanmin(values, 0), np.nanmax(values, 0)
        unit = np.nanmedian(np.abs(values), 0)
        unit = np.where(unit > 0, unit, np.nanmax(np.abs(values), 0))
        scaler = Scaler(low, high, np.where(unit > 0, unit, 1))
        compressed = _compress(scaler, values, kind)
        if kind == "min-max":
            centre = np.nanmin(compressed, 0)
            spread = np.nanmax(compressed, 0) - centre
        else:
            centre, spread = np.nanmean(compressed, 0), np.nanstd(compressed, 0)
        varies = spread > 1e-6
        scaler = scaler._replace(centre=centre, factor=varies / np.where(varies, spread, 1))
    return Scaler(*(np.nan_to_num(array).astype(np.float32) for array in scaler))


def scale(scaler: Scaler, values: Any, kind: str) -> Any:
    """The scaled values. One that is missing, or was constant in training, becomes 0."""
    xp = values.__array_namespace__()
    present = xp.isfinite(values)
    like = Scaler(*(xp.broadcast_to(array, values.shape) for array in scaler))
    compressed = _compress(like, xp.where(present, values, like.unit), kind)
    scaled = xp.where(present, (compressed - like.centre) * like.factor, 0)
    return xp.clip(scaled, -LOG_CLIP, LOG_CLIP) if kind == "log" else scaled


def is_unfamiliar(scaler: Scaler, values: Any, kind: str) -> Any:
    """Whether many features of one of a cut's sensors are missing, or well outside training's."""
    xp = values.__array_namespace__()
    low, high = (_compress(scaler, xp.asarray(end), kind) for end in (scaler.low, scaler.high))
    margin = MARGIN * (high - low)
    compressed = _compress(scaler, values, kind, floor=False)
    outside = ~((low - margin <= compressed) & (compressed <= high + margin))
    return ((outside & (scaler.factor > 0)).mean(-1) > UNFAMILIAR_SHARE).any()


def _compress(scaler: Scaler, values: Any, kind: str, *, floor: bool = True) -> Any:
    xp = values.__array_namespace__()
    relative = values / scaler.unit
    if kind != "log":
        return relative
    least = xp.maximum(floor * 0.5 * scaler.low / scaler.unit, 1e-30)
    return xp.where(scaler.low > 0, xp.log(xp.maximum(relative, least)), xp.asinh(relative))

"""Telling a corrupt cut from a worn tool, by its features `[..., sensor, feature]`.

Wear changes a sensor's amplitude by a factor of ten or so, a broken recording by far more.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jtool.data.dataset import FeatureTable
from jtool.features.names import is_further

FACTOR = 100  # times a feature's typical size
SHARE = 0.25  # of one sensor's features


def typical_sizes(table: FeatureTable) -> np.ndarray:
    """Each feature's median magnitude `[sensor, feature]`; NaN if it has no say, or no row has it.

    The optional sets and a user's own features have none beside others: wear alone can raise a
    band's energy a hundredfold, and many features without a unit would outvote the rest.
    """
    further = np.array([is_further(name) for name in table.features])
    values = np.where(further & ~further.all(), np.nan, table.values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(np.where(np.isfinite(values), np.abs(values), np.nan), axis=0)


def corrupt_sensors(values: Any, typical: Any) -> Any:
    """`[..., sensor]`: where many features are huge, or most of a cut's missing. NumPy or JAX."""
    xp = values.__array_namespace__()
    expected = xp.broadcast_to(xp.isfinite(typical), values.shape)
    typical = xp.broadcast_to(typical, values.shape)
    huge = expected & (xp.isinf(values) | (typical > 0) & (xp.abs(values) / FACTOR > typical))
    missing, count = (expected & xp.isnan(values)).sum(-1), expected.sum(-1)
    mostly_missing = 2 * missing.sum(-1, keepdims=True) > count.sum(-1, keepdims=True)
    return (huge.sum(-1) > SHARE * count) | (mostly_missing & (missing > 0))


def without_dead_sensors(values: Any, typical: Any, features: Sequence[str]) -> Any:
    """`values` with NaN for a sensor that is flat at no more than its usual level. NumPy or JAX.

    One that is flat above it is clipped, which still says that the load was high.
    """
    if not {"std", "rms"} <= set(features):
        return values
    xp = values.__array_namespace__()
    typical = xp.broadcast_to(typical, values.shape)
    std, rms = (slice(i, i + 1) for i in map(features.index, ("std", "rms")))
    dead = (values[..., std] < 1e-6 * typical[..., std]) & (values[..., rms] <= typical[..., rms])
    return xp.where(dead, xp.nan, values)

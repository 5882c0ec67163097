"""Training cuts that a new cut's sensors are compared with. Every function takes NumPy or JAX.

A sensor is judged by the training cuts that the *other* sensors resemble. So a force of a tenth
its size stands out, although a new tool's force may be as small.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np

MOST = 256  # cuts that are kept
LEAST_LIMIT, MOST_LIMIT = np.log(2.5), np.log(20)
_FLOOR = 0.01  # of a feature's usual size: smaller values all count as this
_SIGNED = 0.1  # the weight of a feature that changes sign, whose logarithm is erratic
_ONE_SENSOR = 1.0  # the most that one sensor's distance counts in finding similar cuts


class References(NamedTuple):
    values: Any  # [cut, sensor, feature]
    unit: Any  # [sensor, feature]: their usual size
    weight: Any  # [sensor, feature]: each feature's say in its sensor's distance
    limit: Any  # [sensor]: the distance from which it is unlike them


def references_from(values: np.ndarray, judged: np.ndarray) -> References:
    """References of the cuts `[cut, sensor, feature]`, by the features that are `judged`."""
    values = np.where(np.isfinite(values), values, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        unit, usual = np.nanmedian(np.abs(values), 0), np.nanmedian(values, 0)
        one_sign = (np.nanmin(values, 0) > 0) | (np.nanmax(values, 0) < 0)
    weight = judged * (unit > 0) * np.where(one_sign, 1, _SIGNED)
    weight /= np.maximum(weight.sum(-1, keepdims=True), _SIGNED)
    values = np.where(np.isnan(values), usual, values)[np.arange(MOST) % len(values)]
    arrays = values, np.where(unit > 0, unit, 1), weight, np.full(len(unit), LEAST_LIMIT)
    return References(*(array.astype(np.float32) for array in arrays))


def differences(references: References, values: Any) -> Any:
    """`[row, reference, sensor]`: the mean squared logarithm of the features' ratios."""
    xp = values.__array_namespace__()
    unit = references.unit[None]

    def sizes(of: Any) -> Any:
        size = xp.log(xp.minimum(xp.abs(of), 1e20 * xp.minimum(unit, 1e10)) / unit + _FLOOR)
        return xp.nan_to_num(size).transpose(1, 0, 2)

    own, theirs = sizes(values), sizes(references.values).transpose(0, 2, 1)
    weight = (references.weight[None] * ~xp.isnan(values)).transpose(1, 0, 2)
    crossed = _product(xp, weight, theirs**2) - _product(xp, 2 * (weight * own), theirs)
    return xp.maximum((weight * own**2).sum(-1, keepdims=True) + crossed, 0).transpose(1, 2, 0)


def distances(squared: Any) -> Any:
    """`[row, sensor]`: how far each sensor is from the references that the others resemble."""
    xp = squared.__array_namespace__()
    capped = xp.minimum(squared, _ONE_SENSOR)
    others = capped.sum(-1, keepdims=True) - capped
    return xp.sqrt((squared + others - others.min(1, keepdims=True)).min(1))


def expected(references: References, squared: Any, usable: Any) -> Any:
    """`[row, sensor, feature]`: the mean of the references that the `usable` sensors resemble."""
    xp = squared.__array_namespace__()
    cost = xp.where(usable[:, None], squared, 0).sum(-1)
    least = cost.min(1, keepdims=True)
    weights = xp.exp(2 * (least - cost) / (least + 1e-3))
    shares = weights / weights.sum(1, keepdims=True)
    flat = _product(xp, shares, references.values.reshape(MOST, -1))
    return flat.reshape(-1, *references.unit.shape)


def _product(xp: Any, a: Any, b: Any) -> Any:
    """`a @ b` in full precision, which JAX on a GPU has only if it is asked."""
    return a @ b if xp is np else xp.matmul(a, b, precision="highest")

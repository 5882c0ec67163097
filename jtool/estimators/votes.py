"""Features as bounded votes on each boundary between two neighbouring wear states.

A sensor that reads twice as high on a new tool can then be wrong, but cannot outvote the others.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_SOFTNESS = 0.1  # standard deviations from a threshold at which a vote is three quarters cast
_SMOOTHING = 5  # steps
_LEAST_ERROR = 0.02  # keeps a feature that happens to be perfect from silencing the rest


class Votes(NamedTuple):
    threshold: Any  # [boundary, sensor, feature]
    weight: Any


def smoothed(x: Any) -> Any:
    """Each step of `[sample, step, ...]` as the mean of itself and a few before. NumPy or JAX."""
    steps = np.arange(x.shape[1])
    return sum(x[:, np.maximum(steps - back, 0)] for back in range(_SMOOTHING)) / _SMOOTHING


def fit_votes(x: np.ndarray, ranks: np.ndarray) -> Votes:
    """The votes of scaled `[sample, step, sensor, feature]` and states' ranks.

    A threshold is the one with the least balanced error, and its weight falls with that error.
    """
    x, thresholds, weights = smoothed(x)[:, -1], [], []
    for earlier, later in pairwise(np.unique(ranks)):
        rows = (ranks == earlier) | (ranks == later)
        is_later, order = ranks[rows] == later, np.argsort(x[rows], axis=0)
        values = np.take_along_axis(x[rows], order, axis=0)
        pull = np.where(is_later, -1 / is_later.sum(), 1 / (~is_later).sum())
        gain = np.cumsum(pull[order], axis=0)[:-1] * (values[1:] > values[:-1])
        best = np.abs(gain).argmax(0)[None]
        thresholds.append(np.take_along_axis((values[1:] + values[:-1]) / 2, best, axis=0)[0])
        gain = np.take_along_axis(gain, best, axis=0)[0]
        error = 1 - np.abs(gain) + _LEAST_ERROR
        weights.append(np.sign(gain) * error.min() / error)
    return Votes(np.array(thresholds, np.float32), np.array(weights, np.float32))


def cast_votes(x: jax.Array, votes: Votes) -> jax.Array:
    """`[..., sensor, feature]` → `[..., sensor, boundary × feature]`; positive means "past it"."""
    x, lead = smoothed(x), (0, 1)
    cast = [
        jnp.expand_dims(weight, lead) * jnp.tanh((x - jnp.expand_dims(threshold, lead)) / _SOFTNESS)
        for threshold, weight in zip(*votes, strict=True)
    ]
    return jnp.concatenate(cast, axis=-1)

"""Distances between a window's sensors, all from their sensor × sensor covariance.

A window is `[sensor, value]`, under any leading axes. Each sensor is a node, and its values are
the node's features. Distances count as data: no gradient flows through them.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jtool import _cpu
from jtool._cpu.distances import loop_with_stored_terms, sums_by_blocks
from jtool._cpu.switch import unfused
from jtool.errors import JtoolError

SHRINKAGE = 0.5
MIN_SHRINKAGE = 1e-3  # below it, float32 no longer tells the distances apart
_FEW = 16  # up to so many sensors, a loop over them is written out, which saves a GPU kernels

Pairs = Float[Array, "*batch sensor sensor"]
Columns = Float[Array, "sensor sensor window"]


class Distances(NamedTuple):
    """Three distances between each pair of a window's sensors."""

    mahalanobis: Pairs
    cosine: Pairs  # 1 − similarity; infinite for an all-zero sensor, which is like no other
    euclidean: Pairs


@partial(jax.jit, static_argnames="shrinkage")
def sensor_distances(windows: ArrayLike, *, shrinkage: float = SHRINKAGE) -> Distances:
    """The distances that POG graphs are built from.

    Mahalanobis distance is taken under `(1 − shrinkage) S + shrinkage · tr(S) / (n − 1) · I`,
    where `S` is the covariance of the window's `n` nodes, which has `n − 1` directions. Under `S`
    itself all nodes would lie equally far apart.

    >>> print(sensor_distances(jnp.array([[0.0, 0.0], [3.0, 4.0]])).euclidean[0, 1].round(3))
    5.0
    """
    found = distances_by_window(windows, shrinkage)
    return Distances(*(windows_first(pairs, np.shape(windows)[:-2]) for pairs in found))


def distances_by_window(windows: ArrayLike, shrinkage: float) -> Distances:
    """The same as `[sensor, sensor, window]`, along whose last axis the arithmetic vectorises."""
    x = jax.lax.stop_gradient(jnp.asarray(windows))
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise JtoolError(f"windows must have shape [..., sensor, value], not {x.shape}")
    if not MIN_SHRINKAGE <= shrinkage <= 1:
        raise JtoolError(f"shrinkage must lie between {MIN_SHRINKAGE} and 1, not {shrinkage}")
    sensors, values = x.shape[-2:]
    x = x.astype(jnp.promote_types(x.dtype, jnp.float32)).reshape(-1, sensors, values)

    mean, covariance = _moments(x)
    squared = _mean_squared_gaps(mean, covariance)
    scale = reciprocal(jnp.sqrt(_diagonal(covariance) + mean**2))
    chord = _mean_squared_gaps(mean * scale, covariance * _outer(scale))  # between unit vectors
    return Distances(
        jnp.sqrt(_whiten(squared, shrinkage)),
        jnp.where(_outer(scale) > 0, chord / 2, jnp.inf),
        jnp.sqrt(squared * values),
    )


def windows_first(pairs: Columns, batch: tuple[int, ...]) -> Pairs:
    """`[sensor, sensor, window]` under the windows' own leading axes."""
    move = partial(jnp.moveaxis, pairs, -1, 0)
    return _cpu.choose(partial(unfused, move), move).reshape(*batch, *pairs.shape[:2])


def reciprocal(x: Array) -> Array:
    """1 / x, and 0 where x is."""
    return jnp.where(x == 0, 0, 1 / x)


def _moments(x: Float[Array, "window sensor value"]) -> tuple[Array, Columns]:
    """The sensors' means and covariances, in one pass over the data."""
    shift = x[..., :16].mean(-1, keepdims=True)  # near enough to the mean that nothing cancels
    totals, products = _cpu.choose(
        partial(sums_by_blocks, _sums, x, shift), lambda: _sums(x - shift)
    )
    rest = totals / x.shape[2]
    return shift[..., 0].T + rest, products / x.shape[2] - _outer(rest)


def _sums(z: Float[Array, "window sensor value"]) -> tuple[Array, Columns]:
    return z.sum(-1).T, jnp.einsum("wpv,wqv->pqw", z, z, precision="highest")


def _mean_squared_gaps(mean: Array, covariance: Columns) -> Columns:
    """mean((f_p − f_q)²). What is left of equal signals is rounding, and counts as 0."""
    variance = _diagonal(covariance)
    total = variance[:, None] + variance[None]
    varying = total - 2 * covariance
    rounding = 4 * jnp.finfo(total.dtype).eps * jnp.abs(total)
    return jnp.where(varying < rounding, 0, varying) + _gaps(mean) ** 2


def _whiten(squared: Columns, shrinkage: float) -> Columns:
    """Squared Mahalanobis distances from squared Euclidean ones, with no matrix to invert.

    The shrunk covariance is a multiple of I plus a rank-one term per node. Sherman–Morrison takes
    in one term at a time, and needs only the inner products of the nodes less their mean.
    """
    sensors = len(squared)
    row = squared.mean(0)
    scale = reciprocal(row.sum(0))[None] * (2 * (sensors - 1))
    squared, row = squared * scale[None], row * scale
    inner = (row[:, None] + row[None] - row.mean(0)[None, None] - squared) / 2
    odds = (1 - shrinkage) / shrinkage

    def term(state: tuple[Columns, Columns], node: Array | int) -> Array:
        column = state[1][node]
        return column * jnp.sqrt(odds / (1 + odds * column[node]))[None]

    def take_in(state: tuple[Columns, Columns], term: Array) -> tuple[Columns, Columns]:
        return state[0] - _gaps(term) ** 2, state[1] - _outer(term)

    def loop(start: tuple[Columns, Columns]) -> tuple[Columns, Columns]:
        unroll = sensors <= _FEW
        return jax.lax.fori_loop(
            0, sensors, lambda i, s: take_in(s, term(s, i)), start, unroll=unroll
        )

    stored = partial(loop_with_stored_terms, sensors, term, take_in)
    squared, _ = _cpu.choose(stored, loop, (squared, inner))
    return jnp.maximum(squared, 0) * ((sensors - 1) / shrinkage)


def _diagonal(pairs: Columns) -> Array:
    return pairs.reshape(len(pairs) ** 2, pairs.shape[2])[:: len(pairs) + 1]


def _outer(x: Array) -> Columns:
    return x[:, None] * x[None]


def _gaps(x: Array) -> Columns:
    return x[:, None] - x[None]

"""Distances between a window's sensors, all from their sensor × sensor covariance.

A window is `[sensor, value]`, under any leading axes. Each sensor is a node, and its values are
the node's features. Distances count as data: no gradient flows through them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jtool.errors import JtoolError

SHRINKAGE = 0.5
MIN_SHRINKAGE = 1e-3  # below it, float32 no longer tells the distances apart
BLOCK_VALUES = 2**20  # windows of this many values in all stay in a CPU's cache
STRIPS = 16
FEW = 16  # up to so many rows, XLA's CPU matrix product is slower than a product per row

Pairs = Float[Array, "*batch sensor sensor"]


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
    """
    x = jax.lax.stop_gradient(jnp.asarray(windows))
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise JtoolError(f"windows must have shape [..., sensor, value], not {x.shape}")
    if not MIN_SHRINKAGE <= shrinkage <= 1:
        raise JtoolError(f"shrinkage must lie between {MIN_SHRINKAGE} and 1, not {shrinkage}")
    *batch, sensors, values = x.shape
    x = x.astype(jnp.promote_types(x.dtype, jnp.float32)).reshape(-1, sensors, values)

    mean, covariance = _moments(x)
    squared = _mean_squared_gaps(mean, covariance)
    scale = reciprocal(jnp.sqrt(_diagonal(covariance) + mean**2))
    chord = _mean_squared_gaps(mean * scale, covariance * _outer(scale))  # between unit vectors
    distances = (
        jnp.sqrt(_whiten(squared, shrinkage)),
        jnp.where(_outer(scale) > 0, chord / 2, jnp.inf),
        jnp.sqrt(squared * values),
    )
    return Distances(*(distance.reshape(*batch, sensors, sensors) for distance in distances))


def reciprocal(x: Array) -> Array:
    """1 / x, and 0 where x is."""
    return jnp.where(x == 0, 0, 1 / x)


def _moments(x: Float[Array, "window sensor value"]) -> tuple[Array, Pairs]:
    """The sensors' means and covariances, in one pass over the data."""
    shift = x[..., :16].mean(-1, keepdims=True)  # near enough to the mean that nothing cancels
    sums, products = jax.lax.platform_dependent(x, shift, cpu=_sums_in_blocks, default=_sums)
    rest = sums / x.shape[-1]
    return shift[..., 0] + rest, products / x.shape[-1] - _outer(rest)


def _sums(x: Array, shift: Array, *, by_rows: bool = False) -> tuple[Array, Pairs]:
    z = x - shift
    if by_rows:
        rows = [jnp.einsum("wsv,wv->ws", z, z[:, row]) for row in range(z.shape[1])]
        return z.sum(-1), jnp.stack(rows, 1)
    return z.sum(-1), jnp.matmul(z, z.mT, precision="highest")


def _sums_by_strips(x: Array, shift: Array) -> tuple[Array, Pairs]:
    """Only one triangle of the products, folded elementwise onto a strip before it is summed."""
    sensors = x.shape[1]
    strips = jnp.split(jax.lax.optimization_barrier(x - shift), STRIPS, axis=-1)
    diagonals = [sum(z[:, : sensors - gap] * z[:, gap:] for z in strips) for gap in range(sensors)]
    totals = jnp.concatenate([sum(strips), *diagonals], axis=1).sum(-1)
    p, q = np.indices((sensors, sensors))
    starts = sensors + np.cumsum([0, *range(sensors, 1, -1)])
    return totals[:, :sensors], totals[:, starts[abs(p - q)] + np.minimum(p, q)]


def _sums_in_blocks(x: Array, shift: Array) -> tuple[Array, Pairs]:
    """A gather takes each block: XLA would fuse a slice into its uses, and then not vectorise."""
    count, sensors, values = x.shape
    sums: Callable[..., tuple[Array, Pairs]] = partial(_sums, by_rows=sensors <= FEW)
    if sensors <= FEW and values >= STRIPS**2 and values % STRIPS == 0:
        sums = _sums_by_strips
    blocks = min(count, math.ceil(x.size / BLOCK_VALUES))
    if blocks <= 1:
        return sums(x, shift)
    numbers = jnp.arange(blocks * math.ceil(count / blocks)).reshape(blocks, -1)
    found = jax.lax.map(lambda n: sums(*(a.at[n].get(mode="clip") for a in (x, shift))), numbers)
    return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[:count], found)


def _mean_squared_gaps(mean: Array, covariance: Pairs) -> Pairs:
    """mean((f_p − f_q)²). What is left of equal signals is rounding, and counts as 0."""
    variance = _diagonal(covariance)
    total = variance[:, :, None] + variance[:, None, :]
    varying = total - 2 * covariance
    rounding = 4 * jnp.finfo(total.dtype).eps * jnp.abs(total)
    return jnp.where(varying < rounding, 0, varying) + _gaps(mean) ** 2


def _whiten(squared: Pairs, shrinkage: float) -> Pairs:
    """Squared Mahalanobis distances from squared Euclidean ones, with no matrix to invert.

    The shrunk covariance is a multiple of I plus a rank-one term per node. Sherman–Morrison takes
    in one term at a time, and needs only the inner products of the nodes less their mean.
    """
    sensors = squared.shape[-1]
    squared *= reciprocal(squared.sum((1, 2), keepdims=True)) * (2 * sensors * (sensors - 1))
    row = squared.mean(2, keepdims=True)
    inner = (row + row.mT - row.mean(1, keepdims=True) - squared) / 2
    odds = (1 - shrinkage) / shrinkage

    def term(inner: Pairs, node: Array | int) -> Array:
        column = inner[:, node]
        return column * jnp.sqrt(odds / (1 + odds * column[:, node, None]))

    # The next term is carried, since XLA would otherwise compute it anew for every pair.
    def take_in(node: Array, state: tuple[Pairs, Pairs, Array]) -> tuple[Pairs, Pairs, Array]:
        squared, inner, current = state
        inner -= _outer(current)
        return squared - _gaps(current) ** 2, inner, term(inner, (node + 1) % sensors)

    squared, *_ = jax.lax.fori_loop(0, sensors, take_in, (squared, inner, term(inner, 0)))
    return jnp.maximum(squared, 0) * ((sensors - 1) / shrinkage)


def _diagonal(pairs: Pairs) -> Array:
    return jnp.diagonal(pairs, axis1=1, axis2=2)


def _outer(x: Array) -> Pairs:
    return x[:, :, None] * x[:, None, :]


def _gaps(x: Array) -> Pairs:
    return x[:, :, None] - x[:, None, :]

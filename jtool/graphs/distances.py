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

from jtool.backend import apart, on_cpu
from jtool.errors import JtoolError
from jtool.lanes import Keep, map_blocks

SHRINKAGE = 0.5
MIN_SHRINKAGE = 1e-3  # below it, float32 no longer tells the distances apart
BLOCK_VALUES = 2**17  # windows of this many values in all stay in a core's cache
STRIPS = 16
FEW = 16  # up to so many rows, XLA's CPU matrix product is slower than a product per row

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
    return apart(lambda: jnp.moveaxis(pairs, -1, 0)).reshape(*batch, *pairs.shape[:2])


def reciprocal(x: Array) -> Array:
    """1 / x, and 0 where x is."""
    return jnp.where(x == 0, 0, 1 / x)


def _moments(x: Float[Array, "window sensor value"]) -> tuple[Array, Columns]:
    """The sensors' means and covariances, in one pass over the data."""
    count, sensors, values = x.shape
    shift = x[..., :16].mean(-1, keepdims=True)  # near enough to the mean that nothing cancels
    products, most = _matrix_product, BLOCK_VALUES // (sensors * values)
    if not on_cpu():
        most = count
    elif sensors <= FEW and values >= STRIPS**2 and values % STRIPS == 0:
        products, most = _strip_products, 4 * most
    elif sensors <= FEW:
        products = _row_products

    def sums(block: tuple[Array, Array], keep: Keep) -> Array:
        return products(keep(block[0] - block[1]), keep).T

    rest, squares = jnp.split(map_blocks(sums, (x, shift), most) / values, [sensors])
    if len(squares) < sensors**2:
        p, q = np.indices((sensors, sensors))
        squares = squares[np.cumsum([0, *range(sensors, 1, -1)])[abs(p - q)] + np.minimum(p, q)]
    return shift[..., 0].T + rest, squares.reshape(sensors, sensors, count) - _outer(rest)


# Each of these gives `[window, value]`: the sums of z, and then those of its products.


def _matrix_product(z: Array, keep: Keep) -> Array:
    gram = keep(jnp.matmul(z, z.mT, precision="highest"))
    return jnp.concatenate([z.sum(-1), gram.reshape(len(z), z.shape[1] ** 2)], 1)


def _row_products(z: Array, keep: Keep) -> Array:
    rows = [keep(jnp.einsum("wsv,wv->ws", z, z[:, row])) for row in range(z.shape[1])]
    return jnp.concatenate([z.sum(-1), *rows], 1)


def _strip_products(z: Array, keep: Keep) -> Array:
    """The diagonals of one triangle, folded elementwise onto a strip before they are summed."""
    sensors = z.shape[1]
    strips = jnp.split(z, STRIPS, axis=-1)
    diagonals = [sum(z[:, : sensors - gap] * z[:, gap:] for z in strips) for gap in range(sensors)]
    return keep(jnp.concatenate([sum(strips), *diagonals], axis=1)).sum(-1)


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

    def term(inner: Columns, node: Array | int) -> Array:
        column = inner[node]
        return column * jnp.sqrt(odds / (1 + odds * column[node]))[None]

    # The next term is carried, since XLA would otherwise compute it anew for every pair.
    def take_in(node: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        squared, inner, current = state
        inner -= _outer(current)
        return squared - _gaps(current) ** 2, inner, term(inner, (node + 1) % sensors)

    squared, *_ = jax.lax.fori_loop(0, sensors, take_in, (squared, inner, term(inner, 0)))
    return jnp.maximum(squared, 0) * ((sensors - 1) / shrinkage)


def _diagonal(pairs: Columns) -> Array:
    return pairs.reshape(len(pairs) ** 2, pairs.shape[2])[:: len(pairs) + 1]


def _outer(x: Array) -> Columns:
    return x[:, None] * x[None]


def _gaps(x: Array) -> Columns:
    return x[:, None] - x[None]

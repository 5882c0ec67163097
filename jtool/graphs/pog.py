"""Pruned, optimised graphs (POG): sensors joined where two measures agree that they are alike.

A window is `[sensor, value]`, under any leading axes. Each sensor is a node, and its values are
the node's features. Graphs are symmetric, have no self-loops, and count as data: no gradient
flows through their weights.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jtool.errors import JtoolError, unknown
from jtool.graphs.dense import dense_graphs, to_graphs_tuple
from jtool.graphs.distances import (
    SHRINKAGE,
    Columns,
    Pairs,
    distances_by_window,
    reciprocal,
    windows_first,
)

KINDS = ("pog", "dg", "sg")
QUANTILES = (0.25, 0.5, 0.75)
LEVEL = 0.5
TIE = 1e-5  # a distance this close to a threshold passes it, so rounding decides no tie
MIN_WEIGHT = 1e-12  # 0 would mean no edge


class Thresholds(NamedTuple):
    """For each base graph, the largest distance at which it joins two sensors."""

    mahalanobis: Float[Array, " base"]
    cosine: Float[Array, " base"]  # of the cosine distance, 1 − similarity


def fit_thresholds(
    windows: ArrayLike, *, quantiles: Sequence[float] = QUANTILES, shrinkage: float = SHRINKAGE
) -> Thresholds:
    """One threshold per quantile of the finite distances in `windows`. Give training tools only.

    >>> windows = np.random.default_rng(0).random((20, 4, 64))
    >>> fit_thresholds(windows, quantiles=[0.3, 0.6]).cosine.shape
    (2,)
    """
    if len(quantiles) == 0 or not all(0 <= quantile <= 1 for quantile in quantiles):
        raise JtoolError(f"quantiles must be one or more numbers from 0 to 1, not {quantiles}")
    if np.size(windows) == 0:
        raise JtoolError(f"no thresholds can be fitted on windows of shape {np.shape(windows)}")
    return _fit(windows, np.asarray(quantiles, float), shrinkage)


@partial(jax.jit, static_argnames="shrinkage")
def _fit(windows: ArrayLike, quantiles: Array, shrinkage: float) -> Thresholds:
    distances = distances_by_window(windows, shrinkage)
    sensors = len(distances.cosine)
    p, q = np.triu_indices(sensors, 1 if sensors > 1 else 0)
    pairs = jnp.stack([distances.mahalanobis[p, q], distances.cosine[p, q]])
    finite = jnp.where(jnp.isfinite(pairs), pairs, jnp.nan).reshape(2, -1)
    return Thresholds(*jnp.nan_to_num(jnp.nanquantile(finite, quantiles, axis=1)).T)


@partial(jax.jit, static_argnames=("kind", "level", "shrinkage"))
def pog_adjacency(
    windows: ArrayLike,
    thresholds: Thresholds,
    *,
    kind: str = "pog",
    level: float = LEVEL,
    shrinkage: float = SHRINKAGE,
) -> Pairs:
    """Each window's edge weights, with 0 for no edge. `shrinkage` must be that of the fit.

    In "dg" and "sg" a weight is the share of Mahalanobis or cosine base graphs that have the edge.
    "pog" keeps the edges with `√(DG · SG) ≥ level`, so none that only one of them has, and weights
    them `exp(−d² / 2ξ²)`: `d` is Euclidean distance and `ξ` its mean over the window's edges.

    >>> windows = np.random.default_rng(0).random((20, 4, 64))
    >>> pog_adjacency(windows, fit_thresholds(windows)).shape
    (20, 4, 4)
    """
    if kind not in KINDS:
        raise unknown("graph kind", kind, KINDS)
    if not 0 < level <= 1:
        raise JtoolError(f"level must be above 0 and at most 1, not {level}")
    distances, batch = distances_by_window(windows, shrinkage), np.shape(windows)[:-2]
    dg = _fuse(distances.mahalanobis, thresholds.mahalanobis)
    sg = _fuse(distances.cosine, thresholds.cosine)
    if kind != "pog":
        return windows_first(dg if kind == "dg" else sg, batch)

    # Base graphs are nested, so a level on DG and SG apart would use one threshold of each.
    kept = dg * sg >= level**2 * (1 - TIE)
    length = jnp.where(kept, distances.euclidean, 0)
    total, edges = (jnp.sum(a, (0, 1), length.dtype, keepdims=True) for a in (length, kept))
    weight = jnp.exp(-((length * edges * reciprocal(total)) ** 2) / 2)
    return windows_first(jnp.where(kept, jnp.maximum(weight, MIN_WEIGHT), 0), batch)


@partial(jax.jit, static_argnames=("kind", "level", "shrinkage"))
def pog_graphs(
    windows: ArrayLike,
    thresholds: Thresholds,
    *,
    kind: str = "pog",
    level: float = LEVEL,
    shrinkage: float = SHRINKAGE,
) -> jraph.GraphsTuple:
    """The graphs of `pog_adjacency`, one per window in row-major order, then a padding graph.

    >>> windows = np.random.default_rng(0).random((3, 4, 64))
    >>> pog_graphs(windows, fit_thresholds(windows)).n_node.tolist()
    [4, 4, 4, 1]
    """
    adjacency = pog_adjacency(windows, thresholds, kind=kind, level=level, shrinkage=shrinkage)
    nodes = jnp.asarray(windows).reshape(-1, *np.shape(windows)[-2:])
    return to_graphs_tuple(dense_graphs(nodes, adjacency.reshape(-1, *adjacency.shape[-2:])))


def _fuse(distance: Columns, thresholds: Array) -> Columns:
    """The share of base graphs that join each pair of different sensors."""
    limits = thresholds * (1 + TIE) + 1e-12  # equal signals pass a threshold of 0
    votes = sum((distance <= limit).astype(distance.dtype) for limit in limits)
    loops = np.eye(len(distance), dtype=bool)[..., None]
    return jnp.where(loops, 0, votes / len(thresholds))

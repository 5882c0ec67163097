"""Pooling that keeps each graph's best nodes, and readouts that give one row for each graph."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import uniform
from jtool.nn.products import mix, score


class TopKPool(nn.Module):
    """Keeps `x · tanh(s)` for the ⌈ratio · n⌉ best nodes by `s = x @ direction / ‖direction‖`.

    PyG's `TopKPooling` ranks after the tanh, where large scores tie. This ranks before it.

    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> TopKPool().init_with_output(jax.random.key(0), graphs)[0].nodes.shape
    (2, 3, 3)
    """

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        width = graphs.nodes.shape[-1]
        direction = self.param("direction", uniform, (width,), width)
        direction = direction / jnp.linalg.norm(direction)
        chosen = choose(graphs, score(graphs.nodes, direction), self.ratio)
        kept = mix(chosen, graphs.nodes)
        return _subgraph(graphs, chosen, kept * jnp.tanh(score(kept, direction))[..., None])


class SagPool(nn.Module):
    """Self-attention pooling: `TopKPool` with `s = x @ root + total @ neighbour + bias`.

    `total` is the unweighted sum of a node's incoming neighbours.

    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> SagPool(0.4).init_with_output(jax.random.key(0), graphs)[0].nodes.shape
    (2, 2, 3)
    """

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        x, width = graphs.nodes, graphs.nodes.shape[-1]
        root = self.param("root", uniform, (width,), width)
        neighbour = self.param("neighbour", uniform, (width,), width)
        bias = self.param("bias", uniform, (), width)
        messages = jnp.where(graphs.weights != 0, score(x, neighbour)[:, None], 0)
        scores = score(x, root) + messages.sum(-1) + bias
        chosen = choose(graphs, scores, self.ratio)
        return _subgraph(graphs, chosen, mix(chosen, x * jnp.tanh(scores)[..., None]))


def sum_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The sum of each graph's nodes.

    >>> from jtool.graphs import dense_graphs
    >>> sum_readout(dense_graphs([[[1.0], [3.0]]])).tolist()
    [[4.0]]
    """
    return mix(graphs.occupied[:, None].astype(graphs.nodes.dtype), graphs.nodes)[:, 0]


def mean_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The mean of each graph's nodes; zero for a graph without any.

    >>> from jtool.graphs import dense_graphs
    >>> mean_readout(dense_graphs([[[1.0], [3.0]]])).tolist()
    [[2.0]]
    """
    return sum_readout(graphs) / jnp.maximum(graphs.occupied.sum(1, keepdims=True), 1)


def coarsen(
    members: Float[Array, "graph new node"], weights: Float[Array, "graph node node"]
) -> Float[Array, "graph new new"]:
    """The summed weights of the edges between the members of each two new nodes."""
    return mix(members, mix(members, weights).mT).mT


def choose(
    graphs: DenseGraphs, scores: Float[Array, "graph node"], ratio: float
) -> Float[Array, "graph slot node"]:
    """A one-hot row for each of a graph's best ⌈ratio·n⌉ nodes, best first, then rows of zeros.

    Of nodes with equal scores the earlier one wins.
    """
    if not 0 < ratio <= 1:
        raise JtoolError(f"the pooling ratio must be above 0 and at most 1, not {ratio}")
    size = scores.shape[1]
    quota = np.ceil(np.float32(ratio) * np.arange(size + 1, dtype=np.float32)).astype(int)
    slots = int(quota[size])
    _, best = lax.top_k(jnp.where(graphs.occupied, lax.stop_gradient(scores), -jnp.inf), slots)
    if graphs.node_mask is not None:
        used = jnp.arange(slots)[None] < jnp.asarray(quota)[graphs.node_mask.sum(1), None]
        best = jnp.where(used, best, size)
    return jax.nn.one_hot(best, size, dtype=scores.dtype)


def _subgraph(graphs: DenseGraphs, chosen: Array, nodes: Array) -> DenseGraphs:
    """The chosen nodes with new values. The edges between them keep their weights."""
    if graphs.is_complete:
        return graphs.replace(nodes=nodes, adjacency=SharedAdjacency.complete(nodes.shape[1]))
    node_mask = None if graphs.node_mask is None else chosen.any(-1)
    return graphs.replace(
        nodes=nodes, adjacency=coarsen(chosen, graphs.weights), node_mask=node_mask
    )

"""Pooling that keeps each graph's best nodes."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import Affine, Deferred, computed, relu, uniform
from jtool.nn.mixing import coarsen, merge, score
from jtool.nn.products import mix


class TopKPool(nn.Module):
    """Keeps the nodes that reach furthest in a learned direction, times the tanh of that score.

    Where the nodes are the ReLU of an `Affine`, pass it as `source`. The kept nodes are then
    computed again from its narrow rows, and the backward pass never sees the others.
    """

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs, source: Deferred | None = None) -> DenseGraphs:
        width = graphs.nodes.shape[-1]
        direction = self.param("direction", uniform, (width,), width)
        direction = direction / jnp.linalg.norm(direction)
        chosen = choose(graphs, score(graphs.nodes, direction), self.ratio)
        if isinstance(source, Affine):
            kept = relu(computed(source._replace(x=mix(chosen, source.x))))
        else:
            kept = mix(chosen, graphs.nodes)
        gates = chosen.sum(-1) * jnp.tanh(score(kept, direction))
        return _subgraph(graphs, chosen, kept * gates[..., None])


class SagPool(nn.Module):
    """Self-attention pooling: a node's score is linear in it and in the sum of its neighbours."""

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
        return _subgraph(graphs, chosen, merge(chosen, jnp.tanh(scores), x))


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
    return DenseGraphs(nodes, coarsen(chosen, graphs.weights), node_mask, graphs.graph_mask)

"""Pooling that keeps each graph's best nodes, and readouts."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import uniform
from jtool.nn.products import mix


class TopKPool(nn.Module):
    """Top-k pooling: a node's score is its projection on a learned direction."""

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        width = graphs.nodes.shape[-1]
        direction = self.param("direction", uniform, (width,), width)
        return keep_best(graphs, graphs.nodes @ direction / jnp.linalg.norm(direction), self.ratio)


class SagPool(nn.Module):
    """Self-attention pooling: a node's score is linear in it and in the sum of its neighbours."""

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        x, width = graphs.nodes, graphs.nodes.shape[-1]
        root = self.param("root", uniform, (width,), width)
        neighbour = self.param("neighbour", uniform, (width,), width)
        bias = self.param("bias", uniform, (), width)
        messages = jnp.where(graphs.weights != 0, (x @ neighbour)[:, None], 0)
        return keep_best(graphs, x @ root + messages.sum(-1) + bias, self.ratio)


def keep_best(graphs: DenseGraphs, scores: Float[Array, "graph node"], ratio: float) -> DenseGraphs:
    """The subgraph on the best ⌈ratio·n⌉ nodes, best first, each times the tanh of its score.

    Of nodes with equal scores the earlier one wins. Edges keep their weights.
    """
    if not 0 < ratio <= 1:
        raise JtoolError(f"the pooling ratio must be above 0 and at most 1, not {ratio}")
    size = scores.shape[1]
    quota = np.ceil(np.float32(ratio) * np.arange(size + 1, dtype=np.float32)).astype(int)
    slots = int(quota[size])
    _, best = lax.top_k(jnp.where(graphs.occupied, lax.stop_gradient(scores), -jnp.inf), slots)
    chosen = jax.nn.one_hot(best, size, dtype=scores.dtype)
    node_mask = None
    if graphs.node_mask is not None:
        node_mask = jnp.arange(slots)[None] < jnp.asarray(quota)[graphs.node_mask.sum(1), None]
        chosen *= node_mask[..., None]
    nodes = mix(chosen, graphs.nodes) * jnp.tanh(mix(chosen, scores[..., None]))
    if graphs.is_complete:
        return DenseGraphs(nodes, SharedAdjacency.complete(slots), None, graphs.graph_mask)
    adjacency = mix(chosen, mix(chosen, graphs.weights).mT).mT
    return DenseGraphs(nodes, adjacency, node_mask, graphs.graph_mask)


def sum_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The sum of each graph's nodes."""
    return mix(graphs.occupied[:, None].astype(graphs.nodes.dtype), graphs.nodes)[:, 0]


def mean_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The mean of each graph's nodes; zero for a graph without any."""
    return sum_readout(graphs) / jnp.maximum(graphs.occupied.sum(1, keepdims=True), 1)

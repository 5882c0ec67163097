"""Pooling that keeps each graph's best nodes."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import uniform
from jtool.nn.mixing import coarsen, merge, score


class TopKPool(nn.Module):
    """Top-k pooling: a node's score is its projection on a learned direction."""

    ratio: float = 0.5

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        width = graphs.nodes.shape[-1]
        direction = self.param("direction", uniform, (width,), width)
        return keep_best(
            graphs, score(graphs.nodes, direction) / jnp.linalg.norm(direction), self.ratio
        )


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
        return keep_best(graphs, score(x, root) + messages.sum(-1) + bias, self.ratio)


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
    nodes = merge(chosen, jnp.tanh(scores), graphs.nodes)
    if graphs.is_complete:
        return DenseGraphs(nodes, SharedAdjacency.complete(slots), None, graphs.graph_mask)
    return DenseGraphs(nodes, coarsen(chosen, graphs.weights), node_mask, graphs.graph_mask)

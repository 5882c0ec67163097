"""Pooling by greedy edge contraction (Diehl, 2019), exact and with static shapes."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import uniform
from jtool.nn.loops import short_scan
from jtool.nn.pooling import coarsen
from jtool.nn.products import mix, score


class Clusters(NamedTuple):
    """The nodes that each new node is made of, and the factor on their sum."""

    members: Float[Array, "graph cluster node"]  # 0 or 1
    gates: Float[Array, "graph cluster"]


class EdgePool(nn.Module):
    """Merges the ends of the best edges into `s · (xᵢ + xⱼ)`. The new edges have weight 1.

    The edge from `j` to `i` scores `s = 0.5 + softmaxⱼ(xⱼ @ source)`, over the edges into `i`.
    PyG's `EdgePooling` also has a term for the target and a bias, which cancel in that softmax.

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> EdgePool().init_with_output(jax.random.key(0), graphs)[0].nodes.shape
    (2, 3, 3)
    """

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> DenseGraphs:
        x = graphs.nodes
        _, size, width = x.shape
        source = self.param("source", uniform, (width,), 2 * width)
        edges = graphs.weights != 0
        scores = 0.5 + nn.softmax(jnp.where(edges, score(x, source)[:, None], -1e30))
        slots = (size + 1) // 2 if graphs.is_complete else size
        members, gates = contract(scores, edges, graphs.occupied, slots)
        nodes = gates[..., None] * mix(members, x)
        if graphs.is_complete:
            # All pairs are joined and have a self-loop; a node left over comes last and has none.
            coarse = np.ones((slots, slots))
            coarse[-1, -1] = size % 2 == 0
            return graphs.replace(nodes=nodes, adjacency=SharedAdjacency.of(coarse))
        adjacency = jnp.minimum(coarsen(members, edges.astype(x.dtype)), 1)
        return graphs.replace(nodes=nodes, adjacency=adjacency, node_mask=members.any(-1))


def contract(
    scores: Float[Array, "graph target source"],
    edges: Bool[Array, "graph target source"],
    occupied: Bool[Array, "graph node"],
    slots: int,
) -> Clusters:
    """Accept edges by falling positive score while both ends are free; other nodes stay single.

    Of edges with equal scores the one with the earlier source wins, then that with the earlier
    target. Clusters come in the order of acceptance, then the single nodes, then empty slots.
    """
    count, size = occupied.shape
    node = jnp.arange(size)[None]
    scores = scores.mT.reshape(count, -1)
    # Staying single is one more candidate on the diagonal, worse than any edge.
    single = jnp.where(jnp.eye(size, dtype=bool), 0.0, -1.0).reshape(1, -1)
    is_edge = edges.mT.reshape(count, -1)
    candidates = jnp.where(is_edge, lax.stop_gradient(scores), single)

    def accept(free: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        both_free = (free[:, :, None] & free[:, None, :]).reshape(count, -1)
        best = jnp.argmax(jnp.where(both_free, candidates, -1), axis=1)
        source, target = jnp.divmod(best[:, None], size)
        members = free & ((node == source) | (node == target))
        return free & ~members, (best, members)

    best, members = short_scan(accept, occupied, None, slots)
    gates = jnp.take_along_axis(jnp.where(is_edge, scores, 1), best.T, axis=1)
    return Clusters(members.swapaxes(0, 1).astype(gates.dtype), gates)

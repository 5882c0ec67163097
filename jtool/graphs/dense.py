"""Batches of small graphs as dense blocks, and their conversion from and to jraph.

An adjacency is indexed `[target, source]`. Its weights are positive, and 0 means no edge.
"""

from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import struct
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from jtool.errors import JtoolError


@jax.tree_util.register_static
@dataclass(frozen=True)
class SharedAdjacency:
    """The edges of every graph in a batch, known when compiling, so that layers can specialise."""

    rows: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, matrix: ArrayLike) -> "SharedAdjacency":
        return cls(tuple(map(tuple, np.asarray(matrix, float).tolist())))

    @classmethod
    def complete(cls, size: int) -> "SharedAdjacency":
        """Every node joined to every other with weight 1, without self-loops."""
        return cls.of(1 - np.eye(size))

    @property
    def matrix(self) -> Float[np.ndarray, "target source"]:
        return np.array(self.rows)


class DenseGraphs(struct.PyTreeNode):
    """A batch of graphs with the same number of node slots each. A mask of None hides nothing.

    A slot outside `node_mask` is empty and has no edges. A graph outside `graph_mask` is padding:
    it counts in no batch statistic, and its row of a model's output means nothing. `globals`
    holds what belongs to a whole graph, such as a cut's conditions. Layers pass it on unchanged.
    """

    nodes: Float[Array, "graph node feature"]
    adjacency: Float[Array, "graph target source"] | SharedAdjacency
    node_mask: Bool[Array, "graph node"] | None = None
    graph_mask: Bool[Array, " graph"] | None = None
    globals: Float[Array, "graph ..."] | None = None

    @property
    def weights(self) -> Float[Array, "graph target source"]:
        """Each graph's adjacency as an array, whether or not it is shared."""
        if not isinstance(self.adjacency, SharedAdjacency):
            return self.adjacency
        matrix = jnp.asarray(self.adjacency.matrix, self.nodes.dtype)
        return jnp.broadcast_to(matrix, (len(self.nodes), *matrix.shape))

    @property
    def is_complete(self) -> bool:
        """Whether it is known when compiling that every graph is complete and unweighted."""
        return (
            self.node_mask is None
            and isinstance(self.adjacency, SharedAdjacency)
            and self.adjacency == SharedAdjacency.complete(self.nodes.shape[1])
        )

    @property
    def occupied(self) -> Bool[Array, "graph node"]:
        """The slots that hold a node."""
        return jnp.ones(self.nodes.shape[:2], bool) if self.node_mask is None else self.node_mask

    @property
    def real(self) -> Bool[Array, "graph node"]:
        """The slots that hold a node of a graph that is not padding."""
        if self.graph_mask is None:
            return self.occupied
        return self.occupied & self.graph_mask[:, None]


Graphs: TypeAlias = jraph.GraphsTuple | DenseGraphs


def dense_graphs(
    nodes: ArrayLike,
    adjacency: ArrayLike | None = None,
    graph_mask: ArrayLike | None = None,
    globals: ArrayLike | None = None,
) -> DenseGraphs:
    """Graphs from `[graph, node, feature]` values, in the form that models run fastest on.

    `adjacency` is None for complete graphs, one `[target, source]` matrix for all graphs (it must
    not be traced), or a `[graph, target, source]` array. `graph_mask` is False for padding, and
    `globals` has a row for each graph.

    >>> dense_graphs(jnp.ones((16, 7, 30))).weights.shape
    (16, 7, 7)
    """
    nodes = jnp.asarray(nodes)
    if nodes.ndim != 3:
        raise JtoolError(f"nodes must have shape [graph, node, feature], not {nodes.shape}")
    nodes = nodes.astype(jnp.promote_types(nodes.dtype, jnp.float32))
    count, size, _ = nodes.shape
    mask = None if graph_mask is None else jnp.asarray(graph_mask, bool)
    if mask is not None and mask.shape != (count,):
        raise JtoolError(f"the mask of {count} graphs must have shape {(count,)}, not {mask.shape}")
    globals = _checked_globals(None if globals is None else jnp.asarray(globals), count)
    if adjacency is None:
        return DenseGraphs(nodes, SharedAdjacency.complete(size), None, mask, globals)
    shape = np.shape(adjacency)
    if shape == (count, size, size):
        return DenseGraphs(nodes, jnp.asarray(adjacency, nodes.dtype), None, mask, globals)
    if shape != (size, size):
        expected = f"{(size, size)} or {(count, size, size)}"
        raise JtoolError(f"the adjacency must have shape {expected}, not {shape}")
    shared = SharedAdjacency.of(adjacency)
    if not np.all(np.isfinite(shared.matrix) & (shared.matrix >= 0)):
        raise JtoolError("edge weights must be finite and not negative")
    return DenseGraphs(nodes, shared, None, mask, globals)


def sensor_graphs(
    nodes: ArrayLike, adjacency: ArrayLike | None = None, globals: ArrayLike | None = None
) -> jraph.GraphsTuple:
    """The graphs of `dense_graphs` as an unpadded GraphsTuple with `[edge, 1]` weights.

    With an adjacency per graph the number of edges depends on its values, so this cannot be
    jitted: use `to_graphs_tuple(dense_graphs(...))` there.

    >>> sensor_graphs(jnp.ones((2, 3, 30))).n_edge.tolist()
    [6, 6]
    """
    dense = dense_graphs(nodes, adjacency, globals=globals)
    count, size, features = dense.nodes.shape
    edges = dense.adjacency
    matrix = edges.matrix if isinstance(edges, SharedAdjacency) else np.asarray(edges)
    weights = np.broadcast_to(matrix, (count, size, size))
    graph, target, source = np.nonzero(weights)
    return jraph.GraphsTuple(
        nodes=dense.nodes.reshape(count * size, features),
        edges=jnp.asarray(weights[graph, target, source, None], dense.nodes.dtype),
        senders=jnp.asarray(graph * size + source),
        receivers=jnp.asarray(graph * size + target),
        globals=dense.globals,
        n_node=jnp.full(count, size),
        n_edge=jnp.asarray(np.bincount(graph, minlength=count)),
    )


def to_graphs_tuple(dense: DenseGraphs) -> jraph.GraphsTuple:
    """The same graphs, padded as by `jraph.pad_with_graphs` to one graph more. Can be jitted.

    >>> to_graphs_tuple(dense_graphs(jnp.ones((2, 3, 30)))).n_node.tolist()
    [3, 3, 1]
    """
    count, size, features = dense.nodes.shape
    real = dense.real
    joined = (dense.weights != 0) & real[:, :, None] & real[:, None, :]
    node_room, edge_room = count * size + 1, count * size * size
    (node,) = jnp.nonzero(real.ravel(), size=node_room, fill_value=node_room)
    graph, target, source = jnp.nonzero(joined, size=edge_room, fill_value=count)
    position = jnp.cumsum(real).reshape(count, size) - 1
    padding = jnp.max(jnp.where(real.any(1), jnp.arange(count) + 1, 0))

    def counts(per_graph: Array, room: int) -> Array:
        return jnp.append(per_graph, 0).at[padding].set(room - per_graph.sum())

    def ends(end: Array) -> Array:
        return jnp.where(graph < count, position[graph, end], real.sum())

    return jraph.GraphsTuple(
        nodes=dense.nodes.reshape(-1, features).at[node].get(mode="fill", fill_value=0),
        edges=dense.weights.at[graph, target, source].get(mode="fill", fill_value=0)[:, None],
        senders=ends(source),
        receivers=ends(target),
        globals=jax.tree.map(lambda a: jnp.insert(a, count, 0, axis=0), _real_globals(dense)),
        n_node=counts(real.sum(1), node_room),
        n_edge=counts(joined.sum((1, 2)), edge_room),
    )


def to_dense(graph: jraph.GraphsTuple, max_nodes: int | None = None) -> DenseGraphs:
    """Dense blocks of `max_nodes` slots, with a row for each graph; jraph's padding is masked.

    `graph.edges` is None or one weight per edge; the weights of repeated edges add up. Under `jit`
    `max_nodes` must be given, and a real graph with more nodes than that becomes NaN.

    >>> to_dense(sensor_graphs(jnp.ones((2, 3, 30))), max_nodes=4).nodes.shape
    (2, 4, 30)
    """
    is_traced = isinstance(graph.nodes, jax.core.Tracer)
    if max_nodes is None and is_traced and isinstance(graph.n_node, np.ndarray):
        max_nodes = int(graph.n_node.max())
    graph = jax.tree.map(jnp.asarray, graph)
    nodes = graph.nodes.astype(jnp.promote_types(graph.nodes.dtype, jnp.float32))
    if nodes.ndim != 2:
        raise JtoolError(f"a GraphsTuple's nodes must be [node, feature], not {nodes.shape}")
    senders, receivers = (
        jnp.zeros(0, int) if end is None else end.astype(int)
        for end in (graph.senders, graph.receivers)
    )
    weights = jnp.ones(len(senders)) if graph.edges is None else graph.edges
    if weights.size != len(senders):
        raise JtoolError(f"a GraphsTuple's edges must be one weight each, not {weights.shape}")

    count = len(graph.n_node)
    first = jnp.cumsum(graph.n_node) - graph.n_node
    graph_mask = _real_graphs(nodes, graph.n_node, senders, receivers)
    size = _slots(jnp.max(jnp.where(graph_mask, graph.n_node, 1)), max_nodes)
    slot = jnp.arange(size)[None]
    node_mask = slot < graph.n_node[:, None]
    blocks = jnp.where(node_mask[..., None], nodes[first[:, None] + slot], 0)
    blocks = jnp.where((graph_mask & (graph.n_node > size))[:, None, None], jnp.nan, blocks)

    owner = jnp.repeat(jnp.arange(count), graph.n_edge, total_repeat_length=len(senders))
    adjacency = jnp.zeros((count, size, size), nodes.dtype)
    adjacency = adjacency.at[owner, receivers - first[owner], senders - first[owner]].add(
        weights.ravel().astype(nodes.dtype), mode="drop"
    )
    return DenseGraphs(
        blocks, adjacency, node_mask, graph_mask, _checked_globals(graph.globals, count)
    )


def as_dense(graphs: Graphs, max_nodes: int | None = None) -> DenseGraphs:
    """Either kind of graphs as dense blocks in which padding and empty slots hold zeros.

    >>> as_dense(dense_graphs(jnp.ones((2, 1, 1)), graph_mask=[True, False])).nodes.tolist()
    [[[1.0]], [[0.0]]]
    """
    dense = graphs if isinstance(graphs, DenseGraphs) else to_dense(graphs, max_nodes)
    if dense.node_mask is None and dense.graph_mask is None:
        return dense
    real, adjacency = dense.real, dense.adjacency
    if dense.node_mask is not None or not isinstance(adjacency, SharedAdjacency):
        adjacency = jnp.where(real[:, :, None] & real[:, None, :], dense.weights, 0)
    nodes = jnp.where(real[..., None], dense.nodes, 0)
    return dense.replace(nodes=nodes, adjacency=adjacency, globals=_real_globals(dense))


def _checked_globals(values: Array | None, count: int) -> Array | None:
    for shape in map(np.shape, jax.tree.leaves(values)):
        if shape[:1] != (count,):
            raise JtoolError(f"globals need a row for each of {count} graphs, not shape {shape}")
    return values


def _real_globals(dense: DenseGraphs) -> Array | None:
    """The globals, with zeros for padding. A GraphsTuple's may be a tree of arrays."""
    keep = jax.vmap(lambda real, row: jnp.where(real, row, jnp.zeros_like(row)))
    return jax.tree.map(lambda values: keep(dense.real.any(1), values), dense.globals)


def _real_graphs(nodes: Array, n_node: Array, senders: Array, receivers: Array) -> Array:
    """Which graphs are neither empty nor jraph's padding.

    A GraphsTuple does not say whether it was padded. The padding graph is the last one with nodes;
    all its features are zero, and any edges it has join its first node to itself.
    """
    last = len(n_node) - 1 - jnp.argmax(n_node[::-1] > 0)
    start = len(nodes) - n_node[last]
    has_features = jnp.any((jnp.arange(len(nodes)) >= start)[:, None] & (nodes != 0))
    has_edges = jnp.any(jnp.maximum(senders, receivers) > start)
    return (n_node > 0).at[last].set(has_features | has_edges)


def _slots(largest: Array, max_nodes: int | None) -> int:
    if isinstance(largest, jax.core.Tracer):
        if max_nodes is None:
            raise JtoolError("under jit a GraphsTuple needs max_nodes, its largest graph's size")
        return max_nodes
    if max_nodes is not None and largest > max_nodes:
        raise JtoolError(f"a graph has {largest} nodes, but max_nodes is {max_nodes}")
    return int(largest) if max_nodes is None else max_nodes

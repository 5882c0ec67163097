"""Taking a batch out of a model's inputs: arrays with a row per example, or a GraphsTuple."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from jtool.errors import JtoolError


def as_arrays(tree: Any) -> Any:
    """`tree` with arrays in place of its data frames, series and lists of numbers."""

    def is_numbers(part: Any) -> bool:
        return isinstance(part, list) and all(map(np.isscalar, part))

    def array(leaf: Any) -> Any:
        return leaf if isinstance(leaf, jax.Array) else np.asarray(leaf)

    return jax.tree.map(array, tree, is_leaf=is_numbers)


def row_count(tree: Any, name: str) -> int:
    """How many examples `tree` holds. An error calls it `name`."""
    if isinstance(tree, jraph.GraphsTuple):
        return len(tree.n_node)
    counts = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(tree)}
    if len(counts) != 1 or counts <= {(), (0,)}:
        raise JtoolError(f"the {name} need arrays with one row for each example, and equally many")
    return counts.pop()[0]


def take(tree: Any, rows: jax.Array) -> Any:
    return jax.tree.map(lambda array: array[rows], tree)


@dataclass(frozen=True)
class GraphBatches:
    """Takes graphs out of a GraphsTuple under `jit`, where every batch needs the same shapes.

    Graphs of different sizes are therefore followed by one padding graph, as jraph pads them.
    """

    nodes: int  # in the largest graph
    edges: int
    padded: bool

    @classmethod
    def of(cls, graphs: jraph.GraphsTuple) -> "GraphBatches":
        sizes = np.array([graphs.n_node, graphs.n_edge])
        return cls(int(sizes[0].max()), int(sizes[1].max()), bool(np.ptp(sizes, axis=1).any()))

    def take(self, graphs: jraph.GraphsTuple, rows: jax.Array) -> jraph.GraphsTuple:
        n_node, node, _ = self._places(graphs.n_node, rows, self.nodes, spare=1)
        n_edge, edge, owner = self._places(graphs.n_edge, rows, self.edges, spare=0)
        rows = jnp.append(rows, len(graphs.n_node)) if self.padded else rows
        shift = (_firsts(n_node) - _filled(_firsts(graphs.n_node), rows))[owner]
        ends = (
            None if e is None else _filled(e, edge) + shift
            for e in (graphs.receivers, graphs.senders)
        )
        parts = (graphs.nodes, node), (graphs.edges, edge), (graphs.globals, rows)
        nodes, edges, shared = (_filled(*part) for part in parts)
        return jraph.GraphsTuple(nodes, edges, *ends, shared, n_node, n_edge)

    def _places(self, sizes: jax.Array, rows: jax.Array, most: int, spare: int) -> Any:
        """The batch's sizes, and for each of its nodes or edges the old place and the new graph."""
        room = len(rows) * most + spare * self.padded
        own: Any = np.full(len(rows), most)  # known when compiling, which spares models a setting
        if self.padded:
            own = jnp.append(sizes[rows], room - sizes[rows].sum())
        owner = jnp.repeat(jnp.arange(len(own)), own, total_repeat_length=room)
        first = jnp.append(_firsts(sizes)[rows], sizes.sum())  # the padding lies past the end
        return own, first[owner] + jnp.arange(room) - _firsts(own)[owner], owner


def _firsts(sizes: Any) -> jax.Array:
    return jnp.cumsum(sizes) - sizes


def _filled(tree: Any, places: jax.Array) -> Any:
    """`take`, with zeros for the places past the end."""
    return jax.tree.map(lambda a: a.at[places].get(mode="fill", fill_value=0), tree)

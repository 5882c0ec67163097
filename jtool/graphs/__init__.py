"""Sensor graphs, as `jraph.GraphsTuple` and as the dense blocks that layers compute on."""

from jtool.graphs.dense import (
    DenseGraphs,
    Graphs,
    SharedAdjacency,
    as_dense,
    dense_graphs,
    sensor_graphs,
    to_dense,
    to_graphs_tuple,
)

__all__ = [
    "DenseGraphs",
    "Graphs",
    "SharedAdjacency",
    "as_dense",
    "dense_graphs",
    "sensor_graphs",
    "to_dense",
    "to_graphs_tuple",
]

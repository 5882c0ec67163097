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
from jtool.graphs.pog import Thresholds, fit_thresholds, pog_adjacency, pog_graphs

__all__ = [
    "DenseGraphs",
    "Graphs",
    "SharedAdjacency",
    "Thresholds",
    "as_dense",
    "dense_graphs",
    "fit_thresholds",
    "pog_adjacency",
    "pog_graphs",
    "sensor_graphs",
    "to_dense",
    "to_graphs_tuple",
]

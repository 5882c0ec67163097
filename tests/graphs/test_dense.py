from functools import partial

import jax
import jraph
import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.graphs import as_dense, dense_graphs, sensor_graphs, to_dense, to_graphs_tuple
from tests.graphs.samples import random_nodes, random_weights

NODES, WEIGHTS = random_nodes(3, 4, 2), random_weights(3, 4, loops=True)
to_four_slots = jax.jit(partial(to_dense, max_nodes=4))


@pytest.fixture(autouse=True)
def no_rank_promotion():
    with jax.numpy_rank_promotion("raise"):
        yield


def chain(size):
    """Edges 0 → 1 → 2…, without weights."""
    ends = np.arange(size)
    counts = np.array([size]), np.array([size - 1])
    return jraph.GraphsTuple(np.ones((size, 2)), None, ends[1:], ends[:-1], None, *counts)


def test_sensor_graphs_are_complete_by_default():
    graph = sensor_graphs(NODES[:2, :2])
    assert graph.senders.tolist() == [1, 0, 3, 2]
    assert graph.receivers.tolist() == [0, 1, 2, 3]
    assert graph.edges.tolist() == [[1]] * 4
    assert graph.n_node.tolist() == graph.n_edge.tolist() == [2, 2]


def test_an_adjacency_is_indexed_by_target_then_source():
    graph = sensor_graphs(NODES[:1, :2], np.array([[0, 0], [3.0, 0]]))
    assert (graph.senders.item(), graph.receivers.item(), graph.edges.item()) == (0, 1, 3)


def test_an_unpadded_batch_keeps_its_last_graph():
    dense = to_four_slots(sensor_graphs(NODES, WEIGHTS))
    np.testing.assert_array_equal(dense.nodes, NODES)
    np.testing.assert_array_equal(dense.weights, WEIGHTS)
    assert dense.real.all()


@pytest.mark.parametrize(("nodes", "edges", "graphs"), [(6, 3, 3), (30, 40, 5)])
def test_jraphs_padding_is_masked(nodes, edges, graphs):
    padded = jraph.pad_with_graphs(jraph.batch_np([chain(2), chain(3)]), nodes, edges, graphs)
    dense = to_four_slots(padded)
    assert dense.real.sum(1).tolist() == [2, 3] + [0] * (graphs - 2)
    assert np.argwhere(dense.weights[:2]).tolist() == [[0, 1, 0], [1, 1, 0], [1, 2, 1]]


def test_graphs_without_any_edge_convert():
    dense = to_four_slots(sensor_graphs(NODES, np.zeros((4, 4))))
    assert dense.real.all()
    assert not dense.weights.any()


def test_to_graphs_tuple_pads_as_jraph_does():
    ours = jax.jit(to_graphs_tuple)(dense_graphs(NODES, WEIGHTS, [True, True, False]))
    real = jax.device_get(sensor_graphs(NODES[:2], WEIGHTS[:2]))
    jax.tree.map(np.testing.assert_array_equal, ours, jraph.pad_with_graphs(real, 13, 48, 4))


def test_globals_go_to_and_from_jraph_and_are_zero_for_padding():
    values = np.float32([[1, 2], [3, 4], [np.nan, 6]])
    masked = dense_graphs(NODES, WEIGHTS, [True, True, False], values)
    real = jax.device_get(sensor_graphs(NODES[:2], WEIGHTS[:2], values[:2]))
    expected = jraph.pad_with_graphs(real, 13, 48, 4).globals
    np.testing.assert_array_equal(expected[:2], values[:2])
    np.testing.assert_array_equal(to_four_slots(to_graphs_tuple(masked)).globals, expected)
    np.testing.assert_array_equal(as_dense(masked).globals, expected[:3])


def test_a_graph_larger_than_max_nodes_is_never_cut_short():
    with pytest.raises(JtoolError, match="5 nodes, but max_nodes is 4"):
        to_dense(chain(5), 4)
    assert np.isnan(to_four_slots(chain(5)).nodes).all()
    assert to_dense(chain(5)).nodes.shape == (1, 5, 2)
    with pytest.raises(JtoolError, match="needs max_nodes"):
        jax.jit(to_dense)(chain(5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NODES[0],), "graph, node, feature"),
        ((NODES, np.ones((3, 3))), "adjacency must have shape"),
        ((NODES, -np.ones((4, 4))), "not negative"),
        ((NODES, None, [True]), "mask of 3 graphs"),
        ((NODES, None, None, [1.0]), "a row for each of 3 graphs"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(JtoolError, match=message):
        dense_graphs(*arguments)

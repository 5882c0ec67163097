import jax
import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.graphs import dense_graphs
from jtool.nn import EdgePool, SagPool, TopKPool
from jtool.nn.contraction import contract
from jtool.nn.pooling import choose
from tests.graphs.samples import assert_close, random_nodes, random_variables


def test_of_equal_scores_top_k_keeps_the_earlier_node():
    chosen = choose(dense_graphs(np.ones((1, 5, 1))), np.float32([[1, 1, 2, 1, 1]]), 0.5)
    assert chosen[0].argmax(1).tolist() == [2, 0, 1]


@pytest.mark.parametrize("ratio", [0, 1.5])
def test_a_ratio_must_be_a_share(ratio):
    with pytest.raises(JtoolError, match="ratio"):
        choose(dense_graphs(np.ones((1, 2, 1))), np.ones((1, 2)), ratio)


def test_of_equal_edges_the_earlier_source_wins_then_the_earlier_target():
    edges = np.zeros((1, 6, 6), bool)
    for source, target in [(2, 0), (1, 3), (1, 2), (4, 4)]:
        edges[0, target, source] = True
    clusters = jax.jit(contract, static_argnums=3)(1.5 * edges, edges, np.arange(6)[None] < 5, 6)
    members = [np.flatnonzero(row).tolist() for row in clusters.members[0]]
    assert members == [[1, 2], [4], [0], [3], [], []]
    assert clusters.gates[0, :4].tolist() == [1.5, 1.5, 1, 1]


@pytest.mark.parametrize("pool", [TopKPool(), SagPool(), EdgePool()])
@pytest.mark.parametrize("adjacency", [None, np.eye(3, k=1)])
def test_pooling_passes_the_globals_on(pool, adjacency):
    graphs = dense_graphs(random_nodes(2, 3, 2), adjacency, globals=[[1.0], [2.0]])
    pooled = jax.jit(pool.apply)(random_variables(pool, graphs), graphs)
    assert pooled.globals.tolist() == [[1], [2]]


@pytest.mark.parametrize("size", [1, 4, 5])
def test_contracting_a_complete_graph_leaves_what_was_known_when_compiling(size):
    known = dense_graphs(random_nodes(3, size, 2))
    variables, slots = random_variables(EdgePool(), known), (size + 1) // 2
    pool = jax.jit(lambda g: [EdgePool().apply(variables, g) for g in (known, g)])
    ours, general = pool(known.replace(adjacency=known.weights))
    assert general.node_mask.sum(1).tolist() == [slots] * 3
    assert_close(ours.nodes, general.nodes[:, :slots])
    assert_close(ours.weights, general.weights[:, :slots, :slots])

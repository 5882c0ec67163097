"""With the same weights, jtool's layers and models are PyTorch Geometric's."""

# ruff: noqa: E402
import jax
import numpy as np
import pytest

torch = pytest.importorskip("torch")
gnn = pytest.importorskip("torch_geometric.nn")

from jtool.benchmark.peers import models_dense, models_pyg
from jtool.benchmark.peers.models_pyg import SparseGraphs
from jtool.benchmark.peers.models_weights import load, parameters, statistics
from jtool.graphs import dense_graphs
from jtool.models import PognnGru, Regressor, SageEncoder
from jtool.nn import ChebConv, EdgePool
from tests.graphs.samples import (
    assert_close,
    quick_jit,
    random_nodes,
    random_variables,
    random_weights,
    training_pass,
)

NODES, WEIGHTS = random_nodes(24, 7, 12), random_weights(24, 7)
COMPLETE = np.array(dense_graphs(NODES).weights)


def arrays(tensors):
    return jax.tree.map(lambda tensor: tensor.detach().numpy().copy(), tensors)


def gradients(module):
    return parameters(module, lambda parameter: parameter.grad)


def peer_pass(peer, graphs, cotangent):
    outputs = peer(graphs)
    outputs.backward(torch.tensor(cotangent))
    return arrays(
        {"outputs": outputs, "gradients": gradients(peer), "statistics": statistics(peer)}
    )


def assert_same_model(model, peer, weights, cotangent):
    graphs = dense_graphs(NODES, None if weights is COMPLETE else weights)
    sparse = SparseGraphs.of(NODES, weights)
    variables = random_variables(model, graphs, train=False)
    predicted = quick_jit(lambda *inputs: model.apply(*inputs, train=False))(variables, graphs)
    assert_close(predicted, arrays(load(peer, variables).eval()(sparse)))
    expected = peer_pass(peer.train(), sparse, cotangent)
    assert_close(training_pass(model, variables, graphs, cotangent), expected)


@pytest.mark.parametrize(
    ("pool", "width", "weights", "options"),
    [
        pytest.param("topk", 256, COMPLETE, {}, id="topk, complete, with every shortcut"),
        pytest.param("edge", 128, COMPLETE, {}, id="edge, complete, with every shortcut"),
        pytest.param("topk", 32, WEIGHTS, {"ratio": 0.7}, id="topk, directed"),
        pytest.param("edge", 16, WEIGHTS, {}, id="edge, directed"),
        pytest.param("sag", 16, WEIGHTS, {}, id="sag, directed"),
        pytest.param("none", 16, WEIGHTS, {"l2_normalize": True}, id="none, directed, normalised"),
    ],
)
def test_the_remaining_life_model(pool, width, weights, options):
    encoder = models_pyg.SageEncoder(12, width, pool, weighted=weights is WEIGHTS, **options)
    model = Regressor(SageEncoder(width, pool, **options), 8, dropout=0.0)
    peer = models_pyg.Regressor(encoder, 8, dropout=0.0)
    assert_same_model(model, peer, weights, random_nodes(1, 1, 24)[0, 0])


def test_the_wear_state_model():
    model = PognnGru(16, 8, 8, steps=4, dropout=0.0)
    peer = models_pyg.PognnGru(12, 16, 8, 8, steps=4, dropout=0.0)
    assert_same_model(model, peer, WEIGHTS, random_nodes(1, 6, 3)[0])


def layer_pass(layer, peer, weights):
    """The layer's output, a pull-back to its parameters and nodes, and the loaded peer's input."""
    variables = random_variables(layer, dense_graphs(NODES, weights))
    load(peer, variables)

    def apply(params, nodes):
        output = layer.apply({"params": params}, dense_graphs(nodes, weights))
        return (getattr(output, "nodes", output) ** 2).sum() / 2, output

    both = quick_jit(jax.grad(apply, (0, 1), has_aux=True))(variables["params"], NODES)
    sparse = SparseGraphs.of(NODES, weights)
    sparse.x.requires_grad_()
    return *both, sparse


def peer_gradients(peer, sparse, output):
    (output.square().sum() / 2).backward()
    return arrays((gradients(peer), sparse.x.grad.reshape(NODES.shape)))


@pytest.mark.parametrize("terms", [1, 2, 4])
def test_chebyshev_convolution(terms):
    peer = gnn.ChebConv(12, 5, terms)
    ours, y, sparse = layer_pass(ChebConv(5, terms), peer, random_weights(24, 7, loops=True))
    expected = peer(*sparse[:3], lambda_max=2.0)
    assert_close(y.reshape(-1, 5), arrays(expected))
    assert_close(ours, peer_gradients(peer, sparse, expected))


def tie_free_weights():
    """Graphs in which a node has no incoming edge, or several from a set that no other has."""
    weights = random_weights(24, 7, loops=True)
    edges = weights != 0
    repeated = np.tril((edges[:, :, None] == edges[:, None]).all(-1), -1).any(-1)
    return weights * ((edges.sum(-1) > 1) & ~repeated)[..., None]


@pytest.mark.parametrize(
    ("pooling", "weights"),
    [(gnn.EdgePooling, tie_free_weights()), (models_pyg.EdgePooling, WEIGHTS)],
    ids=["unchanged PyG without ties", "the same tie rule"],
)
def test_edge_contraction(pooling, weights):
    peer = pooling(12)
    ours, pooled, sparse = layer_pass(EdgePool(), peer, weights)
    x, edge_index, batch, info = peer(sparse.x, sparse.edge_index, sparse.batch)
    order = batch.argsort(stable=True)  # PyG numbers clusters across the whole batch
    used = np.asarray(pooled.node_mask)
    assert used.sum(1).tolist() == batch.bincount().tolist()
    assert_close(np.asarray(pooled.nodes)[used], arrays(x[order]))
    assert_close(ours, peer_gradients(peer, sparse, x))

    numbers = np.full(used.shape, -1)
    numbers[used] = order
    graph, target, source = np.nonzero(pooled.weights)
    edges = zip(numbers[graph, source], numbers[graph, target], strict=True)
    assert set(edges) == set(zip(*edge_index.tolist(), strict=True))
    assert np.unique(pooled.weights).tolist() == [0, 1]

    # Nodes are independent vectors, so solving for the new ones shows who went where.
    shares = np.asarray(pooled.nodes) @ np.linalg.pinv(NODES)
    clusters = np.take_along_axis(numbers, shares.argmax(1), 1)
    assert clusters.ravel().tolist() == info.cluster.tolist()


@pytest.mark.parametrize(
    ("name", "weights"), [("topk", COMPLETE), ("edge", COMPLETE), ("pognn", WEIGHTS)]
)
def test_the_benchmarks_dense_peers_are_the_same_models(name, weights):
    def run(peers, form):
        torch.manual_seed(0)
        if name == "pognn":
            peer, shape = peers.PognnGru(12, 16, 8, 8, steps=4, dropout=0.0), (6, 3)
        else:
            peer, shape = peers.SageEncoder(12, 16, name), (24, 16)
        return peer_pass(peer, form.of(NODES, weights), random_nodes(1, *shape)[0])

    assert_close(run(models_dense, models_dense.Blocks), run(models_pyg, SparseGraphs))


def test_the_dense_peers_batch_norm_for_cuda_graphs_is_pytorchs():
    x, mask = torch.tensor(NODES[:, 0]), torch.arange(24) % 3 > 0
    ours, plain = torch.nn.BatchNorm1d(12), torch.nn.BatchNorm1d(12)
    masked = models_dense.masked_norm(ours, x, mask[:, None])[mask]
    assert_close(arrays((masked, statistics(ours))), arrays((plain(x[mask]), statistics(plain))))

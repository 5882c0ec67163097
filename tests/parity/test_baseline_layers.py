"""The comparison models' layers against PyTorch's and PyTorch Geometric's."""

from functools import partial

import jax
import numpy as np
import pytest

from jtool.graphs import dense_graphs
from jtool.nn.baseline_convolutions import GatConv, GcnConv, GraphConv, HalvingConv
from jtool.nn.recurrent import GruStates, LstmStates, TgcnStates

torch = pytest.importorskip("torch")
gnn = pytest.importorskip("torch_geometric.nn")

GRAPHS, NODES, INPUTS, WIDTH, STEPS = 6, 5, 4, 3, 3
RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(GRAPHS, NODES, INPUTS)))
WEIGHTS = np.float32(RNG.uniform(0.2, 2, (GRAPHS, NODES, NODES)))
WEIGHTS *= RNG.random(WEIGHTS.shape) < 0.5
WEIGHTS[:, 0] = WEIGHTS[:, :, 0] = 0  # an isolated node
WEIGHTS[:, 1, 1] = 0.7  # a self-loop
WEIGHTS[-1] = 0


def call(module, params, *inputs):
    """The module's result with these parameters, which must be all that it has."""
    return torch.func.functional_call(module, params, inputs, strict=True)


def on_graphs(module, params, x, weighted=True):
    graph, target, source = np.nonzero(WEIGHTS)
    edges = [torch.tensor(graph * NODES + np.stack([source, target]))]
    edges += [torch.tensor(WEIGHTS[graph, target, source])] * weighted
    return call(module, params, x.flatten(0, 1), *edges).unflatten(0, (GRAPHS, NODES))


def gcn(p, x):
    params = {"lin.weight": p["kernel"].T, "bias": p["bias"]}
    return on_graphs(gnn.GCNConv(INPUTS, WIDTH), params, x)


def gat(p, x):
    params = {"lin.weight": p["kernel"].T, "bias": p["bias"]}
    params |= {"att_src": p["source"][None, None], "att_dst": p["target"][None, None]}
    return on_graphs(gnn.GATConv(INPUTS, WIDTH), params, x, weighted=False)


def graph_conv(p, x):
    root, neighbour = p["kernel"].T.chunk(2, 1)
    params = {"lin_root.weight": root, "lin_rel.weight": neighbour, "lin_rel.bias": p["bias"]}
    return on_graphs(gnn.GraphConv(INPUTS, WIDTH), params, x)


def tgcn(p, x):
    def gate(name, step, state):
        convolved = gcn(p[f"{name}_conv"], x)[step::STEPS]
        kernel = p[f"{name}_kernel"].flatten(0, 1)
        return torch.cat([convolved, state], -1) @ kernel + p[f"{name}_bias"]

    states = [torch.zeros(GRAPHS // STEPS, NODES, WIDTH)]
    for step in range(STEPS):
        state = states[-1]
        reset, update = gate("reset", step, state).sigmoid(), gate("update", step, state).sigmoid()
        states.append(update * state + (1 - update) * gate("new", step, reset * state).tanh())
    return torch.stack(states[1:], 1).flatten(0, 1)


def recurrent(kind, p, x):
    params = {"weight_ih_l0": p["input_kernel"].T, "weight_hh_l0": p["state_kernel"].T}
    params |= {"bias_ih_l0": p["input_bias"], "bias_hh_l0": p["state_bias"]}
    params = {name: value.contiguous() for name, value in params.items()}
    return call(kind(INPUTS, WIDTH, batch_first=True), params, x)[0]


def conv1d(p, x):
    kernel = p["patch"]["kernel"].reshape(3, INPUTS, WIDTH).permute(2, 1, 0)
    return torch.conv1d(x.mT, kernel, p["patch"]["bias"], stride=2, padding=1).mT


as_graphs = partial(dense_graphs, adjacency=WEIGHTS)
CASES = {
    "gcn": (GcnConv(WIDTH), as_graphs, gcn),
    "gat": (GatConv(WIDTH), as_graphs, gat),
    "graph-conv": (GraphConv(WIDTH), as_graphs, graph_conv),
    "tgcn": (TgcnStates(WIDTH, STEPS), as_graphs, tgcn),
    "lstm": (LstmStates(WIDTH), jax.numpy.asarray, partial(recurrent, torch.nn.LSTM)),
    "gru": (GruStates(WIDTH), jax.numpy.asarray, partial(recurrent, torch.nn.GRU)),
    "conv1d": (HalvingConv(WIDTH), jax.numpy.asarray, conv1d),
}


@pytest.mark.parametrize("name", CASES)
def test_outputs_and_gradients_match(name):
    layer, wrap, peer = CASES[name]
    rng = np.random.default_rng(1)
    shapes = jax.eval_shape(layer.init, jax.random.key(0), wrap(X))["params"]
    params = jax.tree.map(lambda a: np.float32(rng.normal(size=a.shape)), shapes)

    tensors = jax.tree.map(lambda a: torch.tensor(a, requires_grad=True), (params, X))
    expected = peer(*tensors)
    cotangent = np.float32(rng.normal(size=expected.shape))
    expected.backward(torch.tensor(cotangent))

    @jax.jit
    def ours(params, x):
        output, pull = jax.vjp(lambda p, x: layer.apply({"params": p}, wrap(x)), params, x)
        return output, pull(cotangent)

    theirs = expected.detach().numpy(), jax.tree.map(lambda a: a.grad.numpy(), tensors)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=0, atol=1e-4), ours(params, X), theirs)

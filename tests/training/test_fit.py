from contextlib import suppress

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
import pytest
from scipy.stats import spearmanr

from jtool import JtoolError, training
from jtool.graphs import dense_graphs, sensor_graphs
from jtool.models import Regressor, SageEncoder
from jtool.training import checkpoints, criteria
from jtool.training.rows import GraphBatches

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 3)).astype(np.float32)
Y = X @ np.float32([[1], [-2], [3]])
ENCODER = SageEncoder(width=4, pool="none")


def ring(size):
    nodes = np.arange(size)
    features = {"x": RNG.normal(size=(size, 2))}
    shared, counts = RNG.normal(size=(1, 2)), [np.array([size])] * 2
    return jraph.GraphsTuple(
        features, RNG.random((size, 3)), nodes, np.roll(nodes, 1), shared, *counts
    )


class Counting(nn.Module):
    """It has a collection and a stream of random numbers of its own, and takes `deterministic`."""

    @nn.compact
    def __call__(self, x, deterministic):
        steps = self.variable("counts", "steps", lambda: 0)
        if not deterministic:
            steps.value += 1
            x += 1e-3 * jax.random.normal(self.make_rng("noise"), x.shape)
        return nn.Dense(1)(x)


class OfGlobals(nn.Module):
    @nn.compact
    def __call__(self, graphs):
        return nn.Dense(1)(graphs.globals)[:, 0]


@pytest.mark.parametrize("optimizer", [optax.sgd(0.2), optax.lbfgs()], ids=["sgd", "lbfgs"])
def test_any_model_and_optimiser_learn(optimizer):
    found = training.fit(Counting(), X, Y, optimizer=optimizer, epochs=30, batch_size=20)
    np.testing.assert_allclose(
        found.variables["params"]["Dense_0"]["kernel"][:, 0], [1, -2, 3], atol=0.02
    )
    assert found.variables["counts"]["steps"] == 30


def test_seeds_are_an_axis_and_the_callback_joins_the_history():
    def size(epoch):
        return {"size": jnp.abs(epoch.variables["params"]["kernel"]).sum((-1, -2))}

    both = training.fit(nn.Dense(1), X, Y, epochs=3, batch_size=8, seed=[4, 5], callback=size)
    one = training.fit(nn.Dense(1), X, Y, epochs=3, batch_size=8, seed=5, callback=size)
    table = both.table()
    assert (table["epoch"].tolist(), table["run"].tolist()) == ([1, 1, 2, 2, 3, 3], [0, 1] * 3)
    for name in ("loss", "size"):
        np.testing.assert_allclose(table[name][1::2], one.history[name], rtol=1e-5)
        assert table[name][0] != table[name][1]


def test_the_loss_is_that_of_all_examples_and_of_the_function_as_it_is_now():
    weight, options = [1], {"optimizer": optax.sgd(0), "epochs": 3, "batch_size": 19}
    options |= {"loss": lambda outputs, y: weight[0] * y**2}
    options |= {"callback": lambda epoch: {"seen": 7} if epoch.number == 2 else None}
    for factor in (1, 10):
        weight[0] = factor
        table = training.fit(nn.Dense(1), X, Y, **options).table()
        np.testing.assert_allclose(table["loss"], factor * np.mean(Y**2), rtol=1e-5)
    np.testing.assert_array_equal(table["seen"], [np.nan, 7, np.nan])


def test_only_the_same_training_goes_on_from_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)

    def epochs_run(rate, stop=None):
        seen = []

        def callback(epoch):
            seen.append(epoch.number)
            if epoch.number == stop:
                raise KeyboardInterrupt

        options = {"optimizer": optax.sgd(rate), "callback": callback, "checkpoints": tmp_path}
        with suppress(KeyboardInterrupt):
            training.fit(nn.Dense(1), X, Y, epochs=3, **options)
        return seen

    assert [epochs_run(0.1, stop=2), epochs_run(0.2), epochs_run(0.1)] == [
        [1, 2],
        [1, 2, 3],
        [2, 3],
    ]
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("sizes", [[3, 3, 3, 3], [2, 5, 3, 4]])
def test_a_batch_of_graphs_is_the_one_that_jraph_makes(sizes):
    graphs = [ring(size) for size in sizes]
    whole, expected = jraph.batch(graphs), jraph.batch([graphs[3], graphs[0]])
    batches = GraphBatches.of(whole)
    if batches.padded:
        expected = jraph.pad_with_graphs(expected, 11, 10, 3)
    found = jax.jit(batches.take)(whole, jnp.array([3, 0]))
    jax.tree.map(np.testing.assert_allclose, found, expected)


def test_a_model_learns_from_the_globals_of_graphs_of_any_size():
    graphs = jraph.batch_np([ring(size) for size in [2, 3, 4] * 4])
    found = training.fit(
        OfGlobals(), graphs, 2 * graphs.globals[:, 1], optimizer=optax.sgd(0.3), epochs=60
    )
    np.testing.assert_allclose(
        found.variables["params"]["Dense_0"]["kernel"][:, 0], [0, 2], atol=0.02
    )


def test_a_graphs_tuple_and_dense_graphs_give_the_same_model():
    nodes, model = RNG.normal(size=(20, 3, 2)), Regressor(ENCODER, hidden=4)
    losses = [
        training.fit(model, form(nodes), Y[:, 0], epochs=3, batch_size=10).history["loss"]
        for form in (dense_graphs, sensor_graphs)
    ]
    np.testing.assert_allclose(*losses, rtol=1e-3)


@pytest.mark.parametrize("criterion", [criteria.ranking, criteria.monotonicity])
def test_a_pretrained_encoder_rises_with_the_cuts_and_starts_a_model(criterion):
    cuts, tools = RNG.permutation(40), np.tile(["a", "b"], 20)
    x = np.column_stack([cuts / 40, RNG.normal(size=40)])
    options = {"optimizer": optax.adam(0.03), "batch_size": 40}
    early = training.pretrain(nn.Dense(2), x, cuts, tools, criterion=criterion, **options)
    indicator = criteria.norm(nn.Dense(2).apply(early.variables, x))
    assert spearmanr(indicator, cuts).statistic > 0.9
    model, start = (
        nn.Sequential([nn.Dense(2), nn.Dense(1)]),
        training.transfer(early.variables, into="layers_0"),
    )
    late = training.fit(
        model, x, x[:, :1], start=start, optimizer=optax.sgd(0), epochs=1, seed=[0, 1]
    )
    np.testing.assert_array_equal(
        late.variables["params"]["layers_0"]["kernel"][1], early.variables["params"]["kernel"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": Y[:5]}, "20 inputs, but 5 targets"),
        ({"inputs": (X, X[:3])}, "one row for each example"),
        ({"targets": list(Y[:, 0]), "loss": optax.huber_loss}, "the same shape"),
        ({"seed": jax.random.PRNGKey(0)}, "no JAX key"),
        ({"callback": lambda _: {"loss": 0}}, "another name"),
        ({"epochs": 0}, "at least one epoch"),
        (
            {"start": {"params": {"kernel": np.zeros((2, 2))}}},
            r"params/kernel has the shape \(2, 2\)",
        ),
        ({"start": {"params": {"other": np.zeros(1)}}}, "no such variable"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(JtoolError, match=message):
        training.fit(nn.Dense(1), **{"inputs": X, "targets": Y} | options)

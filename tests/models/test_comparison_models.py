from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
import pytest

from jtool.errors import JtoolError
from jtool.graphs import dense_graphs, sensor_graphs
from jtool.models.baselines import GAN_NOISE, Autoencoder, GanEncoder
from jtool.models.catalogue import ENCODERS, build_encoder
from jtool.models.classifier import SequenceClassifier
from jtool.training.steps import TrainState, adam, make_step

OWN = f"{Path(__file__).parents[2] / 'examples' / 'own_encoder.py'}:OwnEncoder"
SIZES = {"width": 6, "gru": 4, "hidden": 8, "steps": 2, "dropout": 0.0, "max_nodes": 3}
RNG = np.random.default_rng(0)
NODES = RNG.normal(size=(4, 3, 5)).astype(np.float32)
WEIGHTS = RNG.uniform(0.5, 2, (4, 3, 3)) * (RNG.random((4, 3, 3)) < 0.6)

jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
close = partial(jax.tree.map, partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4))


def classifier(spatial, temporal):
    return SequenceClassifier(**SIZES, spatial=spatial, temporal=temporal)


def variables_for(model, graphs, runs=()):
    """Random variables; compiling `init` would take longer than the test."""
    shapes = jax.eval_shape(partial(model.init, train=False), jax.random.key(0), graphs)
    rng = np.random.default_rng(1)
    return jax.tree.map(lambda a: np.float32(rng.uniform(-0.5, 0.5, runs + a.shape)), shapes)


def trained(model, variables, graphs):
    rngs, mutable = {"dropout": jax.random.key(2)}, ["batch_stats", "losses"]
    return model.apply(variables, graphs, train=True, rngs=rngs, mutable=mutable)


MODELS = {name: build_encoder(name, width=6, max_nodes=3) for name in ENCODERS if name != "sage"}
PARTS = "gcn+mean gat+lstm hognn+mean mrf-gcn+mean none+gru none+lstm none+a3t"
MODELS |= {parts: classifier(*parts.split("+")) for parts in PARTS.split()}
MODELS["own+gru"] = classifier(OWN, "gru")


@pytest.mark.parametrize("name", MODELS)
def test_padding_and_a_run_axis_change_no_result(name):
    model, plain = MODELS[name], dense_graphs(NODES, WEIGHTS)
    padded = dense_graphs(
        np.pad(NODES, ((0, 3), (0, 0), (0, 0)), constant_values=np.nan),
        np.pad(WEIGHTS, ((0, 3), (0, 0), (0, 0)), constant_values=np.nan),
        np.arange(7) < 4,
    )
    runs = variables_for(model, plain, (2,))
    assert set(runs) <= {"params", "batch_stats"}

    @jit
    def both(runs, plain, padded):
        alone = trained(model, jax.tree.map(lambda a: a[1], runs), plain)
        together = jax.vmap(lambda variables: trained(model, variables, padded))(runs)
        return alone, jax.tree.map(lambda a: a[1], together)

    with jax.numpy_rank_promotion("raise"):
        (output, changed), (padded_output, padded_changed) = both(runs, plain, padded)
    assert output.shape == ((2, 3) if "+" in name else (4, 6))
    assert np.ptp(np.linalg.norm(output, axis=1)) > 1e-3
    close((np.asarray(padded_output)[: len(output)], padded_changed), (output, changed))
    assert ("losses" in changed) == (name in ("gan", "autoencoder"))


@pytest.mark.parametrize("name", ["transformer", "none+a3t"])
def test_a_padded_graphs_tuple_gives_the_dense_result(name):
    model, dense = MODELS[name], dense_graphs(NODES, WEIGHTS)
    graph = jraph.pad_with_graphs(sensor_graphs(NODES, WEIGHTS), 20, 50, 7)
    apply = partial(model.apply, variables_for(model, dense), train=False)
    padded, expected = jit(lambda a, b: (apply(a), apply(b)))(graph, dense)
    close(np.asarray(padded)[: len(expected)], expected)


@pytest.mark.parametrize("name", ["cnn", "transformer", "gan", "mrf-gcn+mean"])
def test_one_sensor_feature_and_unit_are_enough(name):
    model, graphs = MODELS[name].clone(width=1), dense_graphs(np.ones((2, 1, 1)))
    output, _ = jax.eval_shape(partial(trained, model), variables_for(model, graphs), graphs)
    assert output.shape == ((1, 3) if "+" in name else (2, 1))


@pytest.mark.parametrize(
    ("spatial", "temporal", "message"),
    [
        ("gta", "gru", "did you mean 'gat'"),
        ("gcn", "lstn", "did you mean 'lstm'"),
        ("gcn", "a3t", "needs the encoder 'none'"),
    ],
)
def test_bad_parts_are_refused(spatial, temporal, message):
    with pytest.raises(JtoolError, match=message):
        classifier(spatial, temporal)


def test_a_real_graph_is_never_dropped():
    model = classifier("none", "mean")
    variables = variables_for(model, dense_graphs(NODES))
    apply = jit(partial(model.apply, variables, train=False))
    with pytest.raises(JtoolError, match="3 graphs do not make whole samples of 2 steps"):
        apply(dense_graphs(NODES[:3]))
    assert np.isnan(apply(dense_graphs(NODES[:3], graph_mask=np.ones(3, bool)))).all()


def task_loss(embedding, _):
    return jnp.mean(embedding**2)


def test_the_autoencoder_learns_to_reconstruct():
    model, graphs, optimizer = Autoencoder(width=16), dense_graphs(NODES), adam(0.03, 0)
    variables, step = variables_for(model, graphs), make_step(model, optimizer, lambda *_: 7.0)

    @jit
    def fit(params):
        state = TrainState(
            params, {"batch_stats": variables["batch_stats"]}, optimizer.init(params), key
        )
        state, losses = jax.lax.scan(lambda s, _: step(s, (graphs, None)), state, length=200)
        return losses, trained(model, state.variables, graphs)[1]["losses"]["reconstruction"][0]

    key = jax.random.key(0)
    losses, error = fit(variables["params"])
    np.testing.assert_array_equal(losses, 7)
    assert error < 0.1 * NODES.var()


def test_one_adam_on_the_gan_equals_an_adam_for_each_network(monkeypatch):
    noise, x = (
        np.float32(np.random.default_rng(3).normal(size=(4, GAN_NOISE))),
        NODES.reshape(4, -1),
    )
    model, graphs, optimizer = GanEncoder(width=6), dense_graphs(NODES), adam(0.05, 1e-3)
    start = jax.tree.map(lambda a: a / 2, variables_for(model, graphs)["params"])
    monkeypatch.setattr(jax.random, "normal", lambda *_: jnp.asarray(noise))

    def dense(layer, x):
        return x @ layer["kernel"] + layer["bias"]

    def judge(d, x):
        for name in ("dense1", "dense2"):
            x = jax.nn.leaky_relu(dense(d[name], x), 0.2)
        return x, dense(d["output"], x)

    def losses(params):
        d, g = params["discriminator"], params["generator"]
        embedding, genuine = judge(d, x)
        _, forged = judge(d, dense(g["output"], jax.nn.relu(dense(g["hidden"], noise))))
        entropy = optax.sigmoid_binary_cross_entropy
        judged = jnp.mean(entropy(genuine, 1) + entropy(forged, 0)) + task_loss(embedding, None)
        return {"discriminator": judged, "generator": entropy(forged, 1).mean()}

    def separately(carry, _):
        params, states = {}, {}
        for name, own in carry[0].items():
            grads = jax.grad(lambda p, name=name: losses(p)[name])(carry[0])[name]
            updates, states[name] = optimizer.update(grads, carry[1][name], own)
            params[name] = optax.apply_updates(own, updates)
        return (params, states), None

    @jit
    def both(params):
        step = make_step(model, optimizer, task_loss)
        state = TrainState(params, {}, optimizer.init(params), jax.random.key(0))
        state, _ = jax.lax.scan(lambda s, _: step(s, (graphs, None)), state, length=5)
        states = {name: optimizer.init(own) for name, own in params.items()}
        return state.params, jax.lax.scan(separately, (params, states), length=5)[0][0]

    close(*both(start))

"""Forward and reverse mode work on everything, with and without the tricks."""

from functools import partial

import flax.linen
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool import nn
from jtool.graphs import dense_graphs
from jtool.models import POOLS, Regressor, SageEncoder
from jtool.models.catalogue import ENCODERS, SPATIAL, build_encoder
from jtool.models.classifier import SequenceClassifier
from tests.cpu.cases import CASES, tricks
from tests.graphs.samples import assert_close, random_nodes, random_weights


def slopes(function, x):
    """A weighted sum's slopes in two directions, by `jacfwd` (a batch of `jvp`) and by `grad`."""

    def total(steps, x, directions):
        y = function(x + jnp.tensordot(steps, directions, 1)).ravel()
        return y @ jnp.sin(jnp.arange(len(y))) / len(y) ** 0.5

    inputs = np.zeros(2, np.float32), x, random_nodes(2, 1, x.size, seed=7).reshape(2, *x.shape)
    return jax.jit(lambda *a: (jax.jacfwd(total)(*a), jax.grad(total)(*a)))(*inputs)


@pytest.mark.parametrize("name", ["sage", "cheb", "features", "pog"])
def test_both_modes_give_the_plain_forms_slopes(name):
    with tricks(False):
        forward, reverse = slopes(*CASES[name]())
    with tricks(True):
        fast = slopes(*CASES[name]())
    assert np.abs(reverse).min() > 1e-2
    assert_close([forward, *fast], [reverse] * 3, 1e-3)


MODELS = [Regressor(SageEncoder(512, pool)) for pool in POOLS]
MODELS += [build_encoder(name, width=512) for name in ENCODERS if name != "sage"]
MODELS += [SequenceClassifier(512, steps=2, spatial=name, temporal="mean") for name in SPATIAL]
MODELS += [SequenceClassifier(steps=2, spatial="none", temporal=name) for name in ("gru", "a3t")]
MODELS += [Regressor(SageEncoder(512, product_dtype=jnp.bfloat16))]


@pytest.mark.parametrize("on", [False, True])
def test_every_model_can_be_traced_in_both_modes(on):
    """Between them, these models hold every layer."""
    graphs = dense_graphs(random_nodes(128, 4, 12), random_weights(128, 4))
    graphs, key, layers = graphs.replace(node_mask=graphs.occupied), jax.random.key(0), set()

    def note(call, args, kwargs, context):
        layers.add(type(context.module).__name__)
        return call(*args, **kwargs)

    with tricks(on), flax.linen.intercept_methods(note):
        for model in MODELS:
            variables = jax.eval_shape(partial(model.init, train=False), key, graphs)

            def total(factor, variables, model=model):
                variables, x = jax.tree.map(lambda a: a * factor, (variables, graphs.nodes))
                options = {"train": True, "rngs": {"dropout": key}, "mutable": True}
                return model.apply(variables, graphs.replace(nodes=x), **options)[0].sum()

            traced = jax.jit(total)
            for mode in (jax.jacfwd, jax.grad):
                assert jax.eval_shape(mode(traced), 1.0, variables).shape == ()
    assert layers >= {name for name in nn.__all__ if name[0].isupper()}

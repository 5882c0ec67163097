import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.graphs import dense_graphs
from jtool.nn import MaskedBatchNorm, SageConv
from jtool.nn.linear import Affine
from tests.graphs.samples import assert_close, random_nodes, random_variables, random_weights


class Normalised(nn.Module):
    deferred: bool

    @nn.compact
    def __call__(self, graphs, *, train):
        x = SageConv(48)(graphs, deferred=self.deferred)
        assert isinstance(x, Affine) == self.deferred
        return MaskedBatchNorm()(x, graphs.real, train=train)


@pytest.mark.parametrize("real", [7, 0])
def test_statistics_from_a_narrow_layers_inputs_are_those_of_its_outputs(real):
    x, weights, mask = random_nodes(9, 4, 3) + 5, random_weights(9, 4), np.arange(9) < real
    variables = random_variables(Normalised(False), dense_graphs(x), train=False)

    def results(deferred):
        def loss(params, x):
            own, graphs = variables | {"params": params}, dense_graphs(x, weights, mask)
            y, changed = Normalised(deferred).apply(own, graphs, train=True, mutable="batch_stats")
            return jnp.sin(y[:real]).sum(), (y[:real].sum(0), changed)

        (params, by_x), rest = jax.grad(loss, (0, 1), has_aux=True)(variables["params"], x)
        del params["SageConv_0"]["bias"]  # it cancels, and only rounding is left of its gradient
        return params, by_x, rest

    assert_close(*(jax.jit(results, static_argnums=0)(deferred) for deferred in (True, False)))

"""Which products a GPU may round to TF32, and what that does to a model's output."""

import re
from functools import partial

import jax
import numpy as np
import pytest

from jtool.graphs import dense_graphs
from jtool.models import PognnGru, Regressor, SageEncoder
from jtool.nn import convolution, linear, products, recurrent
from tests.gpu.compiled import Compiled
from tests.graphs.samples import random_nodes, random_variables, random_weights

MODELS = {"sage": Regressor(SageEncoder(128), 64), "pognn": PognnGru(64, 32, 16, steps=2)}


def forward(name):
    """The model's outputs as a function of its nodes, and some nodes."""
    model, x = MODELS[name], random_nodes(64, 4, 30)
    graphs = partial(dense_graphs, adjacency=random_weights(64, 4) if name == "pognn" else None)
    variables = random_variables(model, graphs(x), train=False)
    return lambda x: model.apply(variables, graphs(x), train=False), x


def assert_rounded(rounded, exact):
    """By the median, since rounding may change which nodes a few graphs pool."""
    assert 0 < np.median(np.abs(rounded - exact)) < 1e-3 * np.abs(exact).max()


@pytest.mark.parametrize("name", MODELS)
def test_only_products_with_a_kernel_follow_jaxs_setting(name):
    function, x = forward(name)

    def rounding(setting):
        with jax.default_matmul_precision(setting):
            lowered = jax.jit(function).trace(x).lower(lowering_platforms=("cuda",))
        sources = Compiled(lowered.as_text("hlo", debug_info=True)).rounded_products()
        return {re.search(r" in (\w+)", source)[1] for source in sources}

    assert rounding(None) == {"project"}
    assert not rounding("highest")


def test_factors_of_ten_bits_move_the_outputs_little(monkeypatch):
    def in_tf32(x, kernel, *rest):
        return products.project(*(jax.lax.reduce_precision(a, 8, 10) for a in (x, kernel)), *rest)

    function, x = forward("sage")
    exact = jax.jit(function)(x)
    for layers in (convolution, linear, recurrent):
        monkeypatch.setattr(layers, "project", in_tf32)
    assert_rounded(jax.jit(forward("sage")[0])(x), exact)


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_rounds_by_default_if_it_has_tf32(name):
    function, x = forward(name)
    if float(jax.devices()[0].compute_capability) < 8:
        pytest.skip("this card has no TF32")
    with jax.default_matmul_precision("highest"):
        exact = jax.jit(function)(x)
    with jax.default_matmul_precision(None):
        assert_rounded(jax.jit(function)(x), exact)

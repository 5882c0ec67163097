"""Work at sizes where every trick is used. Each case is a function and the array that it takes."""

import os
from contextlib import contextmanager
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

from jtool.features import extract, prefix
from jtool.graphs import Thresholds, dense_graphs, pog_graphs
from jtool.models import SageEncoder
from jtool.nn import ChebConv
from tests.graphs.samples import random_nodes, random_variables, random_weights


@contextmanager
def tricks(on):
    """Programs that were traced with the other setting are forgotten."""
    with mock.patch.dict(os.environ, JTOOL_CPU_TRICKS=str(int(on))):
        jax.clear_caches()
        try:
            yield
        finally:
            jax.clear_caches()


def of_module(module, nodes, adjacency=None, **options):
    """The module as a function of its nodes, on which its parameters then depend too."""
    variables = random_variables(module, dense_graphs(nodes, adjacency), **options)
    shifts = random_variables(module, dense_graphs(nodes, adjacency), seed=3, **options)["params"]

    def apply(x):
        params = jax.tree.map(lambda a, b: a + x[0, 0, 0] * b, variables["params"], shifts)
        graphs = dense_graphs(x, adjacency)
        return module.apply(variables | {"params": params}, graphs, mutable=True, **options)[0]

    return apply, nodes


def pog(windows):
    graphs = pog_graphs(windows, Thresholds(np.float32([2, 3]), np.float32([0.8, 1.1])))
    return jnp.concatenate([graphs.nodes.sum(1), graphs.edges.ravel()])


def whole_cut(x):
    padded = jnp.where(np.arange(x.shape[1])[None] < 30_000, x, x[:, :1])
    return prefix.extract_prefix(padded, 30_000, 1.0)


CASES = {
    "sage": lambda: of_module(SageEncoder(128), random_nodes(32, 4, 12), train=True),
    "cheb": lambda: of_module(ChebConv(512), random_nodes(150, 4, 512), random_weights(150, 4)),
    "features": lambda: (jax.vmap(partial(extract, sample_rate=1)), random_nodes(3, 23, 1001) + 1),
    "whole cut": lambda: (whole_cut, random_nodes(1, 3, prefix.capacity(30_000))[0] + 1),
    "pog": lambda: (pog, random_nodes(70, 4, 256)),
}

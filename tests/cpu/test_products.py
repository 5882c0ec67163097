"""The products, with their gradients, against their plain formulas."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.graphs import dense_graphs
from jtool.nn import SageConv
from jtool.nn.products import mix, project
from tests.graphs.samples import assert_close, random_nodes, random_variables


@pytest.fixture(autouse=True)
def no_rank_promotion():
    with jax.numpy_rank_promotion("raise"):
        yield


def with_gradients(function):
    """`function`'s value, and its gradients by its first argument for an uneven cotangent."""

    def both(inputs, *rest):
        y, pull_back = jax.vjp(lambda inputs: function(inputs, *rest), inputs)
        return y, pull_back(jnp.sin(jnp.arange(y.size, dtype=y.dtype)).reshape(y.shape))

    return jax.jit(both)


def test_skipping_rows_is_exact_for_any_number_of_them():
    rows = 700
    inputs = random_nodes(1, rows, 512)[0], random_nodes(1, 512, 512)[0]
    counts = np.array([0, 1, 128, 512, 513, rows])
    masks = np.random.default_rng(0).permutation(rows)[None] < counts[:, None]
    ours = with_gradients(lambda a, mask: project(*a, jnp.float32, mask))
    plain = with_gradients(lambda a, mask: mask[:, None] * a[0] @ a[1])
    assert "while" in str(jax.make_jaxpr(ours)(inputs, masks[0])) or jax.default_backend() != "cpu"
    for mask in masks:
        assert_close(ours(inputs, mask), plain(inputs, mask))
    batched = jax.vmap(ours, (None, 0))(inputs, masks[[1, 4]])
    assert_close(jax.tree.map(lambda a: a[1], batched), plain(inputs, masks[4]))


def test_skipped_rows_have_second_derivatives_and_gradients_over_devices():
    script = """
import jax, numpy as np
from jax.sharding import Mesh, PartitionSpec as P
from jtool.nn.products import project
from tests.graphs.samples import assert_close, random_nodes

x, kernel = random_nodes(1, 1024, 512)[0], random_nodes(1, 512, 512)[0]
active = np.arange(1024) % 3 > 0
ours = jax.grad(lambda k, x, active: (project(x, k, "float32", active) ** 2).sum() / 2)
expected = x[active].T @ x[active] @ kernel
curvature = jax.jit(lambda k: jax.jvp(lambda k: ours(k, x, active), (k,), (k,))[1])
assert_close(curvature(kernel), expected)
mesh = Mesh(np.array(jax.devices()), ("row",))
sharded = jax.shard_map(ours, mesh=mesh, in_specs=(P(), P("row"), P("row")), out_specs=P())
assert_close(jax.jit(sharded)(kernel, x, active), expected)
"""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=root, check=True)


def test_bfloat16_products_round_their_factors_and_add_up_in_float32():
    x, kernel = random_nodes(2, 40, 40)
    y, ((dx, dkernel),) = with_gradients(lambda a: project(*a, jnp.bfloat16))((x, kernel))
    dy = jnp.sin(jnp.arange(1600.0)).reshape(40, 40)
    x, kernel = (np.asarray(a).astype(jnp.bfloat16).astype(float) for a in (x, kernel))
    assert y.dtype == dx.dtype == dkernel.dtype == jnp.float32
    assert_close(y, x @ kernel, 1e-5)
    assert_close((dx, dkernel), (dy @ kernel.T, x.T @ dy), 2**-8)


@pytest.mark.parametrize("matrices", [1, 4])
def test_sums_over_nodes(matrices):
    inputs = random_nodes(matrices, 2, 3), random_nodes(4, 3, 16)
    ours, plain = with_gradients(lambda a: mix(*a)), with_gradients(lambda a: a[0] @ a[1])
    assert_close(ours(inputs), plain(inputs))


@pytest.mark.parametrize(
    "adjacency",
    [
        1 - np.eye(4),
        np.array([[1, 2, 0, 0], [2, 0, 0.5, 0], [0, 0.5, 0, 0], [0, 0, 0, 0]]),
        np.triu(np.ones((4, 4))),
    ],
    ids=["complete", "weighted, with a loop and an isolated node", "directed"],
)
def test_convolving_by_eigenspace(adjacency):
    x, conv = random_nodes(32, 4, 128), SageConv(8)
    inputs = random_variables(conv, dense_graphs(x))["params"], x
    shares = np.float32(adjacency / np.maximum(adjacency.sum(1, keepdims=True), 1e-9))[None]

    def plain(inputs):
        p, x = inputs
        return x @ p["root"] + shares @ x @ p["neighbour"] + p["bias"][None, None]

    ours = with_gradients(lambda a: conv.apply({"params": a[0]}, dense_graphs(a[1], adjacency)))
    assert_close(ours(inputs), with_gradients(plain)(inputs))

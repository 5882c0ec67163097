"""Every shortcut and hand-written gradient against its plain formula."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.graphs import dense_graphs
from jtool.nn import MaskedBatchNorm, SageConv, products
from jtool.nn.linear import Affine, computed
from jtool.nn.mixing import merge, score
from jtool.nn.products import mix, project, project_sum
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
    inputs = random_nodes(1, rows, 512)[0], random_nodes(1, 512, 512)[0], np.arange(512.0)
    counts = np.array([0, 1, 128, 512, 513, rows])
    masks = np.random.default_rng(0).permutation(rows)[None] < counts[:, None]
    ours = with_gradients(lambda a, mask: project_sum([(*a[:2], mask)], a[2], jnp.float32))
    plain = with_gradients(lambda a, mask: mask[:, None] * a[0] @ a[1] + a[2][None])
    assert "while" in str(jax.make_jaxpr(ours)(inputs, masks[0])) or jax.default_backend() != "cpu"
    for mask in masks:
        assert_close(ours(inputs, mask), plain(inputs, mask))
    batched = jax.vmap(ours, (None, 0))(inputs, masks[[1, 4]])
    assert_close(jax.tree.map(lambda a: a[1], batched), plain(inputs, masks[4]))


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_products_round_their_factors_and_add_up_in_float32(native, monkeypatch):
    monkeypatch.setattr(products, "has_bfloat16_units", lambda: native)
    x, kernel = random_nodes(2, 40, 40)
    y, ((dx, dkernel),) = with_gradients(lambda a: project(*a, jnp.bfloat16))((x, kernel))
    dy = jnp.sin(jnp.arange(1600.0)).reshape(40, 40)
    x, kernel, dy = (np.asarray(a).astype(jnp.bfloat16).astype(float) for a in (x, kernel, dy))
    assert y.dtype == dx.dtype == dkernel.dtype == jnp.float32
    assert_close((y, dx, dkernel), (x @ kernel, dy @ kernel.T, x.T @ dy), 1e-5)


@pytest.mark.parametrize("size", [3, 9])
def test_sums_over_nodes(size):
    x, members = random_nodes(4, size, 16), random_nodes(4, 2, size)
    inputs = x, members, members[:1], x[0, 0]

    def ours(inputs):
        x, own, shared, direction = inputs
        return mix(own, x) + mix(shared, x) + merge(members, score(x, direction), x)

    def plain(inputs):
        x, own, shared, direction = inputs
        return own @ x + shared @ x + members @ (x * (x @ direction)[..., None])

    assert_close(with_gradients(ours)(inputs), with_gradients(plain)(inputs))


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


@pytest.mark.parametrize("folded", [False, True])
def test_batch_norm_of_a_product(folded):
    mask = np.arange(24).reshape(6, 4) % 5 > 0
    product = Affine(random_nodes(6, 4, 3) + 20, random_nodes(1, 3, 16)[0], np.arange(16.0))
    norm = MaskedBatchNorm()
    variables = random_variables(norm, product, mask, train=False)

    def ours(inputs):
        params, y = inputs
        y = y if folded else computed(y)
        return norm.apply({**variables, "params": params}, y, mask, train=True, mutable=True)[0]

    def plain(inputs):
        p, (x, kernel, bias) = inputs
        y = x @ kernel + bias[None, None]
        real = y[mask][None]
        y = (y - real.mean(1, keepdims=True)) / jnp.sqrt(real.var(1, keepdims=True) + 1e-5)
        return y * p["scale"][None, None] + p["bias"][None, None]

    inputs = variables["params"], product
    assert_close(with_gradients(ours)(inputs), with_gradients(plain)(inputs))

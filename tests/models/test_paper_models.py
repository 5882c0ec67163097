from functools import partial

import jax
import jraph
import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.graphs import dense_graphs, sensor_graphs
from jtool.models import POOLS, PognnGru, Regressor, SageEncoder
from tests.graphs.samples import (
    assert_close,
    quick_jit,
    random_nodes,
    random_variables,
    random_weights,
    training_pass,
)

NODES, WEIGHTS = random_nodes(6, 5, 3), random_weights(6, 5)
GRAPHS = dense_graphs(NODES, WEIGHTS)
POGNN = PognnGru(8, 4, 4, steps=2, dropout=0.0, max_nodes=6)


@pytest.fixture(autouse=True)
def no_rank_promotion():
    with jax.numpy_rank_promotion("raise"):
        yield


def predict(model):
    return quick_jit(partial(model.apply, train=False))


@pytest.mark.parametrize(
    ("model", "shape"),
    [(SageEncoder(8, max_nodes=6), (6, 8)), (POGNN, (3, 3))],
    ids=["sage", "pog"],
)
def test_jraphs_padding_changes_no_output_gradient_or_statistic(model, shape):
    variables, cotangent = random_variables(model, GRAPHS, train=False), random_nodes(1, *shape)[0]
    padded = jraph.pad_with_graphs(jax.device_get(sensor_graphs(NODES, WEIGHTS)), 50, 99, 9)
    ours, plain = (training_pass(model, variables, g, cotangent) for g in (padded, GRAPHS))
    assert_close(ours, plain, 2e-5)


def test_masked_graphs_may_hold_anything():
    model = Regressor(SageEncoder(8, "edge"), 4, dropout=0.0)
    variables, mask = random_variables(model, GRAPHS, train=False), np.arange(6) < 4
    padded = dense_graphs(np.where(mask[:, None, None], NODES, np.nan), graph_mask=mask)
    ours, plain = (
        training_pass(model, variables, g, np.arange(4.0))
        for g in (padded, dense_graphs(NODES[:4]))
    )
    assert_close(ours, plain, 2e-5)


@pytest.mark.parametrize("pool", POOLS)
def test_a_graphs_embedding_does_not_depend_on_larger_graphs_in_its_batch(pool):
    model, small = SageEncoder(8, pool, max_nodes=5), random_nodes(1, 3, 3, seed=5)
    variables = random_variables(model, GRAPHS, train=False)
    batch = jraph.batch_np(jax.device_get([sensor_graphs(small), sensor_graphs(NODES)]))
    alone = predict(model)(variables, dense_graphs(small))
    assert_close(predict(model)(variables, batch)[:1], alone, 1e-5)


def test_one_dead_sensor_gives_finite_gradients_and_leaves_the_statistics():
    model, graphs = SageEncoder(4, "edge", l2_normalize=True), dense_graphs(np.zeros((1, 1, 3)))
    variables = random_variables(model, graphs, train=False)
    variables["params"]["conv1"]["bias"][:] = 0
    result = training_pass(model, variables, graphs, np.ones((1, 4)))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(result))
    assert_close(result["statistics"], variables["batch_stats"], 0)


def test_edges_their_weights_and_the_order_of_steps_all_count():
    variables, apply = random_variables(POGNN, GRAPHS, train=False), predict(POGNN)
    swapped = np.arange(6) ^ 1
    for changed in [(NODES, 0 * WEIGHTS), (NODES, WEIGHTS**2), (NODES[swapped], WEIGHTS[swapped])]:
        difference = apply(variables, dense_graphs(*changed)) - apply(variables, GRAPHS)
        assert np.abs(difference).max() > 1e-4


def test_an_ensemble_is_a_vmap_over_variables():
    members = [random_variables(POGNN, GRAPHS, train=False, seed=seed) for seed in (0, 1)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *members)
    apply = predict(POGNN)
    together = quick_jit(jax.vmap(partial(POGNN.apply, train=False), (0, None)))(stacked, GRAPHS)
    assert_close(together, np.stack([apply(member, GRAPHS) for member in members]), 1e-5)


def test_initial_weights_fill_pytorchs_range():
    model = Regressor(SageEncoder(64), 32)
    init = quick_jit(lambda key: model.init(key, GRAPHS, train=False)["params"]["encoder"]["conv2"])
    for values in init(jax.random.key(0)).values():
        assert 0.9 / 8 < np.abs(values).max() <= 1 / 8


def test_mistakes_are_named():
    with pytest.raises(JtoolError, match="did you mean 'topk'"):
        random_variables(SageEncoder(4, "top-k"), GRAPHS, train=False)
    with pytest.raises(JtoolError, match="6 graphs do not make whole samples of 4"):
        random_variables(POGNN.clone(steps=4), GRAPHS, train=False)

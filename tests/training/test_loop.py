from dataclasses import dataclass
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jtool.errors import JtoolError
from jtool.training import checkpoints, loop, runs
from jtool.training.batches import in_batches, shuffled
from jtool.training.trainer import Recipe

X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
DATA = {"x": X, "y": X @ np.float32([1, -2, 3])}
ADAM = optax.inject_hyperparams(optax.adam)(0.0)
TRACES = []


class Line(nn.Module):
    @nn.compact
    def __call__(self, x, *, train):
        return nn.Dense(1)(nn.Dropout(0.01, deterministic=not train)(x))[:, 0]


@dataclass(frozen=True)
class Squares:
    model = Line()

    def batch(self, data, rows, key):
        return data["x"][rows["index"]], (data["y"][rows["index"]], rows["mask"])

    def loss(self, outputs, targets):
        TRACES.append(1)
        return jnp.mean((outputs - targets[0]) ** 2, where=targets[1])


def fit(rates, seeds=(0, 1), **options):
    def blocks(epoch):
        orders = [shuffled(np.arange(20), 20, np.random.default_rng([s, epoch])) for s in seeds]
        return [(DATA, rows) for rows in in_batches([{"index": o} for o in orders], 8, pad=True)]

    schedule, own = [{"learning_rate": rate} for rate in rates], [[seed] for seed in seeds]
    return loop.train(Recipe(Squares(), ADAM), blocks, schedule, own, name="Fit", **options)


def kernels(result):
    return result.variables["params"]["Dense_0"]["kernel"][..., 0]


def test_it_learns_and_other_seeds_and_rates_reuse_the_program():
    np.testing.assert_allclose(kernels(fit([0.1] * 60)), [[1, -2, 3]] * 2, atol=0.25)
    traces = len(TRACES)
    fit([0.3, 0.2], seeds=(5, 6))
    assert len(TRACES) == traces


def test_a_run_does_not_depend_on_the_runs_beside_it():
    together, other = kernels(fit([0.1] * 3)), kernels(fit([0.1] * 3, seeds=(1, 7)))
    np.testing.assert_array_equal(together[1], other[0])
    assert not np.allclose(together[0], together[1])


def test_the_epoch_of_least_loss_is_kept():
    rates = [0.1] * 20 + [5.0] * 3
    result = fit(rates, keep_best=True, callback=lambda epoch: {"kernel": kernels(epoch).copy()})
    best = result.history["loss"].argmin(0)
    assert (best < 20).all()
    np.testing.assert_array_equal(kernels(result), result.history["kernel"][best, [0, 1]])


def test_an_interrupted_training_goes_on_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)
    epochs = []

    def watch(variables):
        epochs.append(1)
        if len(epochs) == 3:
            raise KeyboardInterrupt

    options = {"keep_best": True, "callback": watch, "checkpoint": checkpoints.Checkpoint(tmp_path)}
    with pytest.raises(KeyboardInterrupt):
        fit([0.1] * 4, **options)
    resumed, unbroken = fit([0.1] * 4, **options), fit([0.1] * 4, keep_best=True)
    assert len(epochs) == 3 + 2
    jax.tree.map(np.testing.assert_array_equal, resumed[:2], unbroken[:2])


@pytest.mark.parametrize("threads", [(True, False), (False, True)])
def test_a_training_goes_on_where_its_runs_are_grouped_otherwise(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)
    options = {"keep_best": True, "checkpoint": checkpoints.Checkpoint(tmp_path)}
    for epochs, on_threads in zip((2, 4), threads, strict=True):
        monkeypatch.setattr(runs, "on_threads", partial(bool, on_threads))
        resumed = fit([0.1] * epochs, **options)
    unbroken = fit([0.1] * 4, keep_best=True)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-4), resumed[:2], unbroken[:2])


def test_a_loss_that_is_not_finite_stops_the_run():
    with pytest.raises(JtoolError, match=r"Fit diverged.*epoch 2.*1e\+30"):
        fit([0.1, 1e30, 0.1])


@pytest.mark.parametrize(("pad", "shapes"), [(True, [(1, 3, 4)]), (False, [(1, 2, 4), (1, 1, 2)])])
def test_batches_hold_every_row_once(pad, shapes):
    blocks = list(in_batches([{"index": np.arange(10)}], 4, pad=pad))
    assert [block["index"].shape for block in blocks] == shapes
    seen = [block["index"][block.get("mask", ...)].ravel() for block in blocks]
    assert np.concatenate(seen).tolist() == list(range(10))

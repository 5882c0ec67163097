"""`fit` and `pretrain`: the training loop on examples that are held in memory."""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from numpy.typing import ArrayLike

from jtool.errors import JtoolError
from jtool.training import criteria, loop
from jtool.training.batches import Rows, generators, in_batches, in_cut_order, shuffled
from jtool.training.checkpoints import Checkpoint
from jtool.training.rows import GraphBatches, as_arrays, row_count, take
from jtool.training.steps import Batch, Variables, init_state, make_step
from jtool.training.trainer import Optimizer, Recipe

Loss = Callable[[Any, Any], jax.Array]
_ADAM = optax.adam(1e-3)


def fit(
    model: nn.Module,
    inputs: Any,
    targets: Any,
    *,
    loss: Loss = optax.squared_error,
    optimizer: Optimizer = _ADAM,
    epochs: int = 100,
    batch_size: int = 32,
    seed: int | Sequence[int] = 0,
    start: Variables | None = None,
    callback: loop.Callback | None = None,
    keep_best: bool = False,
    checkpoints: str | os.PathLike[str] | None = None,
    order: Callable[[np.ndarray], np.ndarray] | None = None,
) -> loop.Fit:
    """Train a Flax model, and return its variables and the history of its loss.

    Args:
      model: Called as `model(batch)`, and with `train`, `training`, `is_training` or
        `deterministic` if it takes one. Scalars that it sows into "losses" are minimised too.
      inputs: A GraphsTuple, `DenseGraphs`, or any pytree of arrays with a row for each example.
      targets: A pytree of arrays with a row for each example.
      loss: `loss(outputs, targets)` of a batch. If it gives several values, their mean is taken.
      optimizer: Any optax optimiser.
      epochs: How often every example is seen.
      batch_size: Examples in a step. The last batch of an epoch may be shorter.
      seed: One seed, or several. Several are trained in one compiled program, and give the
        variables and the loss an axis of runs.
      start: Variables to start from, for some or all of the model; see `transfer`.
      callback: Called with an `Epoch` after each one. A mapping that it returns joins the history.
      keep_best: Return each run's variables from its epoch of least loss, and not from the last.
      checkpoints: A folder from which this very training goes on after an interruption.
      order: Rearranges each epoch's shuffled example numbers, before they are cut into batches.

    >>> import flax.linen as nn, numpy as np, optax
    >>> x = np.linspace(-1, 1, 64)[:, None]
    >>> line = fit(nn.Dense(1), x, 3 * x, optimizer=optax.sgd(0.5), epochs=20)
    >>> print(line.variables["params"]["kernel"].round(2), line.history["loss"].shape)
    [[3.]] (20,)
    """
    inputs, targets = as_arrays(inputs), as_arrays(targets)
    if isinstance(seed, jax.Array):
        raise JtoolError("`seed` takes a whole number or a list of them, and no JAX key")
    count, is_single = row_count(inputs, "inputs"), np.ndim(seed) == 0
    seeds = [[number] for number in np.ravel(seed).tolist()]
    if (labelled := row_count(targets, "targets")) != count:
        raise JtoolError(f"there are {count} inputs, but {labelled} targets")
    if min(epochs, batch_size, len(seeds)) < 1:
        raise JtoolError("a training needs at least one epoch, one seed and one example in a batch")
    graphs = GraphBatches.of(inputs) if isinstance(inputs, jraph.GraphsTuple) else None
    data = jax.device_put((inputs, targets))

    def blocks(epoch: int) -> list[tuple[Any, Rows]]:
        orders = [shuffled(np.arange(count), count, rng) for rng in generators(seeds, epoch)]
        runs = [{"index": order(own) if order else own} for own in orders]
        return [(data, block) for block in in_batches(runs, batch_size, pad=False)]

    def per_seed(tree: Any) -> Any:
        return jax.tree.map(lambda a: a[0], tree) if is_single else tree

    def after_epoch(epoch: loop.Epoch) -> Any:
        return callback and callback(loop.Epoch(epoch.number, *per_seed(epoch[1:])))

    objective, folder = _Supervised(model, loss, graphs), None
    if checkpoints is not None:
        settings = epochs, seeds, keep_best, start, blocks(0)[0][1]
        folder = Path(checkpoints, _identity(objective, optimizer, data, settings))
    found = loop.train(
        Recipe(objective, optimizer),
        blocks,
        [{}] * epochs,
        seeds,
        start=start,
        keep_best=keep_best,
        by_rows=True,
        checkpoint=None if folder is None else Checkpoint(folder),
        callback=callback and after_epoch,
    )
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    history = found.history | {"loss": per_seed(found.history["loss"].T).T}
    return found._replace(variables=per_seed(found.variables), history=history)


def pretrain(
    encoder: nn.Module,
    inputs: Any,
    cuts: ArrayLike,
    tools: ArrayLike | None = None,
    *,
    criterion: criteria.Criterion = criteria.ranking,
    batch_size: int = 32,
    **options: Any,
) -> loop.Fit:
    """Train an encoder without labels, so that the norm of its output rises with a tool's cuts.

    Args:
      encoder: A Flax model that gives `[example, width]`.
      inputs: As for `fit`, in any order.
      cuts: Each example's cut number.
      tools: Each example's tool, by name or number, if there are several.
      criterion: One of `criteria`, or a function like them. A batch is in tool and cut order, and
        for `criteria.monotonicity` it holds consecutive cuts.
      batch_size: Examples in a step.
      **options: Those of `fit`. The variables are from the epoch of least loss by default.

    >>> import flax.linen as nn, numpy as np
    >>> features = np.random.default_rng(0).normal(size=(40, 3)) + np.arange(40)[:, None]
    >>> pretrain(nn.Dense(4), features, np.arange(40), epochs=2).history["loss"].shape
    (2,)
    """
    cuts = np.asarray(cuts)
    tool = np.unique(np.zeros_like(cuts) if tools is None else tools, return_inverse=True)[1]
    row_count((cuts, tool), "cuts and tools")
    in_time = np.lexsort((cuts, tool))

    if not callable(criterion):
        raise JtoolError(
            f"`criterion` takes a function such as criteria.ranking, not {criterion!r}"
        )

    def loss(embedding: jax.Array, targets: Any) -> jax.Array:
        return criterion(criteria.norm(embedding), *targets)

    def order(rows: np.ndarray) -> np.ndarray:
        is_consecutive = criterion is criteria.monotonicity
        return in_time if is_consecutive else in_time[in_cut_order(rows, batch_size)]

    options = {"keep_best": True, "batch_size": batch_size, "order": order, **options}
    return fit(encoder, inputs, (cuts, tool), loss=loss, **options)


def _identity(objective: "_Supervised", optimizer: Optimizer, data: Any, settings: Any) -> str:
    """A name that changes with the data, the settings, and the program of a training step."""

    def first_step(data: Any, key: jax.Array) -> Any:
        batch = objective.batch(data, {"index": jnp.zeros(2, int)}, key)
        state = init_state(objective.model, optimizer, key, batch[0])
        return make_step(objective.model, optimizer, objective.loss)(state, batch)

    checksum = hashlib.sha256(jax.jit(first_step).lower(data, jax.random.key(0)).as_text().encode())
    for leaf in jax.tree.leaves((data, settings)):
        checksum.update(np.asarray(leaf).tobytes())
    return checksum.hexdigest()[:16]


@dataclass(frozen=True, eq=False)  # so each call traces anew, and sees what the loss now reads
class _Supervised:
    model: nn.Module
    of_outputs: Loss
    graphs: GraphBatches | None

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        inputs, targets = data
        index = rows["index"]
        return (self.graphs.take if self.graphs else take)(inputs, index), take(targets, index)

    def loss(self, outputs: Any, targets: Any) -> jax.Array:
        if self.graphs and self.graphs.padded:
            outputs = jax.tree.map(lambda a: a[:-1], outputs)
        shapes = {getattr(tree, "shape", ())[1:] for tree in (outputs, targets)}
        is_risky = shapes == {(), (1,)}  # a column against a row would broadcast to a matrix
        try:
            with jax.numpy_rank_promotion("raise") if is_risky else nullcontext():
                return self.of_outputs(outputs, targets)
        except ValueError as error:
            if not is_risky:
                raise
            raise JtoolError(
                "one of the model's outputs and the targets has the shape [example], and the other "
                "[example, 1]; give them the same shape"
            ) from error

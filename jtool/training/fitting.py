"""`fit` and `pretrain`: the training loop on examples that are held in memory."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jraph
import numpy as np
import optax
from numpy.typing import ArrayLike

from jtool.errors import JtoolError
from jtool.training import criteria, loop
from jtool.training.batches import Rows, generators, in_batches, in_cut_order, shuffled
from jtool.training.checkpoints import Checkpoint
from jtool.training.rows import GraphBatches, row_count, take
from jtool.training.steps import Batch, Variables

Loss = Callable[[Any, Any], jax.Array]
_ADAM = optax.adam(1e-3)


def fit(
    model: nn.Module,
    inputs: Any,
    targets: Any,
    *,
    loss: Loss = optax.squared_error,
    optimizer: loop.Optimizer = _ADAM,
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
      model: Called as `model(batch)`, and with `train`, `training` or `deterministic` if it takes
        one. Scalars that it sows into the collection "losses" are minimised too.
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
      checkpoints: A folder for this training alone, from which an interrupted call goes on.
      order: Rearranges each epoch's shuffled example numbers, before they are cut into batches.

    >>> import flax.linen as nn, numpy as np, optax
    >>> x = np.linspace(-1, 1, 64)[:, None]
    >>> line = fit(nn.Dense(1), x, 3 * x, optimizer=optax.sgd(0.5), epochs=20)
    >>> print(line.variables["params"]["kernel"].round(2), line.history["loss"].shape)
    [[3.]] (20,)
    """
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

    found = loop.train(
        _Supervised(model, loss, graphs, (_identity(model), _identity(loss))),
        optimizer,
        blocks,
        [{}] * epochs,
        seeds,
        start=start,
        keep_best=keep_best,
        checkpoint=None if checkpoints is None else Checkpoint(Path(checkpoints)),
        callback=callback and after_epoch,
    )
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

    def order(rows: np.ndarray) -> np.ndarray:
        is_consecutive = criterion is criteria.monotonicity
        return in_time if is_consecutive else in_time[in_cut_order(rows, batch_size)]

    options = {"keep_best": True, "batch_size": batch_size, "order": order, **options}
    return fit(encoder, inputs, (cuts, tool), loss=_of_indicator(criterion), **options)


def _identity(value: object) -> object:
    """`value` if it can be hashed, which a module that holds a list cannot."""
    try:
        hash(value)
    except TypeError:
        return id(value)
    return value


@cache
def _of_indicator(criterion: criteria.Criterion) -> Loss:
    return lambda embedding, targets: criterion(criteria.norm(embedding), *targets)


@dataclass(frozen=True)
class _Supervised:
    model: nn.Module = field(compare=False)
    of_outputs: Loss = field(compare=False)
    graphs: GraphBatches | None
    identity: tuple[object, ...]  # of the model and the loss, for sharing compiled programs

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        inputs, targets = data
        index = rows["index"]
        return (self.graphs.take if self.graphs else take)(inputs, index), take(targets, index)

    def loss(self, outputs: Any, targets: Any) -> jax.Array:
        if self.graphs and self.graphs.padded:
            outputs = jax.tree.map(lambda a: a[:-1], outputs)
        return self.of_outputs(outputs, targets)

"""The one training loop. States and rows have a leading run axis: seeds, members and folds.

Each call into the compiled program takes a block of steps, and reuses the state's memory. The rows
and the optimiser's changing settings are its arguments, so seeds, folds and schedules share it.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.console import progress
from jtool.errors import JtoolError
from jtool.threads import stop_if_asked
from jtool.training.batches import Rows
from jtool.training.checkpoints import Checkpoint, History
from jtool.training.runs import joined, of_runs
from jtool.training.starts import started
from jtool.training.steps import Variables
from jtool.training.trainer import Recipe, Trainer


class Epoch(NamedTuple):
    """What a callback is given."""

    number: int  # from 1
    loss: np.ndarray  # [run]: the epoch's mean
    variables: Variables  # [run, ...]; the next epoch reuses their memory, so copy what you keep


class Fit(NamedTuple):
    """What training leaves."""

    variables: Variables  # [run, ...]
    history: dict[str, np.ndarray]  # [epoch, ...]: "loss", and all that the callback returned
    epoch_seconds: float  # the median, per run; of several runs on a CPU, each has one core

    def table(self) -> dict[str, np.ndarray]:
        """The history as flat columns, with a row for each epoch and run, as for a CSV file."""
        loss = self.history["loss"].reshape(len(self.history["loss"]), -1)
        epoch, run = np.indices(loss.shape)
        columns = {key: a.reshape(len(a), -1) for key, a in self.history.items()}
        columns = {"epoch": epoch + 1, "run": run} | columns
        return {key: np.broadcast_to(a, loss.shape).ravel() for key, a in columns.items()}


# An epoch's number from 0 → its blocks of steps: the data, and `[run, step, row]` indices into it.
Blocks = Callable[[int], Iterable[tuple[Any, Rows]]]
Callback = Callable[[Epoch], Mapping[str, Any] | None]


def train(
    recipe: Recipe,
    blocks: Blocks,
    schedule: Sequence[Mapping[str, float]],
    seeds: Sequence[Sequence[int]],
    *,
    name: str = "Training",
    start: Variables | None = None,
    keep_best: bool = False,
    by_rows: bool = False,
    checkpoint: Checkpoint | None = None,
    callback: Callback | None = None,
) -> Fit:
    """Train a run for each of `seeds`, for one epoch per entry of `schedule`.

    An entry holds that epoch's values for an `optax.inject_hyperparams` optimiser, or is empty.
    With a `checkpoint`, an interrupted call goes on where it stopped, to the same result, if
    `blocks` depends on the epoch alone. With `by_rows`, a step counts in its epoch's loss by the
    size of its batch. The other arguments are those of `fit`.
    """
    values = [{key: np.float32(value) for key, value in own.items()} for own in schedule]
    trainer, first = Trainer(recipe, seeds), blocks(0)
    states = trainer.start(first if isinstance(first, list) else [*islice(first, 1)], values[0])
    if start is not None:
        variables = started(joined(jax.device_get([state.variables for state in states])), start)
        parts = _split(variables, trainer.groups)
        states = [s.with_variables(own) for s, own in zip(states, parts, strict=True)]
    best = [jax.tree.map(_own_copy, state.variables) for state in states] if keep_best else None
    history: History = {"loss": []}
    if checkpoint is not None:
        saved, history = checkpoint.restore((states[0], best and best[0]), history)
        if history["loss"]:
            states, best = (
                _split(saved[0], trainer.groups),
                best and _split(saved[1], trainer.groups),
            )
    losses, seconds = history["loss"], []
    with progress(name, len(schedule)) as advance:
        advance(len(losses))
        for epoch in range(len(losses), len(schedule)):
            settings = values[epoch]
            trainer.seconds = 0
            began, steps, sizes = time.perf_counter(), list[list[jax.Array]](), []
            for data, rows in blocks(epoch):
                stop_if_asked()
                jax.block_until_ready(steps[-1:])  # streamed data is at most one block ahead
                states, loss = trainer.advance(states, data, rows, settings)
                steps.append(loss)
                sizes += [jax.tree.leaves(rows)[0].shape[2]] * loss[0].shape[1]
            by_step = np.concatenate([*map(joined, jax.device_get(steps))], axis=1)
            losses.append(np.average(by_step, axis=1, weights=sizes if by_rows else None))
            seconds.append((trainer.seconds or time.perf_counter() - began) / len(seeds))
            if not np.isfinite(losses[-1]).all():
                used = "".join(f", at a {key} of {value:g}" for key, value in settings.items())
                raise JtoolError(
                    f"{name} diverged: the loss is not finite in epoch {epoch + 1}{used}; "
                    "lower the learning rate"
                )
            if best is not None:
                better = np.argmin(losses, axis=0) == epoch
                best = [
                    _replace(old, state.variables, better[group]) if better[group].any() else old
                    for old, state, group in zip(best, states, trainer.groups, strict=True)
                ]
            told = callback and callback(
                Epoch(epoch + 1, losses[-1], joined([state.variables for state in states]))
            )
            _record(history, told or {})
            if checkpoint is not None and checkpoint.is_due:
                # All runs as one, since other hardware may resume them in other groups.
                checkpoint.offer((joined(states), best and joined(best)), history)
            advance(1)
    variables = joined(jax.device_get(best or [state.variables for state in states]))
    typical = float(np.median(seconds[1:] or seconds or [0]))  # the first epoch compiles
    return Fit(variables, {key: np.array(values) for key, values in history.items()}, typical)


def _split(tree: Any, groups: Sequence[slice]) -> list[Any]:
    """The inverse of `joined`."""
    on_host = jax.device_get(tree)
    return [jax.tree.map(_own_copy, of_runs(on_host, group)) for group in groups]


def _own_copy(array: Any) -> jax.Array:
    """A copy that a program may overwrite. `jnp.copy` would compile for each shape."""
    return jax.device_put(np.array(array))


def _record(history: History, told: Mapping[str, Any]) -> None:
    """Add an epoch's values from the callback. In epochs without one, a value is NaN."""
    if "loss" in told:
        raise JtoolError('the history has a "loss" already; give the callback\'s another name')
    for key, value in told.items():
        history.setdefault(key, [np.full(np.shape(value), np.nan)] * (len(history["loss"]) - 1))
    for key in history.keys() - {"loss"}:
        history[key].append(np.asarray(told[key] if key in told else np.nan * history[key][0]))


@partial(jax.jit, donate_argnums=0)
def _replace(old: Variables, new: Variables, runs: jax.Array) -> Variables:
    return jax.vmap(lambda o, n, take: jax.tree.map(partial(jnp.where, take), n, o))(old, new, runs)

"""The one training loop. States and rows have a leading run axis: seeds, members and folds.

Each call into the compiled program scans over a block of steps, with the state's buffers donated.
The learning rate and the rows are arguments, so schedules, seeds and folds share that program.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jtool import _cpu
from jtool.console import progress
from jtool.errors import JtoolError
from jtool.training.batches import Rows
from jtool.training.checkpoints import Checkpoint
from jtool.training.runs import over_runs
from jtool.training.steps import (
    Batch,
    TrainState,
    Variables,
    adam,
    init_state,
    make_step,
    scan_steps,
)


class Objective(Protocol):
    """What is trained. It must be hashable: equal objectives share their compiled programs."""

    @property
    def model(self) -> nn.Module: ...

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        """One step's inputs and targets, on the device."""

    def loss(self, outputs: Any, targets: Any) -> jax.Array: ...


# An epoch's number → its blocks of steps: the data, and `[run, step, row]` arrays that index it.
Blocks = Callable[[int], Iterable[tuple[Any, Rows]]]


class Fit(NamedTuple):
    """What training leaves."""

    variables: Variables  # [run, ...]
    loss: np.ndarray  # [epoch, run], the mean over the epoch's steps
    watched: np.ndarray  # [epoch, ...], what `watch` returned
    epoch_seconds: float  # the median, per run


@partial(jax.jit, static_argnums=0)
def initialise(objective: Objective, keys: jax.Array, data: Any, rows: Rows) -> TrainState:
    """A fresh state for each of the `[run, 2]` keys. `data` and `rows` only give shapes."""

    def fresh(key: jax.Array) -> TrainState:
        inputs, _ = objective.batch(data, jax.tree.map(lambda a: a[0, 0], rows), key)
        return init_state(objective.model, adam(0.0, 0.0), key, inputs)

    return jax.lax.map(fresh, keys)


def fit(
    objective: Objective,
    states: TrainState,
    blocks: Blocks,
    learning_rates: Sequence[float],
    *,
    weight_decay: float,
    name: str,
    keep_best: bool = False,
    checkpoint: Checkpoint | None = None,
    watch: Callable[[Variables], Any] | None = None,
) -> Fit:
    """Train for one epoch per learning rate, consuming `states`.

    With `keep_best` each run ends with the variables that its epoch of least loss left. `watch`
    sees the variables after each epoch and cannot affect them. With a `checkpoint`, an interrupted
    call goes on where it stopped, to the same result, if `blocks` depends on the epoch alone.
    """
    best = jax.tree.map(jnp.copy, states.variables) if keep_best else None
    losses: list[np.ndarray] = []
    watched: list[np.ndarray] = []
    seconds: list[float] = []
    if checkpoint is not None:
        (states, best), (losses, watched) = checkpoint.restore((states, best), (losses, watched))
    with progress(name, len(learning_rates)) as advance:
        advance(len(losses))
        for epoch in range(len(losses), len(learning_rates)):
            rate, started = np.float32(learning_rates[epoch]), time.perf_counter()
            steps: list[jax.Array] = []
            for data, rows in blocks(epoch):
                jax.block_until_ready(steps[-1:])  # streamed data is at most one block ahead
                states, loss = _advance(objective, weight_decay, states, data, rows, rate)
                steps.append(loss)
            losses.append(np.concatenate(jax.device_get(steps), axis=1).mean(axis=1))
            seconds.append((time.perf_counter() - started) / len(losses[-1]))
            if not np.isfinite(losses[-1]).all():
                raise JtoolError(
                    f"{name} diverged: the loss is not finite in epoch {epoch + 1}, "
                    f"at a learning rate of {rate:g}; lower train.learning_rate"
                )
            if keep_best and (better := np.argmin(losses, axis=0) == epoch).any():
                best = _replace(best, states.variables, better)
            if watch is not None:
                watched.append(np.asarray(watch(states.variables)))
            if checkpoint is not None:
                checkpoint.offer((states, best), (losses, watched))
            advance(1)
    variables = states.variables if best is None else best
    typical = float(np.median(seconds[1:] or seconds or [0]))  # the first epoch compiles
    return Fit(jax.device_get(variables), np.array(losses), np.array(watched), typical)


def after(
    watch: Callable[[Any], Any] | None, convert: Callable[[Any], Any]
) -> Callable[[Any], Any] | None:
    """`watch`, if there is one, of what `convert` makes of its argument."""
    return None if watch is None else lambda value: watch(convert(value))


@partial(_cpu.jit, static_argnums=(0, 1), donate_argnums=2)
def _advance(
    objective: Objective,
    weight_decay: float,
    states: TrainState,
    data: Any,
    rows: Rows,
    learning_rate: jax.Array,
) -> tuple[TrainState, jax.Array]:
    def run(own: tuple[TrainState, Rows], shared: tuple[Any, jax.Array]) -> Any:
        data, rate = shared
        step = make_step(objective.model, adam(rate, weight_decay), objective.loss)

        def next_step(state: TrainState, rows: Rows) -> tuple[TrainState, jax.Array]:
            batch_key, key = jax.random.split(state.key)
            return step(state._replace(key=key), objective.batch(data, rows, batch_key))

        return scan_steps(next_step, *own)

    return over_runs(run, (states, rows), (data, learning_rate))


@partial(jax.jit, donate_argnums=0)
def _replace(old: Variables, new: Variables, runs: jax.Array) -> Variables:
    return jax.vmap(lambda o, n, take: jax.tree.map(partial(jnp.where, take), n, o))(old, new, runs)

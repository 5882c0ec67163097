"""The two programs of a training: one makes fresh states, and one takes a block of steps.

Both are compiled in the background from the moment that their shapes are known, side by side.
"""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import flax.linen as nn
import jax
import numpy as np
import optax
from jax.stages import Compiled

from jtool._cpu.compiling import compiled
from jtool.programs import TRACING, Effort, Program
from jtool.threads import in_background, shared_pool
from jtool.training import runs
from jtool.training.batches import Rows
from jtool.training.steps import Batch, TrainState, init_state, make_step, scan_steps

Optimizer: TypeAlias = optax.GradientTransformation
Settings = Mapping[str, Any]  # the optimiser's changing values


class Objective(Protocol):
    """What is trained. It must be hashable: equal objectives share their compiled programs."""

    @property
    def model(self) -> nn.Module: ...

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        """One step's inputs and targets, on the device."""

    def loss(self, outputs: Any, targets: Any) -> jax.Array: ...


@dataclass(frozen=True)
class Recipe:
    """What the programs of a training depend on. See `Program` for `effort` and `identity`."""

    objective: Objective
    optimizer: Optimizer
    effort: Effort = "full"
    identity: str | None = None
    together: int = 1  # runs that share a thread on a CPU, as one vmapped axis


class Trainer:
    """Trains a run for each of `seeds`. States come as a list, with one for each group of runs."""

    def __init__(self, recipe: Recipe, seeds: Sequence[Sequence[int]]) -> None:
        self.groups = runs.groups(len(seeds), recipe.together)
        self._recipe, self._keys = recipe, runs.run_keys(seeds)
        self._programs: dict[Any, Future[Compiled]] = {}
        self.seconds = 0.0  # that the runs have spent on their threads, if each has one

    def start(self, blocks: Sequence[tuple[Any, Rows]], settings: Settings) -> list[TrainState]:
        """Fresh states, for blocks of steps like these."""
        (data, rows), first = blocks[0], self.groups[0]
        step = jax.tree.map(lambda a: a[0, 0], rows)
        with TRACING:  # the steps take longest to compile, so no other thread's trace comes between
            lowered = _initialise.lower(self._recipe, self._keys[first], data, step)
            initialise = in_background(compiled, lowered, "least")
            # With several devices, only the states themselves tell where they are.
            for own_data, own_rows in blocks if jax.local_device_count() == 1 else ():
                self._program(lowered.out_info, own_data, runs.of_runs(own_rows, first), settings)
        return [initialise.result()(self._keys[group], data, step) for group in self.groups]

    def advance(
        self, states: list[TrainState], data: Any, rows: Rows, settings: Settings
    ) -> tuple[list[TrainState], list[jax.Array]]:
        """The states after a block, in the old ones' memory, and each one's `[run, step]` loss."""
        own = [runs.of_runs(rows, group) for group in self.groups]
        program = self._program(states[0], data, own[0], settings).result()

        if len(states) == 1:
            state, loss = program(states[0], data, own[0], settings)
            return [state], [loss]

        def run(state: TrainState, rows: Rows) -> tuple[TrainState, jax.Array, float]:
            began = time.perf_counter()
            state, loss = program(state, data, rows, settings)
            return state, loss.block_until_ready(), time.perf_counter() - began

        after, losses, seconds = zip(*shared_pool().map(run, states, own), strict=True)
        self.seconds += sum(seconds)
        return list(after), list(losses)

    def _program(self, *arguments: Any) -> Future[Compiled]:
        leaves, structure = jax.tree.flatten(arguments)
        placed = jax.local_device_count() > 1
        key = structure, *((np.shape(a), placed and getattr(a, "sharding", None)) for a in leaves)
        if key not in self._programs:
            lowered = _advance.lower(self._recipe, *arguments)
            self._programs[key] = in_background(compiled, lowered, self._recipe.effort)
        return self._programs[key]


@Program
def _initialise(recipe: Recipe, keys: jax.Array, data: Any, rows: Rows) -> TrainState:
    """A fresh state for each of the `[run, 2]` keys. `data` and one step's `rows` give shapes."""

    def fresh(key: jax.Array) -> TrainState:
        inputs, _ = recipe.objective.batch(data, rows, key)
        return init_state(recipe.objective.model, recipe.optimizer, key, inputs)

    return runs.each(fresh, keys)


def _steps(
    recipe: Recipe, states: TrainState, data: Any, rows: Rows, settings: Settings
) -> tuple[TrainState, jax.Array]:
    objective = recipe.objective
    step = make_step(objective.model, recipe.optimizer, objective.loss)

    def run(own: tuple[TrainState, Rows], shared: tuple[Any, Any]) -> Any:
        (state, block), (data, settings) = own, shared

        def next_step(state: TrainState, rows: Rows) -> tuple[TrainState, jax.Array]:
            batch_key, key = jax.random.split(state.key)
            return step(state._replace(key=key), objective.batch(data, rows, batch_key))

        opt_state = optax.tree_utils.tree_set(state.opt_state, **settings)
        return scan_steps(next_step, state._replace(opt_state=opt_state), block)

    return runs.over_runs(run, (states, rows), (data, settings))


_advance = Program(_steps, donate=(1,))

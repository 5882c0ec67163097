"""One optimiser step of a Flax model, as a pure function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import optax

Variables = dict[str, Any]
Batch = tuple[Any, Any]  # the model's input, and what the loss compares its output with


class TrainState(NamedTuple):
    """Everything that training changes."""

    params: Any
    batch_stats: Any
    opt_state: optax.OptState
    key: jax.Array

    @property
    def variables(self) -> Variables:
        """What the model's `apply` takes."""
        return {"params": self.params, "batch_stats": self.batch_stats}


Step = Callable[[TrainState, Batch], tuple[TrainState, jax.Array]]


def adam(
    learning_rate: optax.ScalarOrSchedule, weight_decay: float
) -> optax.GradientTransformation:
    """Adam as in PyTorch, which adds weight decay to the gradient (`optax.adamw` does not)."""
    return optax.chain(optax.add_decayed_weights(weight_decay), optax.adam(learning_rate))


def init_state(
    model: nn.Module, optimizer: optax.GradientTransformation, key: jax.Array, inputs: Any
) -> TrainState:
    """Fresh parameters for inputs like `inputs`. Call it under `jax.jit`."""
    init_key, key = jax.random.split(key)
    variables = model.init(init_key, inputs, train=False)
    params = variables["params"]
    return TrainState(params, variables.get("batch_stats", {}), optimizer.init(params), key)


def make_step(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    loss: Callable[[Any, Any], jax.Array],
) -> Step:
    """The step `(state, (inputs, targets)) → (state, loss)`, for `loss(outputs, targets)`.

    Scalars that the model sows into "losses" are minimised too, but are not in the returned loss.
    """

    def step(state: TrainState, batch: Batch) -> tuple[TrainState, jax.Array]:
        inputs, targets = batch
        dropout_key, key = jax.random.split(state.key)

        def objective(params: Any) -> tuple[jax.Array, Any]:
            outputs, changed = model.apply(
                {"params": params, "batch_stats": state.batch_stats},
                inputs,
                train=True,
                rngs={"dropout": dropout_key},
                mutable=["batch_stats", "losses"],
            )
            value, sown = loss(outputs, targets), jax.tree.leaves(changed.get("losses"))
            return sum(sown, value), (value, changed.get("batch_stats", {}))

        grads, (value, batch_stats) = jax.grad(objective, has_aux=True)(state.params)
        updates, opt_state = optimizer.update(grads, state.opt_state, state.params)
        params = optax.apply_updates(state.params, updates)
        return TrainState(params, batch_stats, opt_state, key), value

    return step


def scan_steps(
    step: Callable[..., Any], state: TrainState, batches: Any
) -> tuple[TrainState, jax.Array]:
    """The state after a step on each of the stacked `batches`, and each step's loss."""
    return jax.lax.scan(step, state, batches)

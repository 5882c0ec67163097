"""One optimiser step of a Flax model, as a pure function."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

Variables = dict[str, Any]
Batch = tuple[Any, Any]  # the model's input, and what the loss compares its output with
_SOWN = ("losses", "intermediates")  # collections that no step hands on to the next


class TrainState(NamedTuple):
    """Everything that training changes."""

    params: Any
    others: Variables  # the other collections, such as "batch_stats"
    opt_state: optax.OptState
    key: jax.Array

    @property
    def variables(self) -> Variables:
        """What the model's `apply` takes."""
        return {"params": self.params, **self.others}

    def with_variables(self, variables: Variables) -> "TrainState":
        others = {name: tree for name, tree in variables.items() if name not in ("params", *_SOWN)}
        return self._replace(params=variables["params"], others=others)


Step = Callable[[TrainState, Batch], tuple[TrainState, jax.Array]]


def adam(
    learning_rate: optax.ScalarOrSchedule, weight_decay: float
) -> optax.GradientTransformation:
    """Adam as in PyTorch, which adds weight decay to the gradient (`optax.adamw` does not).

    >>> optimizer = adam(optax.cosine_decay_schedule(1e-3, decay_steps=500), weight_decay=1e-5)
    """
    return optax.chain(optax.add_decayed_weights(weight_decay), optax.adam(learning_rate))


def init_state(
    model: nn.Module, optimizer: optax.GradientTransformation, key: jax.Array, inputs: Any
) -> TrainState:
    """Fresh parameters for inputs like `inputs`. Call it under `jax.jit`."""
    init_key, key = jax.random.split(key)
    variables: Any = model.init(init_key, inputs, **mode(model, train=False))
    return TrainState(None, {}, optimizer.init(variables["params"]), key).with_variables(variables)


def mode(model: nn.Module, *, train: bool) -> dict[str, Any]:
    """The keyword by which this model is told whether it is being trained, if it has one."""
    names = inspect.signature(model.__call__).parameters
    keywords = dict.fromkeys(("train", "training", "is_training"), train)
    keywords["deterministic"] = not train
    return {name: value for name, value in keywords.items() if name in names}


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
                {"params": params, **state.others},
                inputs,
                **mode(model, train=True),
                rngs={"dropout": dropout_key, "params": dropout_key},  # the last serves any name
                mutable=[*state.others, "losses"],
            )
            value, sown = jnp.mean(loss(outputs, targets)), jax.tree.leaves(changed.get("losses"))
            return sum(sown, value), (value, {name: changed[name] for name in state.others})

        (total, (value, others)), grads = jax.value_and_grad(objective, has_aux=True)(state.params)
        # Line searches and some step sizes need more than the gradient.
        extras = {"value": total, "grad": grads, "value_fn": lambda params: objective(params)[0]}
        update = optax.with_extra_args_support(optimizer).update
        updates, opt_state = update(grads, state.opt_state, state.params, **extras)
        return TrainState(optax.apply_updates(state.params, updates), others, opt_state, key), value

    return step


def scan_steps(
    step: Callable[..., Any], state: TrainState, batches: Any
) -> tuple[TrainState, jax.Array]:
    """The state after a step on each of the stacked `batches`, and each step's loss."""
    return jax.lax.scan(step, state, batches)

"""Training the network that estimates a number from one cut's features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jtool.graphs import dense_graphs
from jtool.runs.folder import Spec
from jtool.tasks import networks, pretraining
from jtool.tasks.examples import Examples
from jtool.training import criteria, loop
from jtool.training.batches import Rows, shuffled, to_bucket
from jtool.training.checkpoints import Checkpoint
from jtool.training.runs import run_keys
from jtool.training.steps import Batch, Variables


@dataclass(frozen=True)
class RegressionObjective:
    """Squared error; if `joint`, the criterion too, on as many unlabeled rows after the others."""

    spec: Spec
    joint: bool

    @property
    def model(self) -> nn.Module:
        return networks.regressor(self.spec.config).clone(with_embedding=True)

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        index, mask = rows["index"], rows.get("mask")
        x = networks.perturbed(data["x"][index], key, self.spec.config.train, data["gains"])
        targets = {"y": rows["y"], "bound": data["bound"][index], "mask": mask}
        if self.joint:
            targets["series"] = pretraining.criterion_targets(data, rows["unlabeled"], mask)
            x = jnp.concatenate([x, data["x"][rows["unlabeled"]]])
            mask = None if mask is None else jnp.tile(mask, 2)
        return dense_graphs(x, networks.adjacency(self.spec), mask), targets

    def loss(self, outputs: Any, targets: Any) -> jax.Array:
        (estimate, embedding), count = outputs, len(targets["y"])
        error = estimate[:count] - targets["y"]
        error = jnp.where(targets["bound"], jnp.minimum(error, 0), error)
        loss = jnp.mean(error**2, where=targets["mask"])
        if not self.joint:
            return loss
        settings = self.spec.config.pretrain
        indicator = criteria.norm(embedding[count:])
        criterion = criteria.CRITERIA[settings.criterion](indicator, *targets["series"])
        return loss + settings.joint_weight * criterion


def train_regressors(
    spec: Spec,
    examples: Examples,
    targets: Sequence[np.ndarray],
    seeds: Sequence[Sequence[int]],
    *,
    unlabeled: np.ndarray,
    start: Variables | None,
    checkpoint: Checkpoint | None,
    watch: Callable[[Variables], Any] | None = None,
) -> loop.Fit:
    """A network per run, each from its own `seeds`, on the rows where its `targets` are not NaN.

    The target of a row without a label is a lower bound.
    """
    config, train = spec.config, spec.config.train
    objective = RegressionObjective(spec, bool(config.pretrain.joint_weight and len(unlabeled)))
    columns = pretraining.series(examples) | {"bound": ~examples.labelled}
    gains = networks.gain_directions(examples.x[examples.labelled])
    data = jax.device_put(jax.tree.map(to_bucket, columns) | {"gains": gains})
    rows = [np.flatnonzero(np.isfinite(target)) for target in targets]

    def blocks(epoch: int) -> list[tuple[Any, Rows]]:
        rngs, runs = networks.generators(seeds, 1, epoch), []
        orders = networks.epoch_order(train, rows, rngs)
        for order, target, rng in zip(orders, targets, rngs, strict=True):
            runs.append({"index": order, "y": np.float32(target[order])})
            if objective.joint:
                others = shuffled(unlabeled, len(order), rng)
                runs[-1]["unlabeled"] = pretraining.in_cut_order(others, train.batch)
        return [(data, block) for block in networks.batched(config, runs)]

    states = loop.initialise(objective, run_keys(seeds), *blocks(0)[0])
    return loop.fit(
        objective,
        states if start is None else networks.transfer(states, start),
        blocks,
        networks.learning_rates(train, train.epochs),
        weight_decay=train.weight_decay,
        name="Training",
        checkpoint=checkpoint,
        watch=watch,
    )

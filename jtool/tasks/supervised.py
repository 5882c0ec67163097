"""Training the network that estimates a number from one cut's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jtool.config.schema import Config
from jtool.graphs import dense_graphs
from jtool.tasks import networks, pretraining
from jtool.tasks.examples import Examples
from jtool.tasks.job import Job
from jtool.training import criteria, loop
from jtool.training.batches import Rows, generators, in_cut_order, shuffled, to_bucket
from jtool.training.steps import Batch, Variables


class Context(NamedTuple):
    """What a blend's network gets in place of the plain features. Each starts with `[row]`."""

    views: np.ndarray  # [row, sensor, view × feature]
    conditions: np.ndarray  # [row, column]
    repeats: np.ndarray  # how often a row is drawn


@dataclass(frozen=True)
class RegressionObjective:
    """Squared error; if `joint`, the criterion too, on as many unlabeled rows after the others."""

    config: Config
    sensors: tuple[str, ...]
    joint: bool

    @property
    def model(self) -> nn.Module:
        return networks.regressor(self.config).clone(with_embedding=True)

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        index, mask = rows["index"], rows.get("mask")
        x = networks.perturbed(data["x"][index], key, self.config.train, data["gains"])
        conditions = data["conditions"][index] if "conditions" in data else None
        if (kept := rows.get("kept")) is not None:
            x *= kept[:, 1:, None]
            conditions = None if conditions is None else conditions * kept[:, :1]
        targets = {"y": rows["y"], "bound": data["bound"][index], "mask": mask}
        if self.joint:
            others = rows["unlabeled"]
            targets["series"] = pretraining.criterion_targets(data, others, mask)
            x = jnp.concatenate([x, data["x"][others]])
            mask = None if mask is None else jnp.tile(mask, 2)
            if conditions is not None:
                conditions = jnp.concatenate([conditions, data["conditions"][others]])
        edges = networks.adjacency(self.config, self.sensors)
        return dense_graphs(x, edges, mask, conditions), targets

    def loss(self, outputs: Any, targets: Any) -> jax.Array:
        (estimate, embedding), count = outputs, len(targets["y"])
        error = estimate[:count] - targets["y"]
        error = jnp.where(targets["bound"], jnp.minimum(error, 0), error)
        loss = jnp.mean(error**2, where=targets["mask"])
        if not self.joint:
            return loss
        settings = self.config.pretrain
        indicator = criteria.norm(embedding[count:])
        criterion = criteria.CRITERIA[settings.criterion](indicator, *targets["series"])
        return loss + settings.joint_weight * criterion


def train_regressors(
    job: Job,
    examples: Examples,
    targets: Sequence[np.ndarray],
    seeds: Sequence[Sequence[int]],
    unlabeled: np.ndarray,
    start: Variables | None,
    callback: loop.Callback | None,
    context: Context | None = None,
) -> loop.Fit:
    """A network per run, each from its own `seeds`, on the rows where its `targets` are not NaN.

    The target of a row without a label is a lower bound.
    """
    config, train = job.spec.config, job.spec.config.train
    joint = bool(config.pretrain.joint_weight and len(unlabeled))
    objective = RegressionObjective(config, job.spec.sensors, joint)
    columns = pretraining.series(examples) | {"bound": ~examples.labelled}
    rows = [np.flatnonzero(np.isfinite(target)) for target in targets]
    if context is not None:
        columns["x"], rows = context.views, [np.repeat(own, context.repeats[own]) for own in rows]
        columns |= {"conditions": context.conditions} if context.conditions.size else {}
    gains = networks.gain_directions(columns["x"][examples.labelled]) if train.gain else 0
    data = jax.device_put(jax.tree.map(to_bucket, columns) | {"gains": gains})

    def blocks(epoch: int) -> list[tuple[Any, Rows]]:
        rngs, runs = generators(seeds, 1, epoch), []
        orders = networks.epoch_order(train, rows, rngs)
        for order, target, rng in zip(orders, targets, rngs, strict=True):
            runs.append({"index": order, "y": np.float32(target[order])})
            if train.masking:  # of the conditions and each sensor; drawn here, where it is cheap
                shape = len(order), 1 + len(job.spec.sensors)
                runs[-1]["kept"] = rng.random(shape, np.float32) >= train.masking
            if objective.joint:
                others = shuffled(unlabeled, len(order), rng)
                runs[-1]["unlabeled"] = in_cut_order(others, train.batch)
        return [(data, block) for block in networks.batched(config, runs)]

    return networks.train(job, objective, blocks, seeds, start=start, callback=callback)

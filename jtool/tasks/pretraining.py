"""Teaching the encoder, on unlabeled tools, a health indicator that rises with use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jtool.config.schema import Config
from jtool.console import log
from jtool.errors import JtoolError, unknown
from jtool.graphs import dense_graphs
from jtool.programs import Program
from jtool.runs.folder import Spec
from jtool.tasks import networks
from jtool.tasks.examples import Examples
from jtool.tasks.job import Job
from jtool.tasks.protocol import Setting
from jtool.training import criteria, loop
from jtool.training.batches import Rows, generators, in_cut_order, to_bucket
from jtool.training.steps import Batch, Variables


def unlabeled_rows(config: Config, examples: Examples) -> np.ndarray:
    """The rows to pre-train on; none if there is no pre-training."""
    settings = config.pretrain
    if settings.criterion == "none":
        return np.zeros(0, int)
    limits = dict(settings.first_cuts)
    tools = {
        tool: kept
        for tool, rows in examples.by_tool().items()
        if not examples.labelled[rows].any()
        and len(kept := rows[examples.cuts[rows] <= limits.get(tool, np.inf)]) > 1
    }
    names = {"first": list(tools)[:1], "all": list(tools)}.get(str(settings.tools), settings.tools)
    for name in names:
        if name not in tools:
            raise JtoolError(f"pretrain.tools: {unknown('unlabeled tool', name, tools)}")
    if not names:
        log.warning("pre-training is skipped: no unlabeled tool has two cuts or more")
    return np.unique(np.array([row for name in names for row in tools[name]], int))


def series(examples: Examples) -> dict[str, np.ndarray]:
    """What a criterion needs of each row, for the device."""
    tool = np.unique(examples.tools, return_inverse=True)[1]
    return {"x": examples.x, "cut": examples.cuts.astype(np.int32), "tool": tool.astype(np.int32)}


def criterion_targets(data: Any, index: jax.Array, mask: jax.Array | None) -> tuple[Any, Any]:
    tool = data["tool"][index]
    return data["cut"][index], tool if mask is None else jnp.where(mask, tool, -1)


@dataclass(frozen=True)
class _Objective:
    config: Config
    sensors: tuple[str, ...]

    @property
    def model(self) -> nn.Module:
        return networks.encoder(self.config)

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        index, mask = rows["index"], rows.get("mask")
        graphs = dense_graphs(data["x"][index], networks.adjacency(self.config, self.sensors), mask)
        return graphs, criterion_targets(data, index, mask)

    def loss(self, embedding: jax.Array, targets: Any) -> jax.Array:
        criterion = criteria.CRITERIA[self.config.pretrain.criterion]
        return criterion(criteria.norm(embedding), *targets)


def pretrain(
    job: Job, examples: Examples, rows: np.ndarray, seeds: Sequence[Sequence[int]]
) -> loop.Fit:
    """An encoder per run, from its epoch of least loss."""
    config, train = job.spec.config, job.spec.config.train
    data = jax.device_put(jax.tree.map(to_bucket, series(examples)))

    def blocks(epoch: int) -> list[tuple[Any, Rows]]:
        if config.pretrain.criterion == "monotonicity":  # it compares consecutive cuts
            orders = [rows] * len(seeds)
        else:
            rngs = generators(seeds, 0, epoch)
            orders = networks.epoch_order(train, [rows] * len(seeds), rngs)
            orders = [in_cut_order(order, train.batch) for order in orders]
        return [(data, b) for b in networks.batched(config, [{"index": o} for o in orders])]

    epochs = None if config.pretrain.epochs == "same" else config.pretrain.epochs
    options: Any = {"name": "Pre-training", "epochs": epochs, "keep_best": True}
    return networks.train(job, _Objective(config, job.spec.sensors), blocks, seeds, **options)


def health_indicator(spec: Spec, encoder: Variables, x: np.ndarray) -> np.ndarray:
    """The norm of each row's embedding."""
    return networks.in_blocks(
        partial(_indicator, Setting(spec.config, spec.sensors), jax.device_put(encoder)), x
    )


@Program
def _indicator(setting: Setting, encoder: Variables, x: jax.Array) -> jax.Array:
    graphs = dense_graphs(x, networks.adjacency(setting.config, setting.sensors))
    embedding: Any = networks.encoder(setting.config).apply(encoder, graphs, train=False)
    return criteria.norm(embedding)

"""The blend's network on dense blocks, with many runs batched by `torch.func.vmap`.

On a CPU, each core trains a group of runs at a time, which is small enough to stay in its cache.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from jtool.benchmark.peers import cores
from jtool.benchmark.peers.blend_data import Config
from jtool.benchmark.peers.blend_runs import Run, Trained, learning_rates
from jtool.cores import usable_cores

VIEWS = 3
GROUP = 30  # runs

Tensors = dict[str, Tensor]


def initial(
    runs: int, sensors: int, features: int, width: int, hidden: int
) -> tuple[Tensors, Tensors]:
    """The parameters and batch statistics of `runs` networks, stacked, in PyTorch's ranges."""

    def uniform(inputs: int, *shape: int) -> Tensor:
        return (2 * torch.rand(runs, *shape) - 1) / inputs**0.5

    parameters = {
        "gains": torch.ones(runs, sensors, VIEWS, features),
        "identity": torch.randn(runs, sensors, features),
        "hidden": uniform(width, width, hidden),
        "hidden_bias": uniform(width, hidden),
        "output": uniform(hidden, hidden),
        "output_bias": uniform(hidden),
    }
    statistics: Tensors = {}
    for i, inputs in ((1, features), (2, width)):
        parameters |= {
            f"{part}{i}": uniform(inputs, inputs, width) for part in ("root", "neighbour")
        }
        parameters |= {f"bias{i}": uniform(inputs, width)}
        parameters |= {f"scale{i}": torch.ones(runs, width), f"shift{i}": torch.zeros(runs, width)}
        statistics |= {f"mean{i}": torch.zeros(runs, width), f"var{i}": torch.ones(runs, width)}
    return parameters, statistics


def network(p: Tensors, statistics: Tensors, views: Tensor, train: bool) -> Tensor:
    """One run's estimates for `views [graph, sensor, view × feature]`.

    In a complete graph, a node's neighbours add up to the graph's sum less the node itself.
    """
    graphs, sensors, _ = views.shape
    x = (p["gains"] * views.unflatten(2, (VIEWS, -1))).sum(2) + p["identity"]
    total, embedding = x.sum(1), 0
    for i in (1, 2):
        neighbour = p[f"neighbour{i}"] / (sensors - 1)
        x = x @ (p[f"root{i}"] - neighbour) + (total @ neighbour + p[f"bias{i}"])[:, None]
        running = statistics[f"mean{i}"], statistics[f"var{i}"]
        affine = p[f"scale{i}"], p[f"shift{i}"]
        x = nn.functional.batch_norm(x.flatten(0, 1), *running, *affine, train)
        x = x.relu().unflatten(0, (graphs, sensors))
        total = x.sum(1)
        embedding = embedding + total / sensors
    return (embedding @ p["hidden"] + p["hidden_bias"]).relu() @ p["output"] + p["output_bias"]


def start(
    config: Config, device: str, runs: list[Run], compiled: bool
) -> Callable[[], list[Trained]]:
    """Start training. The function returned waits for the networks."""
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # its first use imports much, which every worker inherits
    size = len(runs) if device == "cuda" else min(GROUP, -(-len(runs) // usable_cores()))
    losses = torch.compile(_losses, dynamic=False) if compiled else _losses
    groups = [runs[first : first + size] for first in range(0, len(runs), size)]
    wait = cores.start([partial(_train, config, device, losses, group) for group in groups])
    return lambda: [trained for group in wait() for trained in group]


def _losses(parameters: Tensors, statistics: Tensors, views: Tensor, targets: Tensor) -> Tensor:
    estimates = torch.func.vmap(partial(network, train=True))(parameters, statistics, views)
    return (estimates - targets).square().mean(1)


def _train(
    config: Config, device: str, loss: Callable[..., Tensor], runs: list[Run]
) -> list[Trained]:
    train, sizes, (_, sensors, columns) = config["train"], config["model"], runs[0].views.shape
    torch.manual_seed(runs[0].seed)
    parameters, statistics = (
        {name: tensor.to(device) for name, tensor in tensors.items()}
        for tensors in initial(
            len(runs), sensors, columns // VIEWS, sizes["width"], sizes["hidden"]
        )
    )
    learned = [tensor.requires_grad_() for tensor in parameters.values()]
    optimizer = torch.optim.Adam(learned, weight_decay=train["weight_decay"], fused=True)

    splits = {id(run.views): run for run in runs}  # the runs of one split share its rows
    starts = dict(
        zip(splits, np.cumsum([0, *(len(r.views) for r in splits.values())]), strict=False)
    )
    views = torch.as_tensor(np.concatenate([run.views for run in splits.values()]), device=device)
    targets = torch.as_tensor(np.concatenate([r.targets for r in splits.values()]), device=device)
    order = np.stack([starts[id(run.views)] + run.batches(train) for run in runs], 2)
    losses = torch.zeros(train["epochs"], len(runs), device=device)
    batches = torch.as_tensor(order, device=device)
    for total, rate, epoch in zip(losses, learning_rates(train), batches, strict=True):
        optimizer.param_groups[0]["lr"] = rate
        kept = (torch.rand(*epoch.shape, sensors, 1, device=device) >= train["masking"]).float()
        for rows, mask in zip(epoch, kept, strict=True):
            optimizer.zero_grad()
            x = views.index_select(0, rows.flatten()).unflatten(0, rows.shape).mul_(mask)
            values = loss(parameters, statistics, x, targets[rows])
            values.sum().backward()
            optimizer.step()
            total += values.detach() / len(epoch)

    def finished(number: int, run: Run) -> Trained:
        own = [
            {k: a[number].detach() for k, a in both.items()} for both in (parameters, statistics)
        ]
        outputs = network(own[0], own[1], views[starts[id(run.views)] + run.asked], train=False)
        arrays = [{name: tensor.cpu().numpy() for name, tensor in both.items()} for both in own]
        return Trained(arrays[0], arrays[1], losses[:, number].cpu().numpy(), outputs.cpu().numpy())

    return [finished(number, run) for number, run in enumerate(runs)]

"""The blend's network in PyTorch Geometric. Each core trains one network at a time."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from jtool.benchmark.peers import cores
from jtool.benchmark.peers.blend_data import Config
from jtool.benchmark.peers.blend_runs import Run, Trained, learning_rates
from jtool.benchmark.peers.models_pyg import SageEncoder, SparseGraphs, dense_head

VIEWS = 3
GPU_PROCESSES = 4


class ContextRegressor(nn.Module):
    """Each sensor mixes its views into one set of features, for a regressor without pooling."""

    def __init__(self, sensors: int, features: int, width: int, hidden: int) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.ones(1, sensors, VIEWS, features))
        self.identity = nn.Parameter(torch.randn(1, sensors, features))
        self.encoder = SageEncoder(features, width, "none")
        self.head = dense_head(width, hidden, 1, 0.0)

    def forward(self, views: Tensor, graphs: SparseGraphs) -> Tensor:
        nodes = (self.gains * views.unflatten(2, (VIEWS, -1))).sum(2) + self.identity
        return self.head(self.encoder(graphs._replace(x=nodes.flatten(0, 1)), len(views)))[:, 0]


@cache
def complete_graphs(count: int, sensors: int, device: str) -> SparseGraphs:
    complete = np.tile(1 - np.eye(sensors, dtype=np.float32), (count, 1, 1))
    return SparseGraphs.of(np.zeros((count, sensors, 1)), complete, device)


def start(
    config: Config, device: str, runs: list[Run], compiled: bool
) -> Callable[[], list[Trained]]:
    """Start training. The function returned waits for the networks."""
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # its first use imports much, which every worker inherits
    loss = torch.compile(_loss, dynamic=False) if compiled else _loss
    jobs = [partial(_train, config, device, loss, run) for run in runs]
    return cores.start(jobs, GPU_PROCESSES if device == "cuda" else None)


def _loss(model: nn.Module, views: Tensor, graphs: SparseGraphs, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(model(views, graphs), targets)


def _train(config: Config, device: str, loss: Callable[..., Tensor], run: Run) -> Trained:
    train, sizes, (_, sensors, columns) = config["train"], config["model"], run.views.shape
    torch.manual_seed(run.seed)
    model = ContextRegressor(sensors, columns // VIEWS, sizes["width"], sizes["hidden"]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), weight_decay=train["weight_decay"], fused=True)
    views, targets, batches = (
        torch.as_tensor(a, device=device) for a in (run.views, run.targets, run.batches(train))
    )
    graphs = complete_graphs(train["batch"], sensors, device)
    losses = torch.zeros(train["epochs"], device=device)
    for total, rate, epoch in zip(losses, learning_rates(train), batches, strict=True):
        optimizer.param_groups[0]["lr"] = rate
        kept = torch.rand(*epoch.shape, sensors, 1, device=device) >= train["masking"]
        for rows, mask in zip(epoch, kept, strict=True):
            optimizer.zero_grad()
            value = loss(model, views.index_select(0, rows) * mask, graphs, targets[rows])
            value.backward()
            optimizer.step()
            total += value.detach() / len(epoch)
    with torch.no_grad():
        outputs = model.eval()(views[run.asked], complete_graphs(len(run.asked), sensors, device))
    parameters, statistics = (
        {name: tensor.detach().cpu().numpy() for name, tensor in named}
        for named in (model.named_parameters(), model.named_buffers())
    )
    return Trained(parameters, statistics, losses.cpu().numpy(), outputs.cpu().numpy())

"""The `rul-paper` recipe in PyTorch Geometric, as a process: CONFIG_JSON DEVICE DATA TEST_TOOL.

It writes no report.
"""

import copy
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import torch

from jtool.benchmark.peers.models_pyg import Regressor, SageEncoder, SparseGraphs
from jtool.benchmark.peers.tools import read_table


def main(config: str, device: str, folder: str, test: str) -> None:
    preset, table = json.loads(config), read_table(Path(folder))
    train, sizes, y = preset["train"], preset["model"], table.left
    epochs = train["epochs"]
    tool, last = preset["pretrain"]["first_cuts"][0]
    unlabeled = torch.tensor(np.flatnonzero((table.tools == tool) & (table.cuts <= last)))
    seen, held_out = np.isfinite(y) & (table.tools != test), table.tools == test
    x = (table.x - table.x[seen].mean(0)) / (table.x[seen].std(0) + 1e-12)
    nodes, centre, spread = torch.tensor(x, device=device), y[seen].mean(), y[seen].std()
    targets = torch.tensor((y - centre) / spread, dtype=torch.float32, device=device)

    @cache
    def edges(count: int) -> SparseGraphs:
        complete = np.tile(1 - np.eye(x.shape[1], dtype=np.float32), (count, 1, 1))
        return SparseGraphs.of(np.zeros((count, x.shape[1], 1)), complete, device)

    def graphs(rows: torch.Tensor) -> SparseGraphs:
        return edges(len(rows))._replace(x=nodes[rows].flatten(0, 1))

    def fit(module: torch.nn.Module, order: Callable, loss: Callable, *, keep_best: bool) -> None:
        optimizer = torch.optim.Adam(
            module.parameters(),
            train["learning_rate"],
            weight_decay=train["weight_decay"],
            fused=True,
        )
        milestones = [round(share * epochs) for share in train["decay"]]
        schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones)
        least, best = np.inf, None
        for _ in range(epochs):
            total = torch.zeros((), device=device)
            for rows in order().split(train["batch"]):
                optimizer.zero_grad()
                value = loss(module(graphs(rows)), rows)
                value.backward()
                optimizer.step()
                total += value.detach()
            schedule.step()
            if keep_best and total < least:
                least, best = total, copy.deepcopy(module.state_dict())
        if best is not None:
            module.load_state_dict(best)

    torch.manual_seed(0)
    encoder = SageEncoder(x.shape[2], sizes["width"], sizes["pool"])
    model = Regressor(encoder, sizes["hidden"], sizes["dropout"]).to(device)
    labelled = torch.tensor(np.flatnonzero(seen))
    fit(
        encoder,
        lambda: unlabeled,
        lambda z, _: (-z.norm(dim=1).diff()).relu().sum(),
        keep_best=True,
    )
    fit(
        model,
        lambda: labelled[torch.randperm(len(labelled))],
        lambda estimate, rows: torch.nn.functional.mse_loss(estimate, targets[rows]),
        keep_best=False,
    )
    with torch.no_grad():
        estimate = model.eval()(graphs(torch.tensor(np.flatnonzero(held_out)))).cpu().numpy()
    Path("run").mkdir()
    torch.save(model.state_dict(), "run/parameters.pt")
    columns = {"rul_true": y[held_out], "rul_pred": np.maximum(centre + spread * estimate, 0)}
    pl.DataFrame(columns, nan_to_null=True).write_csv("run/predictions.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])

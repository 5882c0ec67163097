"""Both papers' networks as a PyTorch Geometric user would write them."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch_geometric.utils import scatter, softmax


class SparseGraphs(NamedTuple):
    """A batch in PyTorch Geometric's form."""

    x: Tensor
    edge_index: Tensor
    edge_weight: Tensor
    batch: Tensor

    @classmethod
    def of(cls, nodes: np.ndarray, weights: np.ndarray, device: object = "cpu") -> "SparseGraphs":
        """From `[graph, node, feature]` and `[graph, target, source]`; edges sorted by source."""
        count, size, features = nodes.shape
        graph, source, target = np.nonzero(weights.swapaxes(1, 2))
        fields = (
            nodes.reshape(-1, features),
            graph * size + np.stack([source, target]),
            weights[graph, target, source],
            np.repeat(np.arange(count), size),
        )
        return cls(*(torch.tensor(field, device=device) for field in fields))


class EdgePooling(gnn.EdgePooling):
    """PyG's edge contraction with jtool's tie rule.

    PyG leaves ties to rounding and to an unstable sort. Here its greedy loop is given each edge's
    rank, from the source's term alone, and the merged nodes are scaled by PyG's own scores.
    """

    def _merge_edges(self, x: Tensor, edge_index: Tensor, batch: Tensor, score: Tensor) -> tuple:
        with torch.no_grad():
            logits = (x @ self.lin.weight[0, : self.in_channels]).float()[edge_index[0]]
            exact = softmax(logits, edge_index[1], num_nodes=len(x)) + self.add_to_edge_score
            worst_first = exact.argsort(descending=True, stable=True).flip(0)
            rank = worst_first.argsort().float() + 2  # PyG gives a single node the score 1
        _, edge_index, batch, info = super()._merge_edges(
            rank.new_ones(len(x), 1), edge_index, batch, rank
        )
        gates = torch.cat([score.new_ones(2), score[worst_first]])[info.new_edge_score.long()]
        x = scatter(x, info.cluster, dim_size=len(gates)) * gates[:, None]
        return x, edge_index, batch, info


def pooled(pool: nn.Module, graphs: SparseGraphs) -> SparseGraphs:
    if isinstance(pool, nn.Identity):
        return graphs
    if isinstance(pool, EdgePooling):
        x, edge_index, batch, _ = pool(graphs.x, graphs.edge_index, graphs.batch)
        return SparseGraphs(x, edge_index, x.new_ones(edge_index.shape[1]), batch)
    return SparseGraphs(*pool(*graphs)[:4])


def dense_head(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    layers = nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    return nn.Sequential(*layers)


class SageEncoder(nn.Module):
    """`SAGEConv` takes no edge weights, so with `weighted` a `GraphConv` sums the shares."""

    def __init__(
        self,
        features: int,
        width: int = 1024,
        pool: str = "topk",
        *,
        ratio: float = 0.5,
        weighted: bool = False,
        l2_normalize: bool = False,
    ) -> None:
        super().__init__()
        make_pool = {
            "topk": lambda: gnn.TopKPooling(width, ratio),
            "sag": lambda: gnn.SAGPooling(width, ratio),
            "edge": lambda: EdgePooling(width),
            "none": nn.Identity,
        }[pool]
        conv = gnn.GraphConv if weighted else gnn.SAGEConv
        self.width, self.weighted, self.l2_normalize = width, weighted, l2_normalize
        self.convs = nn.ModuleList(conv(inputs, width) for inputs in (features, width))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(2))
        self.pools = nn.ModuleList(make_pool() for _ in range(2))

    def forward(self, graphs: Any, count: int | None = None) -> Tensor:
        """Knowing the `count` of graphs spares PyG a search, and the compiler a break."""
        total = 0
        for conv, norm, pool in zip(self.convs, self.norms, self.pools, strict=True):
            x, edge_index, weight, _ = graphs
            if self.weighted:
                degree = scatter(weight, edge_index[1], dim_size=len(x))
                x = conv(x, edge_index, weight / degree[edge_index[1]])
            else:
                x = conv(x, edge_index)
            if self.l2_normalize:
                x = nn.functional.normalize(x)
            graphs = pooled(pool, graphs._replace(x=norm(x).relu()))
            total = total + gnn.global_mean_pool(graphs.x, graphs.batch, count)
        return total


class Regressor(nn.Module):
    def __init__(self, encoder: SageEncoder, hidden: int = 512, dropout: float = 0.2) -> None:
        super().__init__()
        self.encoder, self.head = encoder, dense_head(encoder.width, hidden, 1, dropout)

    def forward(self, graphs: tuple) -> Tensor:
        return self.head(self.encoder(graphs))[:, 0]


class PognnGru(nn.Module):
    def __init__(
        self,
        features: int,
        width: int = 1024,
        gru: int = 512,
        hidden: int = 256,
        *,
        classes: int = 3,
        steps: int = 10,
        terms: int = 2,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.steps = steps
        self.convs = nn.ModuleList(gnn.ChebConv(n, width, terms) for n in (features, width))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(2))
        self.pools = nn.ModuleList(EdgePooling(width) for _ in range(2))
        self.gru = nn.GRU(width, gru, batch_first=True)
        self.head = dense_head(gru, hidden, classes, dropout)

    def embed(self, graphs: Any) -> Tensor:
        total = 0
        for conv, norm, pool in zip(self.convs, self.norms, self.pools, strict=True):
            x = conv(graphs.x, graphs.edge_index, graphs.edge_weight, lambda_max=2.0)
            graphs = pooled(pool, graphs._replace(x=norm(x).relu()))
            total = total + gnn.global_add_pool(graphs.x, graphs.batch)
        return total

    def forward(self, graphs: tuple) -> Tensor:
        _, state = self.gru(self.embed(graphs).unflatten(0, (-1, self.steps)))
        return self.head(state[0])

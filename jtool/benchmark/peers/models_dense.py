"""The networks of `models_pyg`, with the same parameters, vectorised by hand on dense blocks.

They take any adjacency, drop pooled-away slots where the count is known, and loop over no edge.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from jtool.benchmark.peers import models_pyg


class Blocks(NamedTuple):
    x: Tensor  # [graph, node, feature]
    weights: Tensor  # [graph, target, source]
    mask: Tensor | None = None  # [graph, node]; None where every slot is used
    complete: bool = False

    @classmethod
    def of(cls, nodes: np.ndarray, weights: np.ndarray, device: object = "cpu") -> "Blocks":
        complete = bool(np.all((weights != 0) != np.eye(nodes.shape[1], dtype=bool)))
        x, weights = (torch.tensor(array, device=device) for array in (nodes, weights))
        return cls(x, weights, None, complete)


def block(
    linear: Callable[..., Tensor], norm: nn.BatchNorm1d, terms: list[Tensor], mask: Tensor | None
) -> Tensor:
    """A convolution's products, batch norm and ReLU, on the used slots."""
    shape, rows = terms[0].shape[:2], [term.flatten(0, 1) for term in terms]
    if mask is None:
        return norm(linear(*rows)).relu_().unflatten(0, shape)
    if mask.is_cuda:
        return masked_norm(norm, linear(*rows), mask.reshape(-1, 1)).relu_().unflatten(0, shape)
    used = mask.flatten().nonzero()[:, 0]
    y = norm(linear(*(row.index_select(0, used) for row in rows))).relu_()
    return y.new_zeros(mask.numel(), y.shape[1]).index_copy_(0, used, y).unflatten(0, shape)


def masked_norm(norm: nn.BatchNorm1d, x: Tensor, mask: Tensor) -> Tensor:
    """Batch norm in training mode with static shapes, which a CUDA graph needs."""
    x, count = x.float(), mask.sum()
    mean = (x * mask).sum(0) / count
    centred = (x - mean) * mask
    var = centred.square().sum(0) / count
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(var * count / (count - 1), norm.momentum)
    return torch.addcmul(norm.bias, centred, norm.weight * (var + norm.eps).rsqrt())


def top_k(pool: nn.Module, graphs: Blocks) -> Blocks:
    direction = pool.select.weight[0]
    scores = graphs.x @ (direction / direction.norm())
    scores, best = scores.topk(math.ceil(pool.ratio * scores.shape[1]))
    x = graphs.x.gather(1, best[..., None].expand(-1, -1, len(direction)))
    weights = graphs.weights.take_along_dim(best[..., None], 1).take_along_dim(best[:, None], 2)
    return graphs._replace(x=x * scores.tanh()[..., None], weights=weights)


def contract(pool: nn.Module, graphs: Blocks) -> Blocks:
    count, size, width = graphs.x.shape
    edges = graphs.weights != 0
    logits = (graphs.x @ pool.lin.weight[0, :width]).float()[:, None].expand(-1, size, -1)
    scores = 0.5 + logits.masked_fill(~edges, -1e30).softmax(-1)
    node = torch.arange(size, device=edges.device)
    with torch.no_grad():
        candidates = torch.where(edges, scores, (node[:, None] == node).float() - 1)
        free = edges.new_ones(count, size) if graphs.mask is None else graphs.mask
        rounds = []
        for _ in range((size + 1) // 2 if graphs.complete else size):
            left = candidates.mT.masked_fill(~(free[:, :, None] & free[:, None]), -1)
            best = left.flatten(1).argmax(1, keepdim=True)
            members = free & ((node == best // size) | (node == best % size))
            free = free & ~members
            rounds.append((best, members[:, None]))
        best, members = (torch.cat(parts, 1) for parts in zip(*rounds, strict=True))
        merge = members.float()
        weights = (merge @ edges.float() @ merge.mT > 0).float()
    gates = scores.masked_fill(~edges, 1).mT.flatten(1).gather(1, best)
    x = (merge @ graphs.x) * gates[..., None]
    return Blocks(x, weights, None if graphs.complete else members.any(-1))


class SageEncoder(models_pyg.SageEncoder):
    """With top-k pooling or edge contraction."""

    def forward(self, graphs: Blocks, count: int | None = None) -> Tensor:
        total = 0
        for conv, norm, pool in zip(self.convs, self.norms, self.pools, strict=True):
            shares = graphs.weights / graphs.weights.sum(-1, keepdim=True).clamp(min=1e-30)
            x = block(
                lambda x, mean, conv=conv: conv.lin_l(mean).add_(conv.lin_r(x)),
                norm,
                [graphs.x, shares @ graphs.x],
                graphs.mask,
            )
            pooling = contract if isinstance(pool, models_pyg.EdgePooling) else top_k
            graphs = pooling(pool, graphs._replace(x=x))
            nodes = graphs.x.shape[1] if graphs.mask is None else graphs.mask.sum(1, keepdim=True)
            total = total + graphs.x.sum(1) / nodes
        return total


class PognnGru(models_pyg.PognnGru):
    """With two Chebyshev terms."""

    def embed(self, graphs: Blocks) -> Tensor:
        total = 0
        for conv, norm, pool in zip(self.convs, self.norms, self.pools, strict=True):
            weights = graphs.weights.triu(1) + graphs.weights.tril(-1)
            scale = weights.sum(1).rsqrt().nan_to_num(posinf=0)
            laplacian = -scale[:, :, None] * weights * scale[:, None]
            x = block(
                lambda x, lx, conv=conv: conv.lins[0](x).add_(conv.lins[1](lx)).add_(conv.bias),
                norm,
                [graphs.x, laplacian @ graphs.x],
                graphs.mask,
            )
            graphs = contract(pool, graphs._replace(x=x))
            total = total + graphs.x.sum(1)
        return total

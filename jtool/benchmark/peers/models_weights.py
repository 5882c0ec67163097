"""Views of a torch peer's tensors, named and laid out as the variables of jtool's model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn

from jtool.benchmark.peers.models_pyg import PognnGru, Regressor, SageEncoder

Tree = dict[str, Any]


def _parts(module: nn.Module) -> dict[str, nn.Module]:
    match module:
        case Regressor():
            return {"encoder": module.encoder, "head": module.head}
        case nn.Sequential():
            return {"hidden": module[0], "output": module[-1]}
        case SageEncoder() | PognnGru():
            layers = {"conv": module.convs, "norm": module.norms, "pool": module.pools}
            parts = {f"{kind}{i + 1}": pair[i] for kind, pair in layers.items() for i in (0, 1)}
            if isinstance(module, PognnGru):
                parts |= {"gru": module.gru, "head": module.head}
            return parts
    return {}


def parameters(module: nn.Module, of: Callable[[Tensor], Tensor] = Tensor.detach) -> Tree:
    """The "params" collection; `of` can pick each parameter's gradient instead."""

    def convolution(root: nn.Module, neighbour: nn.Module) -> Tree:
        weights = {"root": of(root.weight).T, "neighbour": of(neighbour.weight).T}
        return weights | {"bias": of(neighbour.bias)}

    match module:
        case nn.Linear():
            return {"kernel": of(module.weight).T, "bias": of(module.bias)}
        case nn.BatchNorm1d():
            return {"scale": of(module.weight), "bias": of(module.bias)}
        case nn.GRU():
            return {
                "input_kernel": of(module.weight_ih_l0).T,
                "input_bias": of(module.bias_ih_l0),
                "state_kernel": of(module.weight_hh_l0).T,
                "state_bias": of(module.bias_hh_l0),
            }
        case gnn.SAGEConv():
            return convolution(module.lin_r, module.lin_l)
        case gnn.GraphConv():
            return convolution(module.lin_root, module.lin_rel)
        case gnn.ChebConv():
            kernels = {f"kernel{k}": of(lin.weight).T for k, lin in enumerate(module.lins)}
            return kernels | {"bias": of(module.bias)}
        case gnn.TopKPooling():
            return {"direction": of(module.select.weight)[0]}
        case gnn.SAGPooling():
            return {name: view[..., 0] for name, view in parameters(module.gnn, of).items()}
        case gnn.EdgePooling():
            return {"source": of(module.lin.weight)[0, : module.in_channels]}
    return {name: tree for name, part in _parts(module).items() if (tree := parameters(part, of))}


def statistics(module: nn.Module) -> Tree:
    """The "batch_stats" collection."""
    if isinstance(module, nn.BatchNorm1d):
        return {"mean": module.running_mean, "var": module.running_var}
    return {name: tree for name, part in _parts(module).items() if (tree := statistics(part))}


def load(module: nn.Module, variables: Mapping[str, Any]) -> nn.Module:
    """Give `module` the variables of jtool's model, and return it."""

    def copy(views: Tree | Tensor, values: Any) -> None:
        if isinstance(views, Tensor):
            views.copy_(torch.tensor(np.asarray(values)))
        else:
            for name in views.keys() | values.keys():
                copy(views[name], values[name])

    copy(parameters(module), variables["params"])
    copy(statistics(module), variables.get("batch_stats", {}))
    for part in module.modules():
        if isinstance(part, gnn.SAGPooling):
            nn.init.ones_(part.select.weight)  # only its sign counts, and it never learns
    return module

"""Use with `jtool train --set model.encoder=examples/own_encoder.py:OwnEncoder`."""

import flax.linen as nn
import jax

from jtool.graphs import DenseGraphs
from jtool.nn import MaskedBatchNorm, mean_readout


class OwnEncoder(nn.Module):
    """Each sensor gates its own features by those of its neighbours."""

    width: int

    @nn.compact
    def __call__(self, graphs: DenseGraphs, *, train: bool) -> jax.Array:
        x = nn.Dense(self.width)(graphs.nodes)  # [graph, sensor, width]
        x *= nn.sigmoid(nn.Dense(self.width)(graphs.weights @ x))
        x = MaskedBatchNorm()(x, graphs.real, train=train)
        return mean_readout(graphs.replace(nodes=nn.relu(x)))  # [graph, width]

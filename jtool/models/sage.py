"""The GraphSAGE encoder of the remaining-life model."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.errors import unknown
from jtool.graphs import DenseGraphs, Graphs, as_dense
from jtool.nn import EdgePool, MaskedBatchNorm, SageConv, SagPool, TopKPool, mean_readout

POOLS = ("topk", "edge", "sag", "none")


class SageEncoder(nn.Module):
    """Twice convolution, batch norm, ReLU, pooling and mean readout; the readouts are added.

    `pool` is one of `POOLS`, and `ratio` is the share of nodes that "topk" and "sag" keep.
    `max_nodes` is the size of the largest graph, needed only for a GraphsTuple under `jit`.

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> SageEncoder(8).init_with_output(jax.random.key(0), graphs, train=False)[0].shape
    (2, 8)
    """

    width: int = 1024
    pool: str = "topk"
    ratio: float = 0.5
    l2_normalize: bool = False
    momentum: float = 0.9
    product_dtype: DTypeLike = jnp.float32
    max_nodes: int | None = None

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Float[Array, "graph width"]:
        dense, readouts = as_dense(graphs, self.max_nodes), []
        for i in (1, 2):
            conv = SageConv(self.width, self.l2_normalize, self.product_dtype, name=f"conv{i}")
            norm = MaskedBatchNorm(self.momentum, name=f"norm{i}")
            x = nn.relu(norm(conv(dense), dense.real, train=train))
            dense = self._pool(dense.replace(nodes=x), f"pool{i}")
            readouts.append(mean_readout(dense))
        return readouts[0] + readouts[1]

    def _pool(self, graphs: DenseGraphs, name: str) -> DenseGraphs:
        match self.pool:
            case "topk":
                return TopKPool(self.ratio, name=name)(graphs)
            case "sag":
                return SagPool(self.ratio, name=name)(graphs)
            case "edge":
                return EdgePool(name=name)(graphs)
            case "none":
                return graphs
        raise unknown("pooling", self.pool, POOLS)

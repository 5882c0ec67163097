"""POGNN-GRU, the wear-state classifier."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs, Graphs, as_dense
from jtool.models.heads import Head
from jtool.nn import ChebConv, EdgePool, Gru, MaskedBatchNorm, sum_readout


class PognnGru(nn.Module):
    """Class logits for samples of `steps` consecutive graphs each.

    Each graph passes twice through Chebyshev convolution, batch norm, ReLU, edge contraction and
    sum readout. A GRU runs over the added readouts, and two dense layers read its last state.
    `max_nodes` is the size of the largest graph, needed only for a GraphsTuple under `jit`.
    """

    width: int = 1024
    gru: int = 512
    hidden: int = 256
    classes: int = 3
    steps: int = 10
    terms: int = 2
    dropout: float = 0.5
    momentum: float = 0.9
    product_dtype: DTypeLike = jnp.float32
    max_nodes: int | None = None

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Float[Array, "sample classes"]:
        dense, readouts = as_dense(graphs, self.max_nodes), []
        for i in (1, 2):
            x = ChebConv(self.width, self.terms, self.product_dtype, name=f"conv{i}")(dense)
            x = MaskedBatchNorm(self.momentum, name=f"norm{i}")(x, dense.real, train=train)
            dense = EdgePool(name=f"pool{i}")(dense.replace(nodes=nn.relu(x)))
            readouts.append(sum_readout(dense))
        sequences = self._sequences(readouts[0] + readouts[1], dense)
        state = Gru(self.gru, self.product_dtype, name="gru")(sequences)
        head = Head(self.hidden, self.classes, self.dropout, self.product_dtype, name="head")
        return head(state, train=train)

    def _sequences(self, x: Array, graphs: DenseGraphs) -> Float[Array, "sample step width"]:
        """Group the rows into samples. Only padding may be left over."""
        whole = len(x) - len(x) % self.steps
        if whole == 0 or (whole < len(x) and graphs.graph_mask is None):
            raise JtoolError(f"{len(x)} graphs do not make whole samples of {self.steps} steps")
        sequences = x[:whole].reshape(-1, self.steps, self.width)
        return jnp.where(graphs.real[whole:].any(), jnp.nan, sequences)

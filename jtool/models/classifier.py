"""The wear-state classifiers, each a spatial part and a temporal part."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.errors import JtoolError, unknown
from jtool.graphs import DenseGraphs, Graphs, as_dense
from jtool.models.catalogue import SPATIAL, TEMPORAL, build_encoder, configured
from jtool.models.heads import Head
from jtool.models.own import embed
from jtool.nn import EdgePool, MaskedBatchNorm, mean_readout, sum_readout
from jtool.nn.recurrent import GruStates, LstmStates, StepAttention, TgcnStates


class SequenceClassifier(nn.Module):
    """Class logits for samples of `steps` consecutive graphs each. The defaults are POGNN-GRU.

    The spatial part gives a row for each graph. With a convolution's name, that is twice
    convolution, batch norm, ReLU, edge contraction and sum readout, with the readouts added;
    with "none", the flattened nodes; with an import path, that encoder's output.
    The temporal part, of `gru` units, joins a sample's rows, and two dense layers read the result.
    `max_nodes` is the size of the largest graph, needed only for a GraphsTuple under `jit`.

    >>> from jtool.graphs import dense_graphs
    >>> model, graphs = SequenceClassifier(8, 4, 4, steps=2), dense_graphs(jnp.ones((4, 3, 5)))
    >>> model.init_with_output(jax.random.key(0), graphs, train=False)[0].shape
    (2, 3)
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
    spatial: str = "cheb"
    temporal: str = "gru"

    def __post_init__(self) -> None:
        if self.spatial not in SPATIAL and ":" not in self.spatial:
            raise unknown("encoder for wear states", self.spatial, SPATIAL)
        if self.temporal not in TEMPORAL:
            raise unknown("temporal part", self.temporal, TEMPORAL)
        if self.temporal == "a3t" and self.spatial != "none":
            raise JtoolError(
                "the temporal part 'a3t' has its own graph convolutions: "
                f"it needs the encoder 'none', not {self.spatial!r}"
            )
        super().__post_init__()

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Float[Array, "sample classes"]:
        dense = as_dense(graphs, self.max_nodes)
        count = len(dense.nodes)
        whole = count - count % self.steps
        if whole == 0 or (whole < count and dense.graph_mask is None):
            raise JtoolError(f"{count} graphs do not make whole samples of {self.steps} steps")
        rows = self._spatial(jax.tree.map(lambda a: a[:whole], dense), train)
        state = self._temporal(rows.reshape(-1, self.steps, rows.shape[-1]))
        head = Head(self.hidden, self.classes, self.dropout, self.product_dtype, name="head")
        left_over = dense.real[whole:].any()  # only padding may be
        return jnp.where(left_over, jnp.nan, head(state, train=train))

    def _spatial(self, graphs: DenseGraphs, train: bool) -> Float[Array, "graph width"]:
        dtype = self.product_dtype
        if self.temporal == "a3t":
            states = TgcnStates(self.gru, self.steps, dtype, name="tgcn")(graphs)
            return mean_readout(graphs.replace(nodes=states))
        if self.spatial not in SPATIAL:
            settings = {"width": self.width, "momentum": self.momentum, "product_dtype": dtype}
            return embed(build_encoder(self.spatial, name="own", **settings), graphs, train=train)
        if (convolution := SPATIAL[self.spatial]) is None:
            return graphs.nodes.reshape(len(graphs.nodes), -1)
        settings, readouts = (
            {"features": self.width, "terms": self.terms, "product_dtype": dtype},
            [],
        )
        for i in (1, 2):
            x = configured(convolution, name=f"conv{i}", **settings)(graphs)
            x = MaskedBatchNorm(self.momentum, name=f"norm{i}")(x, graphs.real, train=train)
            graphs = EdgePool(name=f"pool{i}")(graphs.replace(nodes=nn.relu(x)))
            readouts.append(sum_readout(graphs))
        return readouts[0] + readouts[1]

    def _temporal(self, x: Float[Array, "sample step width"]) -> Float[Array, "sample units"]:
        if self.temporal == "mean":
            return x.mean(1)
        if self.temporal == "a3t":
            return StepAttention(self.product_dtype, name="attention")(x)
        layer = GruStates if self.temporal == "gru" else LstmStates
        if self.spatial == "none":  # a first recurrent layer takes the spatial part's place
            x = layer(self.gru, self.product_dtype, name="first")(x)
        return layer(self.gru, self.product_dtype, name=self.temporal)(x)[:, -1]

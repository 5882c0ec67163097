"""Dense layers that turn an embedding into a prediction."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import Graphs
from jtool.nn import Linear


class Head(nn.Module):
    """Dense layer, ReLU, dropout, dense layer. The last is tiny and always runs in float32."""

    hidden: int
    outputs: int
    dropout: float = 0.0
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "row width"], *, train: bool) -> Float[Array, "row outputs"]:
        x = nn.relu(Linear(self.hidden, self.product_dtype, name="hidden")(x))
        x = nn.Dropout(self.dropout, deterministic=not train)(x)
        return Linear(self.outputs, name="output")(x)


class Regressor(nn.Module):
    """One number per graph. Its variables lie under "encoder" and "head"."""

    encoder: nn.Module
    hidden: int = 512
    dropout: float = 0.2
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Float[Array, " graph"]:
        head = Head(self.hidden, 1, self.dropout, self.product_dtype, name="head")
        return head(self.encoder(graphs, train=train), train=train)[:, 0]

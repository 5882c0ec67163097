"""Dense layers that turn an embedding into a prediction."""

from typing import Any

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
    """One number per graph. Its variables lie under "encoder" and "head".

    With `with_embedding` it returns a pair: the numbers, and the encoder's output.
    """

    encoder: nn.Module
    hidden: int = 512
    dropout: float = 0.2
    product_dtype: DTypeLike = jnp.float32
    with_embedding: bool = False

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Any:
        head = Head(self.hidden, 1, self.dropout, self.product_dtype, name="head")
        embedding = self.encoder(graphs, train=train)
        estimate = head(embedding, train=train)[:, 0]
        return (estimate, embedding) if self.with_embedding else estimate

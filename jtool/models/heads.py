"""Dense layers that turn an embedding into a prediction."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import Graphs
from jtool.nn import Linear


class Head(nn.Module):
    """Dense layer, ReLU, dropout, dense layer. The last is tiny and always runs in float32.

    >>> import jax
    >>> Head(8, 3).init_with_output(jax.random.key(0), jnp.ones((2, 5)), train=False)[0].shape
    (2, 3)
    """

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

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> from jtool.models import SageEncoder
    >>> model, graphs = Regressor(SageEncoder(8), hidden=4), dense_graphs(jnp.ones((2, 3, 5)))
    >>> model.init_with_output(jax.random.key(0), graphs, train=False)[0].shape
    (2,)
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

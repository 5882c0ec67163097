"""A regressor that also knows a cut's conditions, and how its sensors have changed."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from jtool.graphs import Graphs, as_dense
from jtool.models.heads import Head, Regressor
from jtool.nn import Linear


class ContextRegressor(Regressor):
    """A `Regressor` whose nodes hold several `views` of their features, one after another.

    Such views are the features themselves and their change since the tool was new. Each sensor
    mixes them in its own way into one set of features, so any encoder fits, also one that was
    trained on the first view alone. The graphs' `globals`, if any, reach the nodes and the head.

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> from jtool.models import SageEncoder
    >>> graphs = dense_graphs(jnp.ones((2, 3, 10)), globals=jnp.ones((2, 4)))
    >>> model = ContextRegressor(SageEncoder(8), hidden=4, views=2)
    >>> model.init_with_output(jax.random.key(0), graphs, train=False)[0].shape
    (2,)
    """

    views: int = 1

    @nn.compact
    def __call__(self, graphs: Graphs, *, train: bool) -> Any:
        dense = as_dense(graphs)
        views = dense.nodes.reshape(*dense.nodes.shape[:2], self.views, -1)
        nodes = _Mixing(name="mixing")(views, dense.globals)
        embedding = self.encoder(dense.replace(nodes=nodes), train=train)
        known = [] if dense.globals is None else [dense.globals]
        head = Head(self.hidden, 1, self.dropout, self.product_dtype, name="head")
        estimate = head(jnp.concatenate([embedding, *known], 1), train=train)[:, 0]
        return (estimate, embedding) if self.with_embedding else estimate


class _Mixing(nn.Module):
    @nn.compact
    def __call__(
        self, views: Float[Array, "graph node view feature"], conditions: Array | None
    ) -> Float[Array, "graph node feature"]:
        _, sensors, _, features = views.shape
        gains = self.param("gains", nn.initializers.ones, (1, *views.shape[1:]))
        identity = self.param("identity", nn.initializers.normal(1), (1, sensors, features))
        nodes = sum(jnp.unstack(gains * views, axis=2), identity)  # XLA is slow at a short axis
        return nodes if conditions is None else nodes + Linear(features)(conditions)[:, None]

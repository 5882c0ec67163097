"""What pooling layers share: scoring nodes, merging them, and reading graphs out."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs
from jtool.nn.products import mix, weighted_total


@jax.custom_vjp
def score(
    x: Float[Array, "graph node feature"], direction: Float[Array, " feature"]
) -> Float[Array, "graph node"]:
    """`x @ direction` at full precision, in a form for which XLA makes no second copy of `x`."""
    return jnp.sum(x * direction[None, None], -1)


def _score_backward(saved: tuple[Array, Array], dy: Array) -> tuple[Array, Array]:
    x, direction = saved
    direction = jax.lax.optimization_barrier(direction)  # or XLA stores one broadcast for both
    return dy[..., None] * direction[None, None], weighted_total(dy, x)


score.defvjp(lambda *arguments: (score(*arguments), arguments), _score_backward)


@jax.custom_vjp
def merge(
    members: Float[Array, "graph new node"],
    gates: Float[Array, "graph node"],
    x: Float[Array, "graph node feature"],
) -> Float[Array, "graph new feature"]:
    """Each new node is the sum of its members, each times its gate. `members` has no gradient."""
    return mix(members * gates[:, None], x)


def _merge_backward(saved: tuple[Array, Array, Array], dy: Array) -> tuple[None, Array, Array]:
    members, gates, x = saved
    spread = mix(members.mT, dy)
    return None, jnp.sum(spread * x, -1), spread * gates[..., None]


merge.defvjp(lambda *arguments: (merge(*arguments), arguments), _merge_backward)


def coarsen(
    members: Float[Array, "graph new node"], weights: Float[Array, "graph node node"]
) -> Float[Array, "graph new new"]:
    """The summed weights of the edges between the members of each two new nodes."""
    return mix(members, mix(members, weights).mT).mT


def sum_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The sum of each graph's nodes."""
    return mix(graphs.occupied[:, None].astype(graphs.nodes.dtype), graphs.nodes)[:, 0]


def mean_readout(graphs: DenseGraphs) -> Float[Array, "graph feature"]:
    """The mean of each graph's nodes; zero for a graph without any."""
    return sum_readout(graphs) / jnp.maximum(graphs.occupied.sum(1, keepdims=True), 1)

"""Faster forms of sums over a graph's nodes, and of GraphSAGE's two products."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

FEW_NODES = 8  # up to here, a written-out sum is faster than a batched product
WIDE = 128  # with fewer inputs, eigenspaces cost more to arrange than they save
ROWS_PER_KERNEL = 32  # adding up two kernels takes as long as multiplying this many rows by one


def _written_out(matrix: Array, x: Array) -> Array:
    """`matrix @ x` for each graph, as a sum with one term for each node."""
    first, *rest = (matrix[:, :, n, None] * x[:, None, n] for n in range(x.shape[1]))
    return sum(rest, first)


# The derivative by `x` is the gradient's transpose, so that reverse mode, which transposes it
# again, also gets a written-out sum. `custom_vjp` would do that too, but forbids forward mode.
written_out = jax.custom_jvp(_written_out)
written_out.defjvps(
    lambda dmatrix, y, matrix, x: jnp.matmul(dmatrix, x, precision="highest"),
    lambda dx, y, matrix, x: jax.linear_transpose(partial(_written_out, matrix.mT), y)(dx)[0],
)


def eigenspaces(adjacency: np.ndarray, x: Array) -> list[tuple[float, Array, Array]]:
    """Each eigenvalue of the neighbours' mean, with the maps into and out of its eigenspace.

    There the mean is a multiple of `x`, so a row takes one product and not two. A complete graph
    has two eigenvalues. The list is empty where that gains nothing, or edges are directed.
    """
    if x.shape[2] < WIDE or (adjacency != adjacency.T).any():
        return []
    degree = adjacency.sum(1, keepdims=True)
    scale = np.sqrt(np.where(degree > 0, degree, 1))
    values, vectors = np.linalg.eigh(adjacency / scale / scale.T)
    into, out = (jnp.asarray(a[None], x.dtype) for a in ((vectors * scale).T, vectors / scale))
    spaces = {float(value): values.round(9) == value for value in values.round(9)}
    pays = len(spaces) * ROWS_PER_KERNEL <= x.shape[0] * x.shape[1]
    return [(value, into[:, own], out[..., own]) for value, own in spaces.items() if pays]

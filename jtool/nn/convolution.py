"""Graph convolutions. Each shortcut here is an identity, and changes a result only by rounding."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import Affine, Deferred, computed, uniform
from jtool.nn.products import WIDE, mix, project, project_sum

ROWS_PER_KERNEL = 32  # adding up two kernels takes as long as multiplying this many rows by one


class SageConv(nn.Module):
    """GraphSAGE: `x @ root + (weighted mean of incoming neighbours) @ neighbour + bias`."""

    features: int
    l2_normalize: bool = False
    product_dtype: DTypeLike = jnp.float32

    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        return computed(self.deferred(graphs))

    @nn.compact
    def deferred(self, graphs: DenseGraphs) -> Deferred:
        """The same, but a product with few inputs is left for later."""
        x, inputs, dtype = graphs.nodes, graphs.nodes.shape[-1], self.product_dtype
        root = self.param("root", uniform, (inputs, self.features), inputs)
        neighbour = self.param("neighbour", uniform, (inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)
        degree = graphs.weights.sum(-1, keepdims=True)
        mean = mix(graphs.weights / jnp.where(degree > 0, degree, 1), x)
        if 2 * inputs < self.features and not self.l2_normalize:
            return Affine(jnp.concatenate([x, mean], -1), jnp.concatenate([root, neighbour]), bias)

        spaces = _eigenspaces(graphs.adjacency) if inputs >= WIDE // 2 else []
        if 0 < len(spaces) * ROWS_PER_KERNEL <= x.size // inputs:
            # Within an eigenspace the neighbours' mean is a multiple of x: one product, not two.
            y = bias[None, None]
            for value, into, out in spaces:
                y += mix(out, project(mix(into, x), root + value * neighbour, dtype))
        else:
            terms = [(x, root, graphs.node_mask), (mean, neighbour, graphs.node_mask)]
            y = project_sum(terms, bias, dtype)
        if self.l2_normalize:
            y *= lax.rsqrt(jnp.maximum(jnp.sum(y * y, -1, keepdims=True), 1e-24))
        return y


def _eigenspaces(adjacency: Array | SharedAdjacency) -> list[tuple[float, Array, Array]]:
    """Each eigenvalue of the neighbours' mean, with the maps into and out of its eigenspace.

    Empty unless the adjacency is shared and symmetric. A complete graph has two eigenvalues.
    """
    if not isinstance(adjacency, SharedAdjacency) or (adjacency.matrix != adjacency.matrix.T).any():
        return []
    degree = adjacency.matrix.sum(1, keepdims=True)
    root = np.sqrt(np.where(degree > 0, degree, 1))
    values, vectors = np.linalg.eigh(adjacency.matrix / root / root.T)
    into, out = (vectors * root).T[None].astype("f"), (vectors / root)[None].astype("f")
    values = values.round(9)
    spaces = {float(value): values == value for value in values}
    return [(v, jnp.array(into[:, own]), jnp.array(out[..., own])) for v, own in spaces.items()]


class ChebConv(nn.Module):
    """Chebyshev convolution: `Σ Tₖ(L) x @ kernelₖ + bias` over `k < terms`.

    `L = −D^(−½) A D^(−½)`, where `A` has no self-loops and `D` sums the outgoing weights.
    """

    features: int
    terms: int = 2
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x, (_, size, inputs) = graphs.nodes, graphs.nodes.shape
        shape, glorot = (inputs, self.features), (inputs + self.features) / 6
        kernels = [self.param(f"kernel{k}", uniform, shape, glorot) for k in range(self.terms)]
        bias = self.param("bias", nn.initializers.zeros, (self.features,))

        weights = jnp.where(jnp.eye(size, dtype=bool)[None], 0, graphs.weights)
        degree = weights.sum(1)
        scale = jnp.where(degree > 0, lax.rsqrt(jnp.where(degree > 0, degree, 1)), 0)
        laplacian = -scale[:, :, None] * weights * scale[:, None, :]
        terms = [(x, kernels[0], graphs.node_mask)]
        previous, current = jnp.eye(size, dtype=x.dtype)[None], laplacian
        for kernel in kernels[1:]:
            terms.append((mix(current, x), kernel, graphs.occupied & jnp.any(current != 0, -1)))
            previous, current = current, 2 * mix(laplacian, current) - previous
        return project_sum(terms, bias, self.product_dtype)

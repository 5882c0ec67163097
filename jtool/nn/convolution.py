"""Graph convolutions. They map `DenseGraphs` to new `[graph, node, feature]` values."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs
from jtool.nn.linear import uniform
from jtool.nn.products import mix, project


class SageConv(nn.Module):
    """GraphSAGE: `x @ root + (weighted mean of incoming neighbours) @ neighbour + bias`."""

    features: int
    l2_normalize: bool = False
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x, inputs = graphs.nodes, graphs.nodes.shape[-1]
        root = self.param("root", uniform, (inputs, self.features), inputs)
        neighbour = self.param("neighbour", uniform, (inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)
        degree = graphs.weights.sum(-1, keepdims=True)
        mean = mix(graphs.weights / jnp.where(degree > 0, degree, 1), x)
        y = project(x, root, self.product_dtype, graphs.node_mask)
        y += project(mean, neighbour, self.product_dtype, graphs.node_mask) + bias[None, None]
        if self.l2_normalize:
            y *= lax.rsqrt(jnp.maximum(jnp.sum(y * y, -1, keepdims=True), 1e-24))
        return y


class ChebConv(nn.Module):
    """Chebyshev convolution: `Σ Tₖ(L) x @ kernelₖ + bias` over `k < terms`."""

    features: int
    terms: int = 2
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x, inputs = graphs.nodes, graphs.nodes.shape[-1]
        glorot = (inputs + self.features) / 6
        kernels = [
            self.param(f"kernel{k}", uniform, (inputs, self.features), glorot)
            for k in range(self.terms)
        ]
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        y = project(x, kernels[0], self.product_dtype, graphs.node_mask)
        laplacian = scaled_laplacian(graphs.weights)
        previous, current = jnp.eye(x.shape[1], dtype=x.dtype)[None], laplacian
        for kernel in kernels[1:]:
            y += project(mix(current, x), kernel, self.product_dtype, jnp.any(current != 0, -1))
            previous, current = current, 2 * mix(laplacian, current) - previous
        return y + bias[None, None]


def scaled_laplacian(weights: Float[Array, "graph node node"]) -> Float[Array, "graph node node"]:
    """`−D^(−½) A D^(−½)` without self-loops, where `D` holds the outgoing weights' sums."""
    weights = jnp.where(jnp.eye(weights.shape[-1], dtype=bool)[None], 0, weights)
    degree = weights.sum(1)
    scale = jnp.where(degree > 0, lax.rsqrt(jnp.where(degree > 0, degree, 1)), 0)
    return -scale[:, :, None] * weights * scale[:, None, :]

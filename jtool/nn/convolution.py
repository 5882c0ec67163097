"""The two papers' graph convolutions."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool import _cpu
from jtool._cpu.products import eigenspaces
from jtool.graphs import DenseGraphs, SharedAdjacency
from jtool.nn.linear import uniform
from jtool.nn.products import mix, project

NARROW = 64  # outputs, up to which the neighbours' mean takes as long as its product


class SageConv(nn.Module):
    """GraphSAGE: `x @ root + mean @ neighbour + bias`, with `features` outputs for each node.

    `mean` is the mean of a node's incoming neighbours, or 0 without any. Unlike in PyG's
    `SAGEConv`, edge weights count in it. `l2_normalize` scales each output to length 1.

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> SageConv(8).init_with_output(jax.random.key(0), graphs)[0].shape
    (2, 5, 8)
    """

    features: int
    l2_normalize: bool = False
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x, inputs = graphs.nodes, graphs.nodes.shape[-1]
        root = self.param("root", uniform, (inputs, self.features), inputs)
        neighbour = self.param("neighbour", uniform, (inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)

        narrow = 2 * inputs < self.features and not self.l2_normalize  # too cheap to be rounded
        dtype = jnp.float32 if narrow else self.product_dtype

        def plain() -> Array:
            degree = graphs.weights.sum(-1, keepdims=True)
            mean = mix(graphs.weights / jnp.where(degree > 0, degree, 1), x)
            both, kernel = jnp.dstack([x, mean]), jnp.vstack([root, neighbour])
            return bias[None, None] + project(both, kernel, dtype, graphs.node_mask)

        def by_total() -> Array:  # the same where the neighbours are all nodes but the own one
            first, *others = jnp.unstack(x[:, :, None], axis=1)
            share, total = neighbour / len(others), sum(others, first)
            return project(x, root - share, dtype) + (
                project(total, share, dtype) + bias[None, None]
            )

        def by_eigenspace() -> Array:  # the same, with half the products
            y = bias[None, None]
            for value, into, out in spaces:
                y += mix(out, project(mix(into, x), root + value * neighbour, dtype))
            return y

        if graphs.is_complete and x.shape[1] > 1 and self.features <= NARROW:
            y = by_total()
        else:
            shared = graphs.adjacency if isinstance(graphs.adjacency, SharedAdjacency) else None
            spaces = eigenspaces(shared.matrix, x) if shared else []
            y = _cpu.choose(by_eigenspace, plain) if spaces else plain()
        if self.l2_normalize:
            y *= lax.rsqrt(jnp.maximum(jnp.sum(y * y, -1, keepdims=True), 1e-24))
        return y


class ChebConv(nn.Module):
    """Chebyshev convolution: `Σ Tₖ(L) x @ kernelₖ + bias` over `k < terms`.

    `L = −D^(−½) A D^(−½)`, where `A` has no self-loops and `D` sums the outgoing weights.
    `T₀ = I`, `T₁ = L` and `Tₖ = 2 L Tₖ₋₁ − Tₖ₋₂`. This is PyG's `ChebConv` with `lambda_max=2`.

    >>> import jax
    >>> from jtool.graphs import dense_graphs
    >>> graphs = dense_graphs(jnp.ones((2, 5, 3)))
    >>> ChebConv(features=8).init_with_output(jax.random.key(0), graphs)[0].shape
    (2, 5, 8)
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
        y = bias[None, None] + project(x, kernels[0], self.product_dtype, graphs.node_mask)
        previous, current = jnp.eye(size, dtype=x.dtype)[None], laplacian
        for kernel in kernels[1:]:
            reached = graphs.occupied & jnp.any(current != 0, -1)
            y += project(mix(current, x), kernel, self.product_dtype, reached)
            previous, current = current, 2 * mix(laplacian, current) - previous
        return y

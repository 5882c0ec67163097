"""The convolutions of the models that the papers compare theirs with."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs
from jtool.nn.convolution import ChebConv
from jtool.nn.linear import Linear, uniform
from jtool.nn.products import mix, project


class GcnConv(nn.Module):
    """Kipf and Welling's `D^(−½) A D^(−½) x @ kernel + bias`.

    A node without a self-loop gets one of weight 1, and `D` holds the incoming weights' sums.
    """

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x = graphs.nodes
        kernel = self.param("kernel", nn.initializers.glorot_uniform(), (x.shape[2], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        weights = jnp.where(_loops(graphs) & (graphs.weights == 0), 1, graphs.weights)
        scale = lax.rsqrt(weights.sum(-1))
        x = mix(scale[:, :, None] * weights * scale[:, None, :], x)
        return project(x, kernel, self.product_dtype, graphs.node_mask) + bias[None, None]


class GatConv(nn.Module):
    """Graph attention with one head: `Σⱼ softmaxⱼ(leaky_relu(hᵢ·target + hⱼ·source)) hⱼ + bias`.

    `h = x @ kernel`, and `j` runs over node `i` and its sources. Edge weights play no part.
    """

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x, glorot = graphs.nodes, (1 + self.features) / 6
        kernel = self.param("kernel", nn.initializers.glorot_uniform(), (x.shape[2], self.features))
        source = self.param("source", uniform, (self.features,), glorot)
        target = self.param("target", uniform, (self.features,), glorot)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        x = project(x, kernel, self.product_dtype, graphs.node_mask)
        scores = nn.leaky_relu((x @ target)[:, :, None] + (x @ source)[:, None, :], 0.2)
        attention = nn.softmax(scores, where=_loops(graphs) | (graphs.weights != 0))
        return mix(attention, x) + bias[None, None]


class GraphConv(nn.Module):
    """Morris et al.'s `[x, weighted sum of incoming neighbours] @ kernel + bias`."""

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        x = jnp.concatenate([graphs.nodes, mix(graphs.weights, graphs.nodes)], -1)
        inputs = graphs.nodes.shape[-1]
        kernel = self.param("kernel", uniform, (2 * inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)
        return project(x, kernel, self.product_dtype, graphs.node_mask) + bias[None, None]


class MrfConv(nn.Module):
    """Several receptive fields: Chebyshev convolutions of 1, 2 and 3 terms share the outputs."""

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        parts = [
            ChebConv(share, terms, self.product_dtype, name=f"terms{terms}")(graphs)
            for terms in (1, 2, 3)
            if (share := (self.features + terms - 1) // 3)
        ]
        return jnp.concatenate(parts, -1)


class HalvingConv(nn.Module):
    """A 1-D convolution of size 3, stride 2 and zero padding 1.

    It is one product of patches, which stays a plain product under `vmap` over parameters.
    """

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, x: Float[Array, "row position channel"]
    ) -> Float[Array, "row half features"]:
        padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
        patches = jnp.concatenate([padded[:, k : k + x.shape[1] : 2] for k in range(3)], -1)
        return nn.BatchApply(Linear(self.features, self.product_dtype, name="patch"))(patches)


def _loops(graphs: DenseGraphs) -> Array:
    return jnp.eye(graphs.nodes.shape[1], dtype=bool)[None]

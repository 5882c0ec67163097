"""Batch normalisation over the real nodes of a batch."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jtool.nn.linear import Affine
from jtool.nn.products import project

EPSILON = 1e-5

Nodes = Float[Array, "graph node feature"]


class MaskedBatchNorm(nn.Module):
    """`(x − mean) / √(var + 1e-5) · scale + bias`, as in PyTorch's `BatchNorm1d`.

    In training the statistics are those of the nodes in `mask`, and else their running averages.
    `momentum` is the share of the old average that stays, so 0.9 is PyTorch's 0.1. A batch of
    fewer than two such nodes leaves the averages alone. An `Affine` gives the same as its nodes,
    with fewer passes over them.

    >>> import jax
    >>> x, mask = jnp.array([[[1.0], [3.0], [99.0]]]), jnp.array([[True, True, False]])
    >>> y, _ = MaskedBatchNorm().init_with_output(jax.random.key(0), x, mask, train=True)
    >>> y[mask].round().tolist()
    [[-1.0], [1.0]]
    """

    momentum: float = 0.9

    @nn.compact
    def __call__(self, x: Nodes | Affine, mask: Bool[Array, "graph node"], *, train: bool) -> Nodes:
        shape = x.bias.shape if isinstance(x, Affine) else x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        mean, var = running_mean.value, running_var.value
        if train:
            count = mask.sum()
            share = mask[..., None] / jnp.maximum(count, 1)
            mean, var = _of_inputs(x, share) if isinstance(x, Affine) else _moments(x, share)
        if train and not self.is_initializing():
            rate = jnp.where(count > 1, 1 - self.momentum, 0)
            unbiased = var * count / jnp.maximum(count - 1, 1)
            running_mean.value += rate * (mean - running_mean.value)
            running_var.value += rate * (unbiased - running_var.value)
        gain = scale * lax.rsqrt(var + EPSILON)
        if isinstance(x, Affine):
            y = project(x.inputs, x.kernel * gain[None], jnp.float32)
            return y + ((x.bias - mean) * gain + bias)[None, None]
        return (x - mean[None, None]) * gain[None, None] + bias[None, None]


def _moments(x: Nodes, share: Float[Array, "graph node 1"]) -> tuple[Array, Array]:
    mean = jnp.sum(share * x, (0, 1))
    return mean, jnp.sum(share * (x - mean[None, None]) ** 2, (0, 1))


def _of_inputs(x: Affine, share: Float[Array, "graph node 1"]) -> tuple[Array, Array]:
    """The same from the inputs' mean `m` and covariance `C`: `m k + b` and `kᵀ C k` per column."""
    mean = jnp.sum(share * x.inputs, (0, 1))
    centred = x.inputs - mean[None, None]
    with jax.default_matmul_precision("highest"):
        covariance = jnp.einsum("gni,gnj->ij", share * centred, centred)
        var = jnp.sum(x.kernel * (covariance @ x.kernel), 0)
        return mean @ x.kernel + x.bias, jnp.maximum(var, 0)

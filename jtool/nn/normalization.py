"""Batch normalisation over the real nodes of a batch."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

EPSILON = 1e-5


class MaskedBatchNorm(nn.Module):
    """`(x − mean) / √(var + 1e-5) · scale + bias`, as in PyTorch's `BatchNorm1d`.

    In training the statistics are those of the nodes in `mask`, and else their running averages.
    `momentum` is the share of the old average that stays, so 0.9 is PyTorch's 0.1. A batch of
    fewer than two such nodes leaves the averages alone.

    >>> import jax
    >>> x, mask = jnp.array([[[1.0], [3.0], [99.0]]]), jnp.array([[True, True, False]])
    >>> y, _ = MaskedBatchNorm().init_with_output(jax.random.key(0), x, mask, train=True)
    >>> y[mask].round().tolist()
    [[-1.0], [1.0]]
    """

    momentum: float = 0.9

    @nn.compact
    def __call__(
        self, x: Float[Array, "graph node feature"], mask: Bool[Array, "graph node"], *, train: bool
    ) -> Float[Array, "graph node feature"]:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        mean, var = running_mean.value, running_var.value
        if train:
            count = mask.sum()
            share = mask[..., None] / jnp.maximum(count, 1)
            mean = jnp.sum(share * x, (0, 1))
            var = jnp.sum(share * (x - mean[None, None]) ** 2, (0, 1))
        if train and not self.is_initializing():
            rate = jnp.where(count > 1, 1 - self.momentum, 0)
            unbiased = var * count / jnp.maximum(count - 1, 1)
            running_mean.value += rate * (mean - running_mean.value)
            running_var.value += rate * (unbiased - running_var.value)
        gain = scale * lax.rsqrt(var + EPSILON)
        return (x - mean[None, None]) * gain[None, None] + bias[None, None]

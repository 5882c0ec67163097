"""Batch normalisation over the real nodes of a batch."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jtool.nn.linear import Affine, Deferred, computed
from jtool.nn.products import weighted_total

EPSILON = 1e-5

_exact_dot = partial(jnp.matmul, precision="highest")


class MaskedBatchNorm(nn.Module):
    """PyTorch's batch norm, with statistics from the nodes in `mask` only.

    A batch of fewer than two such nodes leaves the running statistics alone.
    """

    momentum: float = 0.9

    def __call__(
        self, x: Float[Array, "graph node feature"], mask: Bool[Array, "graph node"], *, train: bool
    ) -> Float[Array, "graph node feature"]:
        return computed(self.deferred(x, mask, train=train))

    @nn.compact
    def deferred(self, x: Deferred, mask: Bool[Array, "graph node"], *, train: bool) -> Deferred:
        """The same. In training an `Affine` stays one, with the norm folded into its kernel."""
        shape = x.bias.shape if isinstance(x, Affine) else x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        if not train:
            return _standardise(computed(x), running_mean.value, running_var.value, scale, bias)

        count = mask.sum()
        share = mask / jnp.maximum(count, 1)
        if isinstance(x, Affine):
            y, mean, var = _normalise_affine(x, share, scale, bias)
        else:
            y, mean, var = _normalise(x, share, scale, bias)
        if not self.is_initializing():
            rate = jnp.where(count > 1, 1 - self.momentum, 0)
            unbiased = var * count / jnp.maximum(count - 1, 1)
            running_mean.value += rate * (mean - running_mean.value)
            running_var.value += rate * (unbiased - running_var.value)
        return y


def _standardise(x: Array, mean: Array, var: Array, scale: Array, bias: Array) -> Array:
    gain = scale * lax.rsqrt(var + EPSILON)
    return (x - mean[None, None]) * gain[None, None] + bias[None, None]


def _normalise_affine(y: Affine, share: Array, scale: Array, bias: Array) -> tuple:
    """`_normalise(computed(y), ...)`, from the covariance of the narrow input."""
    rows, share = y.x.reshape(share.size, -1), share.ravel()
    mean = _exact_dot(share, rows)
    rows -= mean[None]
    covariance = _exact_dot(rows.T * share[None], rows)
    var = jnp.maximum(jnp.sum(y.kernel * _exact_dot(covariance, y.kernel), 0), 0)
    gain = scale * lax.rsqrt(var + EPSILON)
    folded = Affine(rows.reshape(y.x.shape), y.kernel * gain[None], bias)
    return folded, _exact_dot(mean, y.kernel) + y.bias, var


@jax.custom_vjp
def _normalise(x: Array, share: Array, scale: Array, bias: Array) -> tuple[Array, ...]:
    """The normalised values; and their mean and variance, which pass on no gradient."""
    mean = weighted_total(share, x)
    var = _exact_dot(share.ravel(), ((x - mean[None, None]) ** 2).reshape(share.size, -1))
    return _standardise(x, mean, var, scale, bias), mean, var


def _normalise_forward(x: Array, share: Array, scale: Array, bias: Array) -> tuple:
    y, mean, var = _normalise(x, share, scale, bias)
    return (y, mean, var), (x, share, scale, mean, var)


def _normalise_backward(saved: tuple[Array, ...], cotangents: tuple[Array, ...]) -> tuple:
    """Three passes over the nodes, where automatic differentiation takes six."""
    (x, share, scale, mean, var), dy = saved, cotangents[0]
    inverse = lax.rsqrt(var + EPSILON)
    dbias = dy.sum((0, 1))
    dscale = (jnp.sum(dy * x, (0, 1)) - mean * dbias) * inverse
    dx = dy - share[..., None] * _standardise(x, mean, var, dscale, dbias)
    return (scale * inverse)[None, None] * dx, None, dscale, dbias


_normalise.defvjp(_normalise_forward, _normalise_backward)

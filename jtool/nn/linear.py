"""A dense layer, a ReLU, and the initialisation that PyTorch gives nearly every parameter."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.nn.products import project


def uniform(key: Array, shape: tuple[int, ...], fan_in: float) -> Array:
    """Uniform values within ±1/√fan_in."""
    bound = fan_in**-0.5
    return jax.random.uniform(key, shape, jnp.float32, -bound, bound)


@jax.custom_jvp
def relu(x: Array) -> Array:
    """A ReLU whose derivative reads its output, so that its input need not be kept."""
    return jnp.maximum(x, 0)


relu.defjvps(lambda dx, y, _: jnp.where(y > 0, dx, 0))


class Affine(NamedTuple):
    """A narrow `x @ kernel + bias`, not yet computed, so that later layers can do less."""

    x: Float[Array, "*rows inputs"]
    kernel: Float[Array, "inputs features"]
    bias: Float[Array, " features"]


Deferred = jax.Array | Affine


def computed(y: Deferred) -> Float[Array, "*rows features"]:
    """The values that `y` stands for."""
    if not isinstance(y, Affine):
        return y
    # As one more row of the kernel, the bias costs no pass over the wide result.
    x = jnp.concatenate([y.x, jnp.ones_like(y.x[..., :1])], -1)
    return project(x, jnp.concatenate([y.kernel, y.bias[None]]), jnp.float32)


class Linear(nn.Module):
    """`x @ kernel + bias`."""

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "row inputs"]) -> Float[Array, "row features"]:
        inputs = x.shape[-1]
        kernel = self.param("kernel", uniform, (inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)
        return project(x, kernel, self.product_dtype) + bias[None]

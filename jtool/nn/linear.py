"""A dense layer, and the initialisation that PyTorch gives nearly every parameter."""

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


class Linear(nn.Module):
    """`x @ kernel + bias`, with `features` outputs. The kernel is the transpose of PyTorch's.

    Here and in every other layer, the large products' factors are rounded to `product_dtype`.

    >>> Linear(4).init_with_output(jax.random.key(0), jnp.ones((2, 3)))[0].shape
    (2, 4)
    """

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "row inputs"]) -> Float[Array, "row features"]:
        inputs = x.shape[-1]
        kernel = self.param("kernel", uniform, (inputs, self.features), inputs)
        bias = self.param("bias", uniform, (self.features,), inputs)
        return project(x, kernel, self.product_dtype) + bias[None]

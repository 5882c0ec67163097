"""A gated recurrent unit with PyTorch's equations and biases."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.nn.linear import uniform
from jtool.nn.products import project


class Gru(nn.Module):
    """The last state of a GRU that starts at zero. Columns are reset, update and new gates."""

    features: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "sample step inputs"]) -> Float[Array, "sample features"]:
        size, gates = self.features, 3 * self.features
        input_kernel = self.param("input_kernel", uniform, (x.shape[-1], gates), size)
        input_bias = self.param("input_bias", uniform, (gates,), size)
        state_kernel = self.param("state_kernel", uniform, (size, gates), size)
        state_bias = self.param("state_bias", uniform, (gates,), size)

        def step(state: Array, from_input: Array) -> tuple[Array, None]:
            from_state = project(state, state_kernel, self.product_dtype) + state_bias[None]
            (xr, xz, xn), (hr, hz, hn) = jnp.split(from_input, 3, 1), jnp.split(from_state, 3, 1)
            new = jnp.tanh(xn + nn.sigmoid(xr + hr) * hn)
            return new + nn.sigmoid(xz + hz) * (state - new), None

        inputs = project(x.swapaxes(0, 1), input_kernel, self.product_dtype)
        inputs += input_bias[None, None]
        return lax.scan(step, jnp.zeros((len(x), size), inputs.dtype), inputs)[0]

"""Recurrent layers that start at zero and give the state after every step, and attention."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs
from jtool.nn.baseline_convolutions import GcnConv
from jtool.nn.linear import Linear, uniform
from jtool.nn.loops import short_scan
from jtool.nn.products import mix, project, score

Carry = tuple[Array, ...]  # the state, then whatever else a cell keeps


class _Recurrent(nn.Module):
    """A layer with PyTorch's parameters, whose gates are linear in the input and in the state."""

    features: int
    product_dtype: DTypeLike = jnp.float32
    gates: ClassVar[int]
    carried: ClassVar[int]

    @staticmethod
    def cell(carry: Carry, from_input: Array, from_state: Array) -> Carry:
        raise NotImplementedError

    @nn.compact
    def __call__(
        self, x: Float[Array, "sample step inputs"]
    ) -> Float[Array, "sample step features"]:
        size, columns = self.features, self.gates * self.features
        input_kernel = self.param("input_kernel", uniform, (x.shape[-1], columns), size)
        input_bias = self.param("input_bias", uniform, (columns,), size)
        state_kernel = self.param("state_kernel", uniform, (size, columns), size)
        state_bias = self.param("state_bias", uniform, (columns,), size)

        def step(carry: Carry, from_input: Array) -> tuple[Carry, Array]:
            from_state = project(carry[0], state_kernel, self.product_dtype) + state_bias[None]
            carry = self.cell(carry, from_input, from_state)
            return carry, carry[0]

        inputs = project(x.swapaxes(0, 1), input_kernel, self.product_dtype)
        start = (jnp.zeros((len(x), size), inputs.dtype),) * self.carried
        return short_scan(step, start, inputs + input_bias[None, None], len(inputs)).swapaxes(0, 1)


class GruStates(_Recurrent):
    """PyTorch's GRU: `h ← (1 − z) tanh(xₙ + r hₙ) + z h`, with `r, z = σ(xᵣ + hᵣ), σ(x_z + h_z)`.

    The subscripts are the reset, update and new columns of the input's and the state's dense layer.

    >>> import jax
    >>> GruStates(features=8).init_with_output(jax.random.key(0), jnp.ones((2, 10, 3)))[0].shape
    (2, 10, 8)
    """

    gates, carried = 3, 1

    @staticmethod
    def cell(carry: Carry, from_input: Array, from_state: Array) -> Carry:
        (xr, xz, xn), (hr, hz, hn) = jnp.split(from_input, 3, 1), jnp.split(from_state, 3, 1)
        new = jnp.tanh(xn + nn.sigmoid(xr + hr) * hn)
        return (new + nn.sigmoid(xz + hz) * (carry[0] - new),)


class LstmStates(_Recurrent):
    """PyTorch's LSTM: `c ← σ(f) c + σ(i) tanh(g)` and `h ← σ(o) tanh(c)`.

    `i, f, g, o` are the columns, in that order, of the input's dense layer plus the state's.

    >>> import jax
    >>> LstmStates(features=8).init_with_output(jax.random.key(0), jnp.ones((2, 10, 3)))[0].shape
    (2, 10, 8)
    """

    gates, carried = 4, 2

    @staticmethod
    def cell(carry: Carry, from_input: Array, from_state: Array) -> Carry:
        admit, forget, new, output = jnp.split(from_input + from_state, 4, 1)
        memory = nn.sigmoid(forget) * carry[1] + nn.sigmoid(admit) * jnp.tanh(new)
        return nn.sigmoid(output) * jnp.tanh(memory), memory


class TgcnStates(nn.Module):
    """T-GCN: a GRU per node, over samples of `steps` consecutive graphs.

    Each gate is linear in the node's state and in a graph convolution of its own.
    """

    features: int
    steps: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, graphs: DenseGraphs) -> Float[Array, "graph node features"]:
        size, dtype = self.features, self.product_dtype
        inputs, kernels = [], []
        for gate in ("reset", "update", "new"):
            kernel = self.param(f"{gate}_kernel", uniform, (2, size, size), 2 * size)
            bias = self.param(f"{gate}_bias", uniform, (size,), 2 * size)
            x = GcnConv(size, dtype, name=f"{gate}_conv")(graphs)
            x = project(x, kernel[0], dtype) + bias[None, None]
            inputs.append(x.reshape(-1, self.steps, *x.shape[1:]).swapaxes(0, 1))
            kernels.append(kernel[1])

        def step(state: Array, x: list[Array]) -> tuple[Array, Array]:
            reset, update = (nn.sigmoid(x[i] + project(state, kernels[i], dtype)) for i in (0, 1))
            new = jnp.tanh(x[2] + project(reset * state, kernels[2], dtype))
            state = new + update * (state - new)
            return state, state

        states = short_scan(step, jnp.zeros_like(inputs[0][0]), inputs, self.steps)
        return states.swapaxes(0, 1).reshape(*graphs.nodes.shape[:2], size)


class StepAttention(nn.Module):
    """The steps' mean, weighted by the softmax of `tanh(dense(step)) @ query`."""

    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "sample step width"]) -> Float[Array, "sample width"]:
        width = x.shape[-1]
        keys = jnp.tanh(nn.BatchApply(Linear(width, self.product_dtype, name="key"))(x))
        scores = score(keys, self.param("query", uniform, (width,), width))
        return mix(nn.softmax(scores)[:, None], x)[:, 0]

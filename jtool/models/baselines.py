"""The encoders that the remaining-life paper compares its graph network with.

Each reads a cut's `[sensor, feature]` matrix and ignores the edges. All but the LSTM have
parameters for each sensor, so the number of node slots must stay as it was at `init`.
"""

import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jtool.graphs import DenseGraphs, Graphs, as_dense
from jtool.models.heads import Head
from jtool.nn import Linear, MaskedBatchNorm, mean_readout
from jtool.nn.baseline_convolutions import HalvingConv
from jtool.nn.recurrent import LstmStates

CNN_CHANNELS = (32, 64)
ATTENTION_HEADS = 4
GAN_NOISE = 32

Embedding = Float[Array, "graph width"]


class _Encoder(nn.Module):
    """`max_nodes` is the number of sensors, needed only for a GraphsTuple under `jit`."""

    width: int = 1024
    product_dtype: DTypeLike = jnp.float32
    max_nodes: int | None = None

    def __call__(self, graphs: Graphs, *, train: bool) -> Embedding:
        return self.encode(as_dense(graphs, self.max_nodes), train)

    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        raise NotImplementedError


class _BatchNormEncoder(_Encoder):
    momentum: float = 0.9

    def activate(self, x: Array, graphs: DenseGraphs, train: bool, name: str) -> Array:
        """Batch norm and ReLU of `[graph, position, channel]` values."""
        mask = jnp.broadcast_to(graphs.real.any(1, keepdims=True), x.shape[:2])
        return nn.relu(MaskedBatchNorm(self.momentum, name=name)(x, mask, train=train))

    def dense(self, x: Array, graphs: DenseGraphs, train: bool, number: int) -> Embedding:
        """A dense layer on all of each graph's values, batch norm and ReLU."""
        x = Linear(self.width, self.product_dtype, name=f"dense{number}")(x.reshape(len(x), -1))
        return self.activate(x[:, None], graphs, train, f"norm{number}")[:, 0]


class MlpEncoder(_BatchNormEncoder):
    """Twice dense layer, batch norm and ReLU, on the flattened matrix."""

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        return self.dense(self.dense(graphs.nodes, graphs, train, 1), graphs, train, 2)


class CnnEncoder(_BatchNormEncoder):
    """Two convolutions along the features, with the sensors as channels, then a dense layer."""

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        x = graphs.nodes.mT
        for i, channels in enumerate(CNN_CHANNELS, 1):
            x = HalvingConv(channels, self.product_dtype, name=f"conv{i}")(x)
            x = self.activate(x, graphs, train, f"norm{i}")
        return self.dense(x, graphs, train, len(CNN_CHANNELS) + 1)


class Autoencoder(MlpEncoder):
    """The MLP, and a decoder whose mean squared error is sown into "losses" in training."""

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        x, embedding = graphs.nodes, super().encode(graphs, train)
        decoder = Head(self.width, x[0].size, product_dtype=self.product_dtype, name="decoder")
        if train or self.is_initializing():
            errors = (decoder(embedding, train=train).reshape(x.shape) - x) ** 2
            _add_loss(self, "reconstruction", errors.mean(-1), graphs.real)
        return embedding


class Discriminator(nn.Module):
    """Two dense layers with leaky ReLU. It gives their output, and the logit of being real."""

    width: int
    product_dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "graph value"]) -> tuple[Embedding, Float[Array, " graph"]]:
        for i in (1, 2):
            x = nn.leaky_relu(Linear(self.width, self.product_dtype, name=f"dense{i}")(x), 0.2)
        return x, Linear(1, name="output")(x)[:, 0]


class GanEncoder(_Encoder):
    """The last hidden layer of a discriminator, for which a generator forges cuts from noise.

    Training sows both networks' losses into "losses". Each loss has a gradient for its own network
    only, so one Adam on their sum takes the steps of an Adam for each.
    """

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        x = graphs.nodes.reshape(len(graphs.nodes), -1)
        discriminator = Discriminator(self.width, self.product_dtype, name="discriminator")
        generator = Head(self.width, x.shape[1], product_dtype=self.product_dtype, name="generator")
        embedding, genuine = discriminator(x)
        if train or self.is_initializing():
            noise = jax.random.normal(self.make_rng("dropout"), (len(x), GAN_NOISE), x.dtype)
            forgery, real = generator(noise, train=train), graphs.real.any(1)
            _, forged = discriminator(lax.stop_gradient(forgery))
            _add_loss(self, "judging", nn.softplus(-genuine) + nn.softplus(forged), real)
            frozen, variables = discriminator.unbind()
            judged: Any = frozen.apply(lax.stop_gradient(variables), forgery)
            _add_loss(self, "forging", nn.softplus(-judged[1]), real)
        return embedding


class TransformerEncoder(_Encoder):
    """Two pre-norm blocks with the sensors as tokens, and the tokens' mean."""

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        def dense(x: Array, name: str, features: int = self.width) -> Array:
            return nn.BatchApply(Linear(features, self.product_dtype, name=name))(x)

        tokens, heads = graphs.nodes.shape[:2], math.gcd(self.width, ATTENTION_HEADS)
        sensors = self.param("sensors", nn.initializers.normal(0.02), (1, tokens[1], self.width))
        x, visible = dense(graphs.nodes, "input") + sensors, graphs.occupied[:, None, None]
        for i in (1, 2):
            y = dense(nn.LayerNorm(1e-5, name=f"attention_norm{i}")(x), f"qkv{i}", 3 * self.width)
            query, key, value = jnp.split(y.reshape(*tokens, 3 * heads, -1), 3, 2)
            y = nn.dot_product_attention(query, key, value, mask=visible)
            x += dense(y.reshape(x.shape), f"attended{i}")
            y = dense(nn.LayerNorm(1e-5, name=f"hidden_norm{i}")(x), f"hidden{i}")
            x += dense(nn.relu(y), f"output{i}")
        return mean_readout(graphs.replace(nodes=x))


class LstmEncoder(_Encoder):
    """An LSTM with the sensors as steps, and its states' mean."""

    @nn.compact
    def encode(self, graphs: DenseGraphs, train: bool) -> Embedding:
        states = LstmStates(self.width, self.product_dtype, name="lstm")(graphs.nodes)
        return mean_readout(graphs.replace(nodes=states))


def _add_loss(module: nn.Module, name: str, values: Array, real: Array) -> None:
    """Sow the mean of the real values, but keep it out of the variables that `init` gives."""
    if not module.is_initializing():
        module.sow("losses", name, jnp.sum(values, where=real) / jnp.maximum(real.sum(), 1))

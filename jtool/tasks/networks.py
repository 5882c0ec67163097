"""From a config to its Flax model, and what training any of them involves."""

from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jtool.errors import JtoolError, unknown
from jtool.graphs import dense_graphs
from jtool.models import Regressor
from jtool.models.catalogue import build_encoder
from jtool.models.classifier import SequenceClassifier
from jtool.models.own import embed, encoder_code
from jtool.provenance import Code
from jtool.runs.folder import Spec
from jtool.runs.schema import Config, Train
from jtool.training.batches import Rows, in_batches, shuffled
from jtool.training.steps import TrainState, Variables

# From this many parameters up, the work wasted on padding outweighs a second compilation.
_LARGE = 1_000_000


def encoder(config: Config) -> nn.Module:
    model = config.model
    return build_encoder(
        model.encoder,
        width=int(model.width),
        pool=model.pool,
        ratio=model.ratio,
        l2_normalize=model.l2_normalize,
        momentum=model.momentum,
        product_dtype=jnp.dtype(model.products),
    )


def regressor(config: Config) -> Regressor:
    model = config.model
    return Regressor(encoder(config), int(model.hidden), model.dropout, jnp.dtype(model.products))


def classifier(config: Config) -> nn.Module:
    model = config.model
    return SequenceClassifier(
        spatial=model.encoder,
        temporal=model.temporal,
        width=int(model.width),
        gru=max(int(model.width) // 2, 1),
        hidden=int(model.hidden),
        classes=len(config.state.classes),
        steps=config.state.steps,
        terms=model.terms,
        dropout=model.dropout,
        momentum=model.momentum,
        product_dtype=jnp.dtype(model.products),
    )


def check(spec: Spec) -> None:
    """Raise any error in the network's edges or parts before training starts."""
    config = spec.config
    nodes = np.zeros((3, len(spec.sensors), len(spec.features)), np.float32)
    edges = adjacency(spec)
    if config.model.kind != "network":
        return
    if config.task == "state":
        classifier(config.changed("model", width=2, hidden=2))
        return
    module = encoder(config)
    if ":" in config.model.encoder:
        embedded = nn.init(
            lambda bound: embed(bound, dense_graphs(nodes, edges), train=False), module
        )
        jax.eval_shape(embedded, jax.random.key(0))


def adjacency(spec: Spec) -> np.ndarray | None:
    """The config's edges as `[target, source]` weights; None for the complete graph."""
    edges = spec.config.graph.edges
    if edges == "complete":
        return None
    weights = np.zeros((len(spec.sensors),) * 2)
    for edge in edges:
        for name in edge[:2]:
            if name not in spec.sensors:
                raise JtoolError(f"graph.edges: {unknown('sensor', name, spec.sensors)}")
        place = spec.sensors.index(edge[1]), spec.sensors.index(edge[0])
        if weights[place]:
            raise JtoolError(f"graph.edges: the edge from {edge[0]} to {edge[1]} is given twice")
        weights[place] = edge[2] if len(edge) == 3 else 1
    return weights


def learning_rates(train: Train, epochs: int) -> list[float]:
    """Per epoch: half a cosine, or a tenth as much after each of the given shares of the epochs."""
    epoch = np.arange(epochs)
    if train.decay == "cosine":
        factor = 0.5 + 0.5 * np.cos(np.pi * epoch / epochs)
    else:
        factor = 0.1 ** np.sum(epoch[:, None] >= np.round(np.array(train.decay) * epochs), axis=1)
    return (train.learning_rate * factor).tolist()


def epoch_order(
    train: Train, rows: Sequence[np.ndarray], rngs: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Each run's rows for one epoch, shuffled. Runs with fewer rows than others repeat some."""
    count = max(map(len, rows)) if train.steps == "pass" else train.steps * train.batch
    return [shuffled(own, count, rng) for own, rng in zip(rows, rngs, strict=True)]


def batched(config: Config, runs: Sequence[Rows]) -> list[Rows]:
    """The blocks of steps for each run's rows."""
    large = 2 * int(config.model.width) ** 2 >= _LARGE
    return list(in_batches(runs, config.train.batch, pad=not large))


def generators(seeds: Sequence[Sequence[int]], *stream: int) -> list[np.random.Generator]:
    """A generator per run that depends on its seeds and on `stream` alone."""
    return [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream)) for seed in seeds]


def perturbed(x: jax.Array, key: jax.Array, train: Train, gains: jax.Array) -> jax.Array:
    """Samples `[sample, ..., sensor, feature]` with noise, and as if sensors had other gains."""
    gain_key, noise_key = jax.random.split(key)
    if train.gain:
        shape = (len(x), *[1] * (x.ndim - 3), x.shape[-2], 1)
        x += train.gain * jax.random.normal(gain_key, shape) * jnp.broadcast_to(gains, x.shape)
    if train.noise:
        shape = (len(x), *[1] * (x.ndim - 3), *x.shape[-2:])
        x += train.noise * jax.random.uniform(noise_key, shape, minval=-(3**0.5), maxval=3**0.5)
    return x


def gain_directions(x: np.ndarray) -> np.ndarray:
    """`[sensor, feature]`: how each sensor's scaled features move together, by one deviation.

    Feature names need not be known: amplitude moves most of them, so it is the first component.
    """
    centred = (x - x.mean(0)).transpose(1, 0, 2).astype(float)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / len(x))
    return (axes[..., -1] * np.sqrt(np.maximum(variances[:, -1:], 0))).astype(np.float32)


def transfer(states: TrainState, source: Variables) -> TrainState:
    """`states` with all variables but the head's from `source`, which has the same runs."""

    def taken(name: str) -> Any:
        own = getattr(states, name)
        given = {part: tree for part, tree in source.get(name, {}).items() if part != "head"}
        needed = {part: tree for part, tree in own.items() if part != "head"}
        if _shapes(given) != _shapes(needed):
            raise JtoolError(
                "--init: that run's encoder has another shape; "
                "it needs the same task's network, model.width, model.pool and features"
            )
        return own | jax.device_put(given)

    return states._replace(params=taken("params"), batch_stats=taken("batch_stats"))


def of_runs(variables: Variables, runs: Any) -> Variables:
    """The variables of the runs that an index picks."""
    return jax.tree.map(lambda a: a[runs], variables)


def dealt_out(members: Variables, runs: Sequence[int]) -> Variables:
    """A member for each run, going round if there are too few."""
    return jax.tree.map(lambda a: a[np.array(runs) % len(a)], members)


def ensemble(function: Callable[[Variables], jax.Array], members: Variables) -> jax.Array:
    """The mean of `function` over `[member, ...]` variables."""
    if len(jax.tree.leaves(members)[0]) == 1:
        return function(of_runs(members, 0))
    return jax.vmap(function)(members).mean(0)


def _shapes(tree: Any) -> Any:
    return jax.tree.map(lambda a: a.shape[1:], tree)


def in_blocks(function: Callable[[np.ndarray], Any], x: np.ndarray, size: int = 128) -> np.ndarray:
    """A jitted, row-wise function on any number of rows, with one compilation."""
    padded = np.pad(x, [(0, -len(x) % size)] + [(0, 0)] * (x.ndim - 1))
    results = [function(padded[start : start + size]) for start in range(0, len(x), size)]
    return np.concatenate(jax.device_get(results))[: len(x)]


def own_code(config: Config) -> Code:
    """A user's own encoder and all that it imports: results kept from other code are stale."""
    return encoder_code(config.model.encoder) if ":" in config.model.encoder else {}

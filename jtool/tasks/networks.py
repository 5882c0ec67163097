"""From a config to its Flax model, and what training any of them involves."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jtool.config.schema import Config, Train
from jtool.cores import usable_cores
from jtool.data.names import find_name
from jtool.errors import JtoolError, unknown
from jtool.graphs import DenseGraphs, dense_graphs
from jtool.models import Regressor
from jtool.models.catalogue import build_encoder
from jtool.models.classifier import SequenceClassifier
from jtool.models.context import ContextRegressor
from jtool.models.own import embed, encoder_code
from jtool.nn.convolution import NARROW
from jtool.programs import Effort
from jtool.provenance import Code
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import Watch, identity
from jtool.training import loop
from jtool.training.batches import Rows, in_batches, shuffled
from jtool.training.runs import of_runs, on_threads
from jtool.training.starts import transfer
from jtool.training.steps import Variables, adam
from jtool.training.trainer import Objective, Optimizer, Recipe

# From this many parameters up, the work wasted on padding outweighs a second compilation.
_LARGE = 1_000_000
_BRIEF = 2e10  # squared width × rows seen: some seconds of training on two cores
_MOST_AT_ONCE = 32  # trainings; Python has no time for more
_MANY_SEEDS = 5  # from which vmapping the narrow networks of each saves more than it compiles
VIEWS = 3  # of each feature, for the network of a blend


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
    kind: Any = partial(ContextRegressor, views=VIEWS) if model.kind == "blend" else Regressor
    return kind(encoder(config), int(model.hidden), model.dropout, jnp.dtype(model.products))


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


def check_encoder(config: Config, sensors: tuple[str, ...], features: int) -> None:
    """Raise any error in the edges or in the encoder."""
    edges = adjacency(config, sensors)
    if config.model.has_network and (module := encoder(config)) and own_code(config):
        nodes = np.zeros((3, len(sensors), features), np.float32)
        init = nn.init(lambda bound: embed(bound, dense_graphs(nodes, edges), train=False), module)
        jax.eval_shape(init, jax.random.key(0))


def adjacency(config: Config, sensors: tuple[str, ...]) -> np.ndarray | None:
    """The config's edges as `[target, source]` weights; None for the complete graph."""
    if config.graph.edges == "complete":
        return None
    weights = np.zeros((len(sensors),) * 2)
    for edge in config.graph.edges:
        for name in edge[:2]:
            if find_name(name, sensors) is None:
                raise JtoolError(f"graph.edges: {unknown('sensor', name, sensors)}")
        place = find_name(edge[1], sensors), find_name(edge[0], sensors)
        if weights[place]:
            raise JtoolError(f"graph.edges: the edge from {edge[0]} to {edge[1]} is given twice")
        weights[place] = edge[2] if len(edge) == 3 else 1
    return weights


def train(
    job: Job,
    objective: Objective,
    blocks: loop.Blocks,
    seeds: Sequence[Sequence[int]],
    *,
    name: str = "Training",
    epochs: int | None = None,
    **options: Any,
) -> loop.Fit:
    """`loop.train`, with the optimiser of the job's config, and the job's checkpoints."""
    settings = job.spec.config.train
    rates = learning_rates(settings, epochs or settings.epochs)
    schedule = [{"learning_rate": rate} for rate in rates]
    options |= {"name": name, "checkpoint": job.checkpoint(name.lower())}
    config = job.spec.config
    effort: Effort = "some" if _is_brief(config, len(job.table.cuts)) else "full"
    optimizer, together = _adam(settings.weight_decay), _together(config, seeds)
    recipe = Recipe(objective, optimizer, effort, identity(config, objective), together)
    return loop.train(recipe, blocks, schedule, seeds, **options)


def trainings_at_once(config: Config, seeds: int = 1) -> int:
    """How many trainings of so many seeds keep this process's cores busy, within its memory.

    One more than their runs need, since each also has Python's work to do. An accelerator takes
    one at a time, and so do models of raw windows, whose samples may fill the memory.
    """
    cores, runs = usable_cores(), seeds * (config.model.members if seeds < _MANY_SEEDS else 1)
    if cores == 1 or not on_threads() or config.state.input == "windows":
        return 1
    return min(-(-cores // runs) + 1, _MOST_AT_ONCE)


def _together(config: Config, runs: Sequence[Sequence[int]]) -> int:
    """How many runs share a thread: in a long study of narrow networks, those of one seed."""
    seeds = len({seed for seed, *_ in runs})
    pays = seeds >= _MANY_SEEDS and config.task != "state" and int(config.model.width) <= NARROW
    return len(runs) // seeds if pays else 1


def _is_brief(config: Config, rows: int) -> bool:
    """Whether a run on so many rows ends before a faster program, or a second one, would pay."""
    train = config.train
    seen = train.epochs * (rows if train.steps == "pass" else train.steps * train.batch)
    return config.state.input != "windows" and seen * int(config.model.width) ** 2 < _BRIEF


@cache
def _adam(weight_decay: float) -> Optimizer:
    return optax.inject_hyperparams(adam, static_args="weight_decay")(0.0, weight_decay)


def scoring(
    watch: Watch | None, models: Callable[[Variables], list[Trained]]
) -> loop.Callback | None:
    """The callback that adds the scores of each epoch's `models` to the history, as "score"."""
    return watch and (lambda epoch: {"score": watch(models(jax.device_get(epoch.variables)))})


def inherited(job: Job, seeds: Sequence[tuple[int, int]]) -> Variables | None:
    """What each `(seed, run)` takes from an earlier run's members, in turn.

    That is all but the head, and but the mixing of views, which is for that run's own sensors.
    """
    if job.start is None:
        return None
    runs = np.array([run for _, run in seeds])
    start = transfer(jax.tree.map(lambda a: a[runs % len(a)], job.start), without="head")
    return transfer(start, without="mixing") if "mixing" in start["params"] else start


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
    pad = not large or _is_brief(config, len(next(iter(runs[0].values()))))
    return list(in_batches(runs, config.train.batch, pad=pad))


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


def ensemble(model: nn.Module, members: Variables, graphs: DenseGraphs) -> Any:
    """The outputs `[member, ...]` of the model with each of the `[member, ...]` variables."""
    apply: Any = partial(model.apply, train=False)
    if len(jax.tree.leaves(members)[0]) == 1:
        return apply(of_runs(members, 0), graphs)[None]
    return jax.vmap(apply, (0, None))(members, graphs)


def in_blocks(function: Callable[..., Any], *arrays: Any, size: int = 128) -> Any:
    """A jitted function of each row of pytrees, on any number of rows, with one compilation."""
    count = len(jax.tree.leaves(arrays)[0])
    blocks = np.pad(np.arange(count), (0, -count % size)).reshape(-1, size)
    results = [function(*jax.tree.map(itemgetter(rows), arrays)) for rows in blocks]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *jax.device_get(results))


def own_code(config: Config) -> Code:
    """A user's own encoder and all that it imports: results kept from other code are stale."""
    return encoder_code(config.model.encoder) if ":" in config.model.encoder else {}

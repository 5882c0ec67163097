"""Training the network that tells wear state from a sequence of sensor graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jtool.config.schema import Config, States
from jtool.graphs import DenseGraphs, dense_graphs
from jtool.graphs.pog import Thresholds, fit_thresholds, pog_adjacency
from jtool.programs import Program
from jtool.sampling import SAMPLERS, Oversampler
from jtool.tasks import networks
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import Setting, Watch
from jtool.tasks.residence import resident
from jtool.tasks.sequences import Encoding, Sequences, encoded
from jtool.training.batches import Rows, generators
from jtool.training.steps import Batch, Variables

_GRAPH_SAMPLES = 256  # what thresholds and the report's graphs are taken from
_LAYERS_HELD = 32  # a step's working memory, in a layer's outputs and kernels


class Classifier(NamedTuple):
    members: Variables  # [member, ...]
    thresholds: Thresholds
    encoding: Encoding = Encoding()


def pog_sequences(
    config: Config, x: jax.Array, thresholds: Thresholds, mask: Any = None
) -> DenseGraphs:
    """A graph for each step of the inputs `[sample, step, sensor, value]`."""
    graph, nodes = config.graph, x.reshape(-1, *x.shape[2:])
    adjacency = pog_adjacency(
        nodes, thresholds, kind=graph.kind, level=graph.level, shrinkage=graph.shrinkage
    )
    return dense_graphs(nodes, adjacency, None if mask is None else jnp.repeat(mask, x.shape[1]))


def probabilities(config: Config, network: Classifier, samples: jax.Array) -> jax.Array:
    """The members' mean `[sample, class]` probabilities."""
    graphs = pog_sequences(config, encoded(samples, network.encoding), network.thresholds)
    logits = networks.ensemble(networks.classifier(config), network.members, graphs)
    return jax.nn.softmax(logits).mean(0)


@dataclass(frozen=True)
class StateObjective:
    """Cross-entropy on samples that are blended, shortened and made graphs on the device."""

    config: Config

    @property
    def model(self) -> nn.Module:
        return networks.classifier(self.config)

    def batch(self, data: Any, rows: Rows, key: jax.Array) -> Batch:
        config, mask = self.config, rows.get("mask")
        key, dropout_key = jax.random.split(key)
        first, second = data["samples"][rows["first"]], data["samples"][rows["second"]]
        x = first + rows["mu"][:, None, None, None] * (second - first)
        if config.state.input == "features":
            steps = config.state.steps
            kept = jnp.maximum(jnp.arange(steps)[None], steps - rows["history"][:, None])
            x = x[jnp.arange(len(x))[:, None], kept]
            x = networks.perturbed(x, key, config.train, data["gains"])
        x = encoded(x, data["encoding"])
        if (keep := 1 - config.state.input_dropout) < 1:
            x *= jax.random.bernoulli(dropout_key, keep, (len(x), 1, *x.shape[2:])) / keep
        return pog_sequences(config, x, data["thresholds"], mask), (rows["class"], mask)

    def loss(self, logits: jax.Array, targets: Any) -> jax.Array:
        classes, mask = targets
        wanted = jax.nn.one_hot(classes, logits.shape[1])
        wanted = optax.smooth_labels(wanted, self.config.state.label_smoothing)
        return optax.softmax_cross_entropy(logits, wanted).mean(where=mask)


def train_classifiers(
    job: Job,
    sequences: Sequences,
    seeds: Sequence[int],
    watch: Watch | None,
) -> list[Trained]:
    """A model per seed, which is a `Classifier`."""
    spec, config, samples = sequences.spec, sequences.spec.config, sequences.samples
    job, members = replace(job, spec=spec), config.model.members  # with its sizes resolved
    some = np.unique(np.linspace(0, len(samples) - 1, _GRAPH_SAMPLES).astype(int))
    probed = samples[np.resize(some, _GRAPH_SAMPLES)]
    thresholds, weights = _graphs(Setting(config), probed, sequences.encoding)
    fitted: Any = {"encoding": sequences.encoding, "thresholds": jax.device_get(thresholds)}
    shared = jax.device_put(fitted | {"gains": networks.gain_directions(sequences.summary)})
    shape = jax.eval_shape(encoded, probed, sequences.encoding).shape
    kept = resident(samples, len(seeds) * members, _working_bytes(config, shape))

    balanced, reports = zip(*(_balanced(sequences, seed) for seed in seeds), strict=True)
    run_rows = [rows for rows in balanced for _ in range(members)]
    run_seeds = [(seed, member) for seed in seeds for member in range(members)]

    def blocks(epoch: int) -> Iterator[tuple[Any, Rows]]:
        rngs = generators(run_seeds, 1, epoch)
        every = [np.arange(len(rows["class"])) for rows in run_rows]
        orders = networks.epoch_order(config.train, every, rngs)
        runs = [_drawn(sequences, *run) for run in zip(run_rows, orders, rngs, strict=True)]
        for block in networks.batched(config, runs):
            if kept is None:
                yield from _streamed(shared, samples, block)
            else:
                yield shared | {"samples": kept}, block

    def models(variables: Variables) -> list[Trained]:
        own = np.arange(len(run_seeds)).reshape(-1, members)
        return [Trained(spec, Classifier(networks.of_runs(variables, r), **fitted)) for r in own]

    start, callback = networks.inherited(job, run_seeds), networks.scoring(watch, models)
    objective = StateObjective(config)
    fit = networks.train(job, objective, blocks, run_seeds, start=start, callback=callback)
    weights = np.asarray(weights)[: len(some)]
    graphs = {
        name: weights[chosen].mean(0).round(4).tolist()
        for number, name in enumerate(config.state.classes)
        if (chosen := sequences.classes[some] == number).any()
    }
    trained = models(fit.variables)
    for number, (model, report) in enumerate(zip(trained, reports, strict=True)):
        own = slice(number * members, (number + 1) * members)
        model.curves["Training loss"] = fit.history["loss"][:, own].mean(1)
        if watch is not None:
            model.curves["Held-out accuracy"] = fit.history["score"][:, number]
        model.epoch_seconds = fit.epoch_seconds * members
        model.details |= {"samples": report, "graphs": graphs}
    return trained


def oversampler(settings: States, seed: int) -> Oversampler | None:
    if settings.oversampler == "none":
        return None
    improved = settings.oversampler == "imwmote"
    options: Any = {"distance_weight": settings.distance_weight} if improved else {}
    return SAMPLERS[settings.oversampler](seed=seed, beta=settings.balance, **options)


def _balanced(sequences: Sequences, seed: int) -> tuple[Rows, dict[str, Any]]:
    """The rows `first + mu · (second − first)` after oversampling, and what it did per class."""
    settings, classes = sequences.spec.config.state, sequences.classes
    first = second = np.arange(len(classes))
    mu = np.zeros(len(classes))
    report: Any = {c: {"rows": int(n)} for c, n in enumerate(np.bincount(classes)) if n}
    if sampler := oversampler(settings, seed):
        plan = sampler.plan(sequences.summary, classes)
        first, second = (np.concatenate([plan.kept, end]) for end in (plan.first, plan.second))
        mu = np.concatenate([mu[plan.kept], plan.mu])
        report = {
            c: {name: asdict(done)[name] for name in ("rows", "removed", "made")}
            for c, done in plan.report.items()
        }
    rows = {"first": first, "second": second, "mu": np.float32(mu), "class": classes[first]}
    return rows, {settings.classes[c]: report[c] for c in sorted(report)}


def _drawn(sequences: Sequences, rows: Rows, order: np.ndarray, rng: np.random.Generator) -> Rows:
    """`rows` in `order`, with histories as short in every class as in the one that starts a life.

    Otherwise repeated steps would give away that a cut is among its tool's first.
    """
    history = sequences.history[rows["first"]]
    youngest = min(set(rows["class"].tolist()), key=lambda c: history[rows["class"] == c].mean())
    like_youngest = rng.choice(history[rows["class"] == youngest], len(order))
    drawn = {name: column[order] for name, column in rows.items()}
    limit = np.where(drawn["class"] == youngest, history[order], like_youngest)
    return drawn | {"history": np.minimum(history[order], limit)}


def _working_bytes(config: Config, shape: tuple[int, ...]) -> int:
    """A generous estimate for one run on inputs `[sample, step, sensor, value]`."""
    _, steps, sensors, values = shape
    width = max(int(config.model.width), values)
    return _LAYERS_HELD * 4 * width * (config.train.batch * steps * sensors + width)


def _streamed(shared: Any, samples: Any, block: Rows) -> Iterator[tuple[Any, Rows]]:
    """The block's steps one at a time, each with just the samples that it needs."""
    for step in range(block["first"].shape[1]):
        rows = {name: column[:, step, None] for name, column in block.items()}
        needed = np.stack([rows["first"], rows["second"]])
        first, second = np.arange(needed.size).reshape(needed.shape)
        data = shared | {"samples": samples[needed.ravel()]}
        yield data, rows | {"first": first, "second": second}


@Program
def _graphs(setting: Setting, samples: Any, encoding: Encoding) -> tuple[Thresholds, jax.Array]:
    """The thresholds that fit the samples, and each sample's mean edge weights under them."""
    graph, x = setting.config.graph, encoded(samples, encoding)
    thresholds = fit_thresholds(x, quantiles=graph.quantiles, shrinkage=graph.shrinkage)
    weights = pog_sequences(setting.config, x, thresholds).weights
    return thresholds, weights.reshape(*x.shape[:3], -1).mean(1)

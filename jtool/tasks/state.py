"""Wear state: fitting a model, and following a tool with it. No model here sees a cut's number."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.data.labels import STATES
from jtool.errors import JtoolError
from jtool.runs.folder import Params, Spec
from jtool.tasks import classical, classifier
from jtool.tasks.examples import true_values
from jtool.tasks.job import Job, Trained
from jtool.tasks.scaling import fit_scaler, scale
from jtool.tasks.sequences import build_sequences, recent_rows
from jtool.tasks.votes import smoothed
from jtool.training.loop import after


class Recent(NamedTuple):
    """What a tool's earlier cuts left."""

    started: Any
    features: Any  # [step, sensor, feature], scaled
    probabilities: Any  # [class]


def initial_state(spec: Spec) -> Recent:
    shape = (spec.config.state.steps, len(spec.sensors), len(spec.features))
    classes = len(spec.config.state.classes)
    return Recent(np.False_, np.zeros(shape, np.float32), np.zeros(classes, np.float32))


def step(
    spec: Spec, params: Params, state: Recent, cut: Any, sound: jax.Array
) -> tuple[Recent, dict[str, jax.Array]]:
    """The prediction for `cut`. One that is not `sound` repeats the prediction before it."""
    x = scale(params["scaler"], cut.features, spec.config.features.scaling)[None]
    recent = jnp.where(state.started, jnp.concatenate([state.features[1:], x]), x)
    updated = Recent(True, recent, _probabilities(spec, params, recent, cut))
    state = jax.tree.map(partial(jnp.where, sound), updated, state)
    chances, names = jnp.where(state.started, state.probabilities, params["prior"]), _names(spec)
    number = jnp.array([STATES.index(name) for name in names])[chances.argmax()]
    return state, {"state_pred": number} | {f"p_{name}": chances[i] for i, name in enumerate(names)}


def fit(
    job: Job, seeds: Sequence[int], watch: Callable[[list[Trained]], Any] | None = None
) -> list[Trained]:
    """A model per seed. `watch` sees the models after each epoch."""
    config, names = job.spec.config, _names(job.spec)
    truth = true_values(config, job.dataset, job.table)
    classes = np.select([truth == STATES.index(name) for name in names], range(len(names)), -1)
    labelled = classes >= 0
    one_hot = np.eye(len(names))[classes[labelled]]
    if one_hot.any(0).sum() < 2:
        raise JtoolError(
            f"{job.dataset.name}: every labelled training cut is in the state "
            f"{names[classes.max()]}; check the wear limit and the state boundaries"
        )
    scaler = fit_scaler(job.table.values[labelled], config.features.scaling)
    x = scale(scaler, job.table.values, config.features.scaling)
    common = {"scaler": scaler, "prior": np.float32(one_hot.mean(0))}
    kind, steps = config.model.kind, config.state.steps
    share = config.model.classic_share(len(set(job.table.tools[labelled])))
    summary = _summary(x[recent_rows(job.table.tools, steps)[labelled]])

    def classic(seed: int) -> Params:
        if kind == "ridge":
            return {
                "ridge": classical.fit_ridge(summary, one_hot, one_hot, config.model.ridge_penalty)
            }
        if kind == "svm":
            rows, sampler = (
                (x[labelled], classes[labelled]),
                classifier.oversampler(config.state, seed),
            )
            inputs, wanted = sampler.fit_resample(*rows) if sampler else rows
            return {"svm": classical.fit_svm(inputs, wanted, len(names))}
        if kind == "no-sensor" or not share:
            return {}
        trees = classical.fit_trees(summary, one_hot, config.model.trees, seed)
        return {"trees": trees, "share": np.float32(share)}

    beside = [common | classic(seed) for seed in seeds]

    def completed(models: list[Trained]) -> list[Trained]:
        return [replace(m, params=m.params | own) for m, own in zip(models, beside, strict=True)]

    if kind != "network":
        spec = replace(job.spec, config=config.changed("state", input="features"))
        return [Trained(spec, params) for params in beside]
    sequences = build_sequences(job, x, classes)
    return completed(classifier.train_classifiers(job, sequences, seeds, after(watch, completed)))


def _names(spec: Spec) -> tuple[str, ...]:
    return spec.config.state.classes


def _summary(recent: Any) -> Any:
    """What classical models see of `[sample, step, ...]`: the last step, and its running mean."""
    stack = recent.__array_namespace__().stack
    return stack([recent[:, -1], smoothed(recent)[:, -1]], axis=1)


def _probabilities(spec: Spec, params: Params, recent: jax.Array, cut: Any) -> jax.Array:
    if "ridge" in params:
        scores = jax.nn.relu(classical.apply_ridge(params["ridge"], _summary(recent[None]))[0])
        return scores / scores.sum()
    if "svm" in params:
        return jax.nn.softmax(classical.apply_svm(params["svm"], recent[-1:])[0])
    chances = _by_network(spec, params, recent, cut) if "network" in params else params["prior"]
    if "trees" not in params:
        return chances
    by_trees = classical.apply_trees(params["trees"], _summary(recent[None]))[0]
    return params["share"] * by_trees + (1 - params["share"]) * chances


def _by_network(spec: Spec, params: Params, recent: jax.Array, cut: Any) -> jax.Array:
    of = partial(classifier.probabilities, spec, params["network"])
    if spec.config.state.input == "features":
        return of(recent[None])[0]

    def add(sample: jax.Array, total: jax.Array) -> jax.Array:
        return total + of(cut.samples[sample][None])[0]

    return jax.lax.fori_loop(0, cut.filled, add, jnp.zeros_like(params["prior"])) / cut.filled

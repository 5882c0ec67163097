"""Estimates of remaining life or wear from one cut alone, by each kind of model.

An estimator's arrays always hold the no-sensor "rule", and may hold "ridge", "trees" and
"network", whose outputs add up to the estimate.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.console import log
from jtool.graphs import dense_graphs
from jtool.runs.folder import Params, Spec
from jtool.tasks import classical, networks, pretraining, supervised
from jtool.tasks.examples import Examples
from jtool.tasks.job import Job, Trained
from jtool.training.loop import after
from jtool.training.steps import Variables

_RULE_POINTS = 256


class Fitted(NamedTuple):
    """One seed's estimators."""

    whole: Trained  # its params are the estimator that saw all rows
    folds: list[Params]


def fit_estimators(
    job: Job,
    examples: Examples,
    folds: Sequence[np.ndarray],
    seeds: Sequence[int],
    watch: Callable[[list[Params]], Any] | None = None,
) -> list[Fitted]:
    """For each seed, an estimator on all usable rows and one without each mask in `folds`."""
    config = job.spec.config
    subsets = [examples.usable, *(examples.usable & ~fold for fold in folds)]
    share = config.model.classic_share(len(examples.take(examples.labelled).by_tool()))
    bases = [_rule_and_ridge(job.spec, examples.take(rows), share) for rows in subsets]
    if config.model.kind == "network":
        return _with_networks(job, examples, subsets, bases, seeds, watch)

    def estimator(base: Params, rows: np.ndarray, seed: int) -> Params:
        if config.model.kind != "trees":
            return base
        seen = examples.take(rows & examples.labelled)
        return base | {
            "trees": classical.fit_trees(seen.x, seen.y[:, None], config.model.trees, seed)
        }

    fitted = [
        [estimator(*pair, seed) for pair in zip(bases, subsets, strict=True)] for seed in seeds
    ]
    return [Fitted(Trained(job.spec, whole), others) for whole, *others in fitted]


@partial(jax.jit, static_argnums=0)
def estimate(spec: Spec, params: Params, x: jax.Array) -> jax.Array:
    """What the sensors say for scaled features `[row, sensor, feature]`, if the model has any."""
    total = jnp.zeros(len(x))
    if "ridge" in params:
        total += classical.apply_ridge(params["ridge"], x)[:, 0]
    if "trees" in params:
        total += classical.apply_trees(params["trees"], x)[:, 0]
    if network := params.get("network"):
        model, graphs = networks.regressor(spec.config), dense_graphs(x, networks.adjacency(spec))
        mean = networks.ensemble(partial(_apply, model, graphs), network["members"])
        total += network["centre"] + network["spread"] * mean
    return total


def by_rule(params: Params, cuts: Any) -> Any:
    """What the cut number alone says. For remaining life this may be negative. NumPy or JAX."""
    rule, interp = params["rule"], np.interp if isinstance(cuts, np.ndarray) else jnp.interp
    return interp(cuts, rule["cuts"], rule["values"]) + rule["slope"] * cuts


def _apply(model: Any, graphs: Any, variables: Variables) -> jax.Array:
    return model.apply(variables, graphs, train=False)


def _rule_and_ridge(spec: Spec, examples: Examples, share: float) -> Params:
    """The mean life less the cut number, or the mean wear curve; and `share` of a ridge fit."""
    config, seen = spec.config, examples.take(examples.labelled)
    slope = -1.0 if config.task == "rul" else 0.0
    cuts = np.linspace(0, seen.cuts.max(), _RULE_POINTS)
    level = seen.y - slope * seen.cuts
    curves = [np.interp(cuts, seen.cuts[rows], level[rows]) for rows in seen.by_tool().values()]
    rule = {"cuts": cuts, "values": np.mean(curves, axis=0), "slope": slope}
    params = {"rule": jax.tree.map(np.float32, rule)}
    if share and config.model.kind in ("ridge", "network"):
        y, bound = examples.y[:, None], examples.at_least[:, None]
        ridge = classical.fit_ridge(examples.x, y, bound, config.model.ridge_penalty)
        params["ridge"] = jax.tree.map(lambda a: np.float32(share) * a, ridge)
    return params


def _with_networks(
    job: Job,
    examples: Examples,
    subsets: list[np.ndarray],
    bases: list[Params],
    seeds: Sequence[int],
    watch: Callable[[list[Params]], Any] | None,
) -> list[Fitted]:
    """Add to each base a network for what its linear path leaves: all in one training."""
    spec, members = job.spec, job.spec.config.model.members
    target = np.where(examples.labelled, examples.y, examples.at_least)
    left = [
        np.where(rows, target - _linear_path(base, examples.x), np.nan)
        for base, rows in zip(bases, subsets, strict=True)
    ]
    seen = left[0][examples.labelled]
    units = {"centre": np.float32(seen.mean()), "spread": np.float32(seen.std() or 1)}
    subset_of_run = [0] * members + list(range(1, len(subsets)))
    run_seeds = [(seed, run) for seed in seeds for run in range(len(subset_of_run))]
    firsts = range(0, len(run_seeds), len(subset_of_run))

    def estimator(variables: Variables, subset: int, first: int) -> Params:
        start = first + (members + subset - 1 if subset else 0)
        own = networks.of_runs(variables, slice(start, start + (1 if subset else members)))
        return bases[subset] | {"network": units | {"members": own}}

    def wholes(variables: Variables) -> list[Params]:
        return [estimator(jax.device_get(variables), 0, first) for first in firsts]

    start, pretrained = job.start, None
    unlabeled = pretraining.unlabeled_rows(spec.config, examples)
    if start is not None:
        start = networks.dealt_out(start, [run for _, run in run_seeds])
    elif len(unlabeled) and spec.config.pretrain.epochs:
        counts = {tool: len(rows) for tool, rows in examples.take(unlabeled).by_tool().items()}
        log.info("pre-training on %s", ", ".join(f"{t} ({n} cuts)" for t, n in counts.items()))
        checkpoint = job.checkpoint("pre-training")
        pretrained = pretraining.pretrain(spec, examples, unlabeled, run_seeds, checkpoint)
        start = {name: {"encoder": tree} for name, tree in pretrained.variables.items() if tree}
    fit = supervised.train_regressors(
        spec,
        examples,
        [(left[subset] - units["centre"]) / units["spread"] for subset in subset_of_run]
        * len(seeds),
        run_seeds,
        unlabeled=unlabeled,
        start=start,
        checkpoint=job.checkpoint("training"),
        watch=after(watch, wholes),
    )
    fitted = []
    for number, first in enumerate(firsts):
        whole = Trained(spec, estimator(fit.variables, 0, first))
        if pretrained is not None:
            loss = whole.curves["Pre-training loss"] = pretrained.loss[:, first]
            whole.pretrained = networks.of_runs(pretrained.variables, first)
            whole.details["pretraining"] = {
                "criterion": spec.config.pretrain.criterion,
                "cuts": counts,
                "best_epoch": int(loss.argmin()) + 1,
                "loss": float(loss.min()),
            }
        loss = fit.loss[:, first : first + members].mean(1)
        whole.curves["Training RMSE"] = units["spread"] * np.sqrt(loss)
        whole.epoch_seconds = fit.epoch_seconds * members
        if watch is not None:
            whole.curves["Held-out RMSE"] = fit.watched[:, number]
        others = [estimator(fit.variables, subset, first) for subset in range(1, len(subsets))]
        fitted.append(Fitted(whole, others))
    return fitted


def _linear_path(base: Params, x: np.ndarray) -> np.ndarray | float:
    return classical.apply_ridge(base["ridge"], x)[:, 0] if "ridge" in base else 0.0

"""Estimates of a number from one cut alone, by the kind of model that the config names."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jtool.console import log
from jtool.estimators.ridge import apply_ridge, fit_ridge
from jtool.estimators.rule import fit_rule
from jtool.estimators.trees import fit_trees
from jtool.estimators.weighing import Estimator, Network, estimate
from jtool.graphs import dense_graphs
from jtool.programs import Program
from jtool.tasks import networks, pretraining, supervised
from jtool.tasks.examples import Examples
from jtool.tasks.job import Job, Trained
from jtool.tasks.protocol import Setting, Watch
from jtool.training.starts import transfer
from jtool.training.steps import Variables

Fitted = tuple[Trained, list[Any]]  # the estimator of all rows, and one without each fold


@Program
def estimates(setting: Setting, estimator: Estimator, x: jax.Array, cuts: jax.Array) -> jax.Array:
    """The estimates for scaled features `[row, sensor, feature]` and their cut numbers."""
    config, sensors = setting.config, setting.sensors

    def by_members(members: Variables, x: jax.Array) -> jax.Array:
        graphs = dense_graphs(x, networks.adjacency(config, sensors))
        return networks.ensemble(networks.regressor(config), members, graphs).mean(0)

    return estimate(estimator, x, cuts, by_members)


def fold_trees(trees: int) -> int:
    """A fold only shows how large the errors are, for which a third of the trees will do."""
    return -(-trees // 3)


def fit_estimators(
    job: Job,
    examples: Examples,
    slope: float,
    folds: Sequence[np.ndarray],
    seeds: Sequence[int],
    watch: Watch | None,
) -> list[Fitted]:
    """For each seed, an estimator on all usable rows and one without each mask in `folds`."""
    model = job.spec.config.model
    subsets = [examples.usable, *(examples.usable & ~fold for fold in folds)]
    share = np.float32(model.classic_share(len(examples.take(examples.labelled).by_tool())))

    def classic(rows: np.ndarray, seed: int) -> Estimator:
        own, seen = examples.take(rows), examples.take(rows & examples.labelled)
        rule = fit_rule(seen.cuts, seen.y, seen.by_tool().values(), slope)
        if model.kind == "trees":
            count = model.trees if rows is subsets[0] else fold_trees(model.trees)
            return Estimator(rule, trees=fit_trees(seen.x, seen.y[:, None], count, seed))
        if model.kind == "no-sensor" or not share:
            return Estimator(rule)
        ridge = fit_ridge(own.x, own.y[:, None], own.at_least[:, None], model.ridge_penalty)
        return Estimator(rule, jax.tree.map(lambda a: share * a, ridge))

    if model.kind == "network":
        bases, target = (
            [classic(rows, 0) for rows in subsets],
            np.fmax(examples.y, examples.at_least),
        )
        linear = [0 if b.ridge is None else apply_ridge(b.ridge, examples.x)[:, 0] for b in bases]
        left = [np.where(r, target - own, np.nan) for r, own in zip(subsets, linear, strict=True)]
        return with_networks(job, examples, left, lambda: [bases] * len(seeds), seeds, watch)
    fitted = [[classic(rows, seed) for rows in subsets] for seed in seeds]
    return [(Trained(job.spec, whole), others) for whole, *others in fitted]


def with_networks(
    job: Job,
    examples: Examples,
    left: Sequence[np.ndarray],
    bases: Callable[[], Sequence[Sequence[Any]]],
    seeds: Sequence[int],
    watch: Watch | None,
    context: supervised.Context | None = None,
) -> list[Fitted]:
    """Give each of the `bases() [seed, subset]` its `network`, all in one training.

    `left` has each subset's targets, and NaN for other rows. Each seed has a run for each member
    on the first subset, followed by one run for each other subset.
    """
    config, members = job.spec.config, job.spec.config.model.members
    seen = left[0][examples.labelled]
    centre, spread = np.float32(seen.mean()), np.float32(seen.std() or 1)
    subset_of_run = [0] * members + list(range(1, len(left)))
    run_seeds = [(seed, run) for seed in seeds for run in range(len(subset_of_run))]
    firsts = range(0, len(run_seeds), len(subset_of_run))

    def estimator(variables: Variables, first: int, subset: int = 0) -> Any:
        runs = first + np.flatnonzero(np.equal(subset_of_run, subset))
        network = Network(networks.of_runs(variables, runs), centre, spread)
        return bases()[first // len(subset_of_run)][subset]._replace(network=network)

    def wholes(variables: Variables) -> list[Trained]:
        return [Trained(job.spec, estimator(variables, first)) for first in firsts]

    start, pretrained = networks.inherited(job, run_seeds), None
    unlabeled = pretraining.unlabeled_rows(config, examples)
    if start is None and len(unlabeled) and config.pretrain.epochs:
        counts = {tool: len(rows) for tool, rows in examples.take(unlabeled).by_tool().items()}
        log.info("pre-training on %s", ", ".join(f"{t} ({n} cuts)" for t, n in counts.items()))
        pretrained = pretraining.pretrain(job, examples, unlabeled, run_seeds)
        start = transfer(pretrained.variables, into="encoder")
    targets = [(left[subset] - centre) / spread for subset in subset_of_run] * len(seeds)
    callback = networks.scoring(watch, wholes)
    fit = supervised.train_regressors(
        job, examples, targets, run_seeds, unlabeled, start, callback, context
    )
    fitted = []
    for number, (first, whole) in enumerate(zip(firsts, wholes(fit.variables), strict=True)):
        if pretrained is not None:
            loss = whole.curves["Pre-training loss"] = pretrained.history["loss"][:, first]
            whole.pretrained = networks.of_runs(pretrained.variables, first)
            whole.details["pretraining"] = {
                "criterion": config.pretrain.criterion,
                "cuts": counts,
                "best_epoch": int(loss.argmin()) + 1,
                "loss": float(loss.min()),
            }
        loss = fit.history["loss"][:, first : first + members].mean(1)
        whole.curves["Training RMSE"] = spread * np.sqrt(loss)
        whole.epoch_seconds = fit.epoch_seconds * members
        if watch is not None:
            whole.curves["Held-out RMSE"] = fit.history["score"][:, number]
        fitted.append((whole, [estimator(fit.variables, first, s) for s in range(1, len(left))]))
    return fitted

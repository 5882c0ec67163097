"""Training a model into a run folder."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, Unpack

import jax
import numpy as np
import polars as pl

from jtool.api.arguments import DataLike, DataOptions, PathLike, as_names, dataset_at
from jtool.console import log, progress, without_repeats
from jtool.data.io.tables import write_frame
from jtool.data.names import unescape_formula, words
from jtool.data.quality.account import tell_reading
from jtool.errors import JtoolError
from jtool.runs.arrays import as_arrays
from jtool.runs.drafts import Draft, drafting, require_free
from jtool.runs.folder import named_code, save_model
from jtool.tasks import evaluation, reuse
from jtool.tasks.catalogue import settings_for, task_of
from jtool.tasks.experiment import Experiment, prepare
from jtool.tasks.inference import predict_table
from jtool.tasks.job import Trained
from jtool.tasks.networks import trainings_at_once
from jtool.threads import in_background, in_order


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, and what `metrics.json` and `predictions.csv` there hold."""

    folder: Path
    metrics: dict[str, Any]
    predictions: pl.DataFrame

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: PathLike = "rul",
    data: DataLike | None = None,
    *,
    test: str | Sequence[str] = (),
    final: bool = False,
    out: PathLike | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[DataOptions],
) -> Run:
    """Train the preset or TOML file `config` on `data`, and score it on the `test` tools.

    Without `data` the built-in simulated tools are used, and without `test` the last labelled
    tool is held out. `out` must be new or empty; by default it is the first free `runs/<config>`.
    With `final` the model learns from every labelled tool, and its scores are those of models that
    are trained in the same way with up to five groups of tools held out in turn.
    `init` is an earlier run whose encoder takes the place of pre-training, and `settings`
    overrides the config, as in `{"train.epochs": 20}`. An interrupted call goes on where it
    stopped when it is made again. Under `jax.distributed` any of the processes may call this, and
    those that ask for the same run in the same `out` share it.

    >>> run = train("wear", "my-tools", test="c4", settings={"model.kind": "ridge"})
    >>> run.folder.name, run.metrics["cuts"]
    ('wear', 6)
    """
    if final and test:
        raise JtoolError("--final learns from every labelled tool, so leave --test out")
    seeded = {} if seed is None else {"seed": seed}
    resolved = settings_for(config, {**(settings or {}), **seeded})
    folder = Path("runs", Path(config).stem) if out is None else Path(out)
    if out is not None and not jax.distributed.is_initialized():  # else it may hold this very run
        require_free(folder)
    with without_repeats(set()) as notes:
        dataset = dataset_at(data, **options)
        tell_reading(dataset)
        experiment = prepare(resolved, dataset, None if final else as_names(test))
        if init is not None:
            experiment = reuse.starting_from(experiment, Path(init))
        cuts = ", ".join(f"{tool} ({n} cuts)" for tool, n in experiment.training_cuts.items())
        log.info("training on %s; holding out %s", cuts, ", ".join(experiment.split.test) or "none")

        with drafting(folder, experiment.identity(resolved.seed), numbered=out is None) as draft:
            result = None if draft.complete else _write_run(experiment, resolved.seed, draft, notes)
    if result is None:
        return _stored_run(experiment, draft.folder)
    return Run(draft.folder, result.metrics, result.predictions)


def _write_run(
    experiment: Experiment, seed: int, draft: Draft, notes: list[str]
) -> evaluation.Evaluation:
    """Train, score, and write the files of a run."""

    def saving(own: Experiment, name: str) -> Experiment:
        return replace(own, job=replace(own.job, checkpoints=draft.checkpoints / name))

    if experiment.split.test:
        trials: list[Any] = [evaluation.trial(saving(experiment, ""), seed)]
        model = trials[0].model
    else:
        folds = experiment.folds()
        for fold in folds:
            log.info("scoring with %s held out", ", ".join(fold.split.test))
        works: list[Callable[[], Any]] = [
            partial(evaluation.trial, saving(fold, f"fold-{number}"), seed)
            for number, fold in enumerate(folds, 1)
        ]
        works.append(partial(saving(experiment, "").fit, [seed]))
        threads = trainings_at_once(experiment.job.spec.config)
        trials = []
        with progress("Folds", len(works) * (threads > 1)) as advance:
            for found in in_order(call, works, threads=threads):
                trials.append(found)
                advance(1)
        (model,) = trials.pop()
    result = evaluation.evaluate(experiment, model, trials)
    result.metrics["notes"] = notes

    from jtool.report.run import write_report

    spec = replace(model.spec, config=model.spec.config.model_copy(update={"seed": seed}))
    report = in_background(write_report, draft.files / "report.html", spec, result)
    try:
        _write_files(experiment, replace(model, spec=spec), result, draft.files)
    finally:
        wait([report])  # nothing may write to the folder once it is moved or removed
    report.result()
    return result


def _write_files(
    experiment: Experiment, model: Trained, result: evaluation.Evaluation, folder: Path
) -> None:
    names, landmarks = reuse.learned(experiment)
    save_model(folder, model.spec, as_arrays(model.model) | {"landmarks": landmarks}, names)
    write_frame(result.predictions, folder / "predictions.csv")
    epochs = max(map(len, result.curves.values()), default=0)
    curves = {
        words(title).replace(" ", "_"): [*values, *[None] * (epochs - len(values))]
        for title, values in result.curves.items()
    }
    if epochs:
        history = pl.DataFrame({"epoch": range(1, epochs + 1)} | curves)
        write_frame(history, folder / "history.csv")
    (folder / "metrics.json").write_text(json.dumps(result.metrics, indent=2))


def _stored_run(experiment: Experiment, folder: Path) -> Run:
    """The experiment's run, as an earlier call or another process has written it."""
    rows = pl.read_csv(folder / "predictions.csv", infer_schema=False)
    rows = rows.with_columns(pl.col("tool").map_elements(unescape_formula, pl.String))
    # One prediction of the stored model shows the columns' types, which a CSV file does not keep.
    model = reuse.stored(folder, trust_code=bool(named_code(experiment.job.spec.config)))
    like = predict_table(
        task_of(model.spec), model.model, experiment.dataset, experiment.table.take(np.arange(1))
    )
    return Run(folder, json.loads((folder / "metrics.json").read_bytes()), rows.cast(like.schema))

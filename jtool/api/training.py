"""Training a model into a run folder."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from jtool.api.arguments import DataOptions, PathLike, as_names, dataset_at
from jtool.console import collected_notes, log
from jtool.data.tables import write_frame
from jtool.runs.config import load_config
from jtool.runs.folder import drafting, require_free, save_model
from jtool.tasks import evaluation, reuse
from jtool.tasks.experiment import prepare
from jtool.tasks.job import name_faults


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
    data: PathLike | None = None,
    *,
    test: str | Sequence[str] = (),
    out: PathLike | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[DataOptions],
) -> Run:
    """Train the preset or TOML file `config` on `data`, and score it on the `test` tools.

    Without `data` the built-in simulated tools are used, and without `test` the last labelled
    tool is held out. `out` must be new or empty; by default it is the first free `runs/<config>`.
    `init` is an earlier run whose encoder takes the place of pre-training, and `settings`
    overrides the config, as in `{"train.epochs": 20}`. An interrupted call goes on where it
    stopped when it is made again.
    """
    resolved = load_config(config, {**(settings or {}), **({} if seed is None else {"seed": seed})})
    folder = Path("runs", Path(config).stem) if out is None else Path(out)
    if out is not None:
        require_free(folder)
    with collected_notes() as notes:
        experiment = prepare(resolved, dataset_at(data, **options), as_names(test))
        name_faults(experiment.table)
        if init is not None:
            experiment = reuse.starting_from(experiment, Path(init))
        cuts = ", ".join(f"{tool} ({n} cuts)" for tool, n in experiment.training_cuts.items())
        log.info("training on %s; holding out %s", cuts, ", ".join(experiment.split.test))

        with drafting(folder, experiment.identity(resolved.seed), numbered=out is None) as draft:
            job = replace(experiment.job, checkpoints=draft.checkpoints)
            # The baselines use the core that compiling the network leaves idle.
            with ThreadPoolExecutor(1) as pool:
                baselines = pool.submit(evaluation.baseline_predictions, experiment, resolved.seed)
                curve = resolved.train.learning_curve
                (model,) = replace(experiment, job=job).fit([resolved.seed], learning_curve=curve)
            result = evaluation.evaluate(experiment, model, baselines.result())
            result.metrics["notes"] = notes

            from jtool.report.run import write_report

            seeded = model.spec.config.model_copy(update={"seed": resolved.seed})
            spec = replace(model.spec, config=seeded)
            names, landmarks = reuse.learned(experiment)
            save_model(draft.files, spec, model.params | {"landmarks": landmarks}, names)
            write_frame(result.predictions, draft.files / "predictions.csv")
            (draft.files / "metrics.json").write_text(json.dumps(result.metrics, indent=2))
            write_report(draft.files / "report.html", spec, result)
    return Run(draft.folder, result.metrics, result.predictions)

"""Comparing models over held-out tools and seeds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from jtool.api.arguments import DataLike, DataOptions, PathLike, as_names, dataset_at, which_data
from jtool.config.loading import dotted
from jtool.console import collected_notes, log
from jtool.data.io.tables import write_frame
from jtool.data.quality.account import tell_reading
from jtool.errors import JtoolError
from jtool.paths import atomic
from jtool.studies import cluster, plan, statistics
from jtool.studies.runner import Data, run_study


@dataclass(frozen=True)
class Comparison:
    """A finished study: its folder, what `results.csv` there holds, and the scores as text."""

    folder: Path
    results: pl.DataFrame
    summary: str


def compare(
    study: PathLike,
    data: DataLike | None = None,
    *,
    out: PathLike | None = None,
    quick: bool = False,
    seeds: int | None = None,
    test: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[DataOptions],
) -> Comparison:
    """Run a built-in study or a TOML file, with each labelled tool (or each of `test`) held out.

    Runs that `out` (by default `runs/<study>`) holds already are kept. `settings` change the
    study's base config. Under `jax.distributed` the processes share the work and the folder.
    """
    described = plan.load_study(study)
    if seeds is None:
        seeds = min(described.quick.seeds, described.seeds) if quick else described.seeds
    if not 1 <= seeds <= 1000:
        raise JtoolError(f"--seeds takes a number from 1 to 1000, not {seeds}")
    overrides = dotted(settings or {})
    base = plan.arms(described, [], quick=quick, overrides=overrides)[-1].config
    name = Path(study).stem
    folder = Path("runs", name + "-quick" * quick) if out is None else Path(out)
    dataset = dataset_at(data, **options)
    tell_reading(dataset)
    place = dataset.name if data is None else which_data(data)
    request = {"study": name, "data": place, "quick": quick, "settings": overrides}
    request |= {"test": list(as_names(test)), "options": {k: v for k, v in options.items() if v}}
    _require_own(folder, request, seeds)

    with collected_notes():
        features = Data(dataset)
        unlabeled = features.unlabeled(base)
        for variant in described.variants:
            if variant.each_unlabeled and not unlabeled:
                log.warning("%r is left out: there is no unlabeled tool", variant.name)
        arms = plan.arms(described, unlabeled, quick=quick, overrides=overrides)
        cluster.meet("checked")
        if cluster.is_first():
            with atomic(folder / "study.json") as partial:
                partial.write_text(json.dumps(request | {"seeds": seeds}, indent=2))
        numbers = range(base.seed, base.seed + seeds)
        results = run_study(arms, features, as_names(test), numbers, folder / "runs")
    frame = statistics.results_frame(results)
    if not cluster.is_first():
        return Comparison(folder, frame, "")

    from jtool.report.study import write_results

    size = f"{seeds} seeds, width {base.model.width}, {base.train.epochs} epochs"
    size += " (quick size)" if quick and described.quick.settings else ""
    write_frame(frame, folder / "results.csv")
    write_frame(statistics.predictions_frame(results), folder / "predictions.csv")
    groups = statistics.grouped(arms, results)
    return Comparison(folder, frame, write_results(folder, described.title, size, dataset, groups))


def _require_own(folder: Path, request: dict[str, Any], seeds: int) -> None:
    """Refuse a folder whose results this study would replace with others, or with fewer."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return
    try:
        before = json.loads((folder / "study.json").read_bytes())
        fewer = seeds < before.pop("seeds")
        if not any(folder.glob("runs/*.json")):
            return  # that study never got as far as a run
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise JtoolError(
            f"{folder} exists and is no study's folder; choose another --out"
        ) from None
    asked = json.loads(json.dumps(request))
    if changed := [key for key in asked if before.get(key) != asked[key]] + ["seeds"] * fewer:
        raise JtoolError(
            f"{folder} holds a study that differs from this one in: {', '.join(changed)}; "
            "choose another --out"
        )

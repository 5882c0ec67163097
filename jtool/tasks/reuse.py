"""Using a stored run on other data: for predictions, or as the start of a new training."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from jtool.config.loading import overridden
from jtool.console import log
from jtool.data.dataset import Dataset, Facts, FeatureTable, Reading
from jtool.data.extraction import extract_table
from jtool.data.faults import name_faults
from jtool.data.io.columns.rates import same_rate
from jtool.data.names import find_names
from jtool.data.quality.screening import Screened
from jtool.data.sensors import unchanged
from jtool.errors import JtoolError
from jtool.features.names import is_further
from jtool.features.settings import FRAME
from jtool.runs.arrays import from_arrays
from jtool.runs.folder import Spec, learned_tools, load_model
from jtool.tasks.blend import Blend
from jtool.tasks.catalogue import task_of
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.experiment import Experiment, Learned
from jtool.tasks.inference import screen_cuts
from jtool.tasks.job import Trained
from jtool.tasks.known import name_unknown


def stored(
    folder: Path, risk: float | None = None, horizon: int | None = None, *, trust_code: bool = False
) -> Trained:
    """The model in a run folder, for another `risk` or `horizon` if one is given."""
    spec, arrays = load_model(folder, trust_code=trust_code)
    for name, value in (("risk", risk), ("horizon", horizon)):
        if value is None:
            continue
        if re.match(task_of(spec).unused, key := f"inference.{name}"):
            raise JtoolError(
                f"--{name} is for remaining life, but {folder} predicts {spec.config.task}"
            )
        spec = replace(spec, config=overridden(spec.config, {key: value}, f"--{name}"))
    if horizon is not None and (kind := spec.config.model.kind) != "blend":
        raise JtoolError(f"--horizon needs a blend, but {folder} holds a {kind} model; train anew")
    return Trained(spec, from_arrays(task_of(spec).model_type, arrays))


def reading_of(spec: Spec) -> Reading:
    """How new data is to be read for a run. If it does not say, its sensors go by their names."""
    return replace(spec.reading, sensors=spec.reading.sensors or unchanged(spec.sensors))


def with_run_facts(spec: Spec, dataset: Dataset) -> Dataset:
    """`dataset` with the run's rate and limits where it has none; others are refused."""
    own, trained = dataset.facts, spec.facts
    require_same_rate(spec, own, dataset.name)
    task = task_of(spec)
    task.check_data(dataset)
    if task.depends_on_limit(trained) and own.wear_limit_mm not in (None, trained.wear_limit_mm):
        raise JtoolError(
            f"{dataset.name} has a wear limit of {own.wear_limit_mm} mm, but the run predicts for "
            f"{trained.wear_limit_mm} mm; train with the limit that you need"
        )
    if dataset.cuts:
        require_raw_signals(spec)
    elif task.needs_windows:
        raise JtoolError(f"{dataset.name} is a feature table, but this run reads raw signals")
    states = own if own.state_last_cuts or own.state_wear_limits_mm else trained
    facts = replace(
        own,
        sample_rate_hz=trained.sample_rate_hz or own.sample_rate_hz,
        wear_limit_mm=own.wear_limit_mm or trained.wear_limit_mm,
        state_last_cuts=states.state_last_cuts,
        state_wear_limits_mm=states.state_wear_limits_mm,
    )
    return replace(dataset, facts=facts)


def require_same_rate(spec: Spec, facts: Facts, name: str) -> None:
    rate, trained = facts.sample_rate_hz, spec.facts.sample_rate_hz
    if rate and trained and not same_rate(rate, trained):
        raise JtoolError(f"{name} is sampled at {rate:g} Hz, but the run's data at {trained:g} Hz")


def table_only_features(spec: Spec) -> list[str]:
    """The run's features that its settings do not compute from raw signals."""
    return [name for name in spec.features if not spec.config.features.gives(name)]


def require_raw_signals(spec: Spec) -> None:
    if (others := table_only_features(spec)) and all(map(is_further, others)):
        raise JtoolError(
            f"this run was trained on a table with columns such as {others[0]}, which its "
            "[features] settings do not ask for; give it a feature table with the same columns, "
            "or train again with the settings that wrote the table"
        )
    if others:
        raise JtoolError(
            "this run was trained on a table of third-party features, which jtool cannot compute "
            "from raw signals; give it a feature table with the same columns"
        )


def run_features(spec: Spec, dataset: Dataset) -> FeatureTable:
    """The features of `dataset`, with the run's sensors and features in the run's order."""
    settings = spec.config.features
    table = extract_table(dataset, **settings.keywords)
    if dataset.table is not None and table.of_whole_cuts not in (None, settings.whole):
        raise JtoolError(
            f"{dataset.name}: the run needs the features of "
            + ("whole cuts (jtool features --whole)" if settings.whole else "frames (no --whole)")
        )
    other_frames = settings.frame != FRAME and (settings.has_further or not settings.whole)
    if dataset.table is not None and table.of_whole_cuts is not None and other_frames:
        raise JtoolError(
            f"{dataset.name}: the run needs frames of {settings.frame}; give raw signals"
        )
    sensors = places(spec.sensors, table.sensors, "sensor", dataset.name)
    features = places(spec.features, table.features, "feature", dataset.name)
    values = table.values[:, sensors][:, :, features]
    return replace(table, values=values, sensors=spec.sensors, features=spec.features)


def name_run_faults(
    trained: Trained, dataset: Dataset, table: FeatureTable, *, gaps: bool = True
) -> Screened:
    """Screen `table`, and log its faults and what the run is not told or does not use."""
    model, task = trained.model, task_of(trained.spec)
    screened = screen_cuts(table, model.typical, model.references)
    name_faults(dataset, table, (model.typical, screened), gaps=gaps)
    name_unknown(task, dataset, table)
    takes = isinstance(model, Blend) and (model.outlook is not None or model.wander is not None)
    if dataset.measured and not takes:
        log.warning(
            "this run's estimates do not use measured wear: that takes a blend that has learned "
            "from measured tools"
        )
    return screened


def places(needed: tuple[str, ...], given: tuple[str, ...], kind: str, name: str) -> list[int]:
    """Where each of the run's names is in the data, in any spelling."""
    found = find_names(needed, given)
    if missing := [entry for entry in needed if entry not in found]:
        raise JtoolError(
            f"{name} lacks the run's {kind}s {', '.join(missing)}; it has {', '.join(given)}"
            + (". --sensor NAME=NEW renames one" * (kind == "sensor"))
        )
    if kind == "sensor" and len(given) > len(needed):
        raise JtoolError(
            f"{name} has the sensors {', '.join(given)}, but the run {', '.join(needed)}; "
            "pick the run's with --sensor"
        )
    return list(found.values())


def learned(experiment: Experiment) -> Learned:
    """The tools that the experiment's model, or the encoder that it starts from, learns from."""
    table = experiment.job.table
    tools = rows_by_tool(table.tools)
    names = [_named(experiment, tool) for tool in tools]
    rows = table.values[np.concatenate([r[[0, len(r) // 2, -1]] for r in tools.values()])]
    if (earlier := experiment.inherited) is None:
        return Learned(names, rows)
    sensors = max(rows.shape[1], earlier.landmarks.shape[1])  # the two runs' may differ
    both = [a[:, np.arange(sensors) % a.shape[1]] for a in (earlier.landmarks, rows)]
    return Learned(sorted({*earlier.names, *names}), np.concatenate(both))


def _named(experiment: Experiment, tool: str) -> str:
    return f"{tool} (simulated)" if experiment.dataset.simulated else tool


def starting_from(experiment: Experiment, folder: Path) -> Experiment:
    """`experiment` with the encoder of an earlier run, which must not know a held-out tool.

    That run may have had other sensors, since an encoder treats every sensor alike.
    """
    earlier, params = load_model(folder, trust_code=True)  # only its arrays are used
    spec = experiment.job.spec
    if "network" not in params:
        raise JtoolError(f"--init: {folder} holds a {earlier.config.model.kind} model, no network")
    if not spec.config.model.has_network:
        raise JtoolError(f"--init: a {spec.config.model.kind} model has no encoder to start from")
    if earlier.features != spec.features:
        shared = [name for name in earlier.features if name in spec.features]
        raise JtoolError(
            f"--init: {folder} was trained on other features; give both runs the same "
            f"features.only, such as {json.dumps(shared)}"
        )
    if earlier.config.features.scaling != spec.config.features.scaling:
        raise JtoolError(
            f"--init: {folder} scales its features as {earlier.config.features.scaling}"
        )
    names = learned_tools(folder)
    known = _known_tools(params["landmarks"], experiment.table)
    known |= {tool for tool in experiment.dataset.tools if _named(experiment, tool) in names}
    if leaked := known & set(experiment.split.test or experiment.split.train):
        raise JtoolError(
            f"--init: {folder} has learned from {', '.join(sorted(leaked))}, "
            "by that name or with the same features, so it cannot be scored on; "
            "if only the name is the same, rename yours"
        )
    for key in ("encoder", "width", "pool"):
        was, now = (getattr(own.config.model, key) for own in (earlier, spec))
        if was != now and now != "window":
            raise JtoolError(f"--init: {folder} has model.{key} = {was!r}, but this run {now!r}")
    log.info("starting from the encoder of %s", folder)
    if known & set(experiment.split.train) and spec.config.inference.folds:
        log.warning("intervals are assumed, not calibrated: %s has seen the training tools", folder)
        experiment = experiment.with_config(spec.config.changed("inference", folds=0))
    job = replace(experiment.job, start=params["network"]["members"])
    return replace(experiment, job=job, inherited=Learned(names, params["landmarks"]))


def _known_tools(landmarks: np.ndarray, table: FeatureTable) -> set[str]:
    """The tools with a cut in which a sensor repeats one of a stored cut, under any name."""
    known: set[str] = set()
    for sensor in landmarks.reshape(-1, landmarks.shape[-1]):
        same = np.isclose(table.values, sensor, rtol=1e-4, atol=0, equal_nan=True).mean(2) > 0.9
        if len(np.unique(sensor[np.isfinite(sensor)])) > min(len(sensor) / 2, 8):  # it is not flat
            known |= set(table.tools[same.any(1)].tolist())
    return known

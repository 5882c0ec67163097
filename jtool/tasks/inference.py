"""The one inference path: a pure step from a cut and its tool's state to a prediction."""

from collections.abc import Iterable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np
import polars as pl

from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.extraction import read_ahead
from jtool.data.labels import STATES
from jtool.data.screening import corrupt_sensors, without_dead_sensors
from jtool.data.windows import as_samples, steady
from jtool.runs.folder import Params, Spec
from jtool.tasks import regression, state
from jtool.tasks.examples import rows_by_tool, true_values
from jtool.tasks.scaling import is_unfamiliar
from jtool.training.batches import to_bucket

TASKS: dict[str, ModuleType] = {"rul": regression, "wear": regression, "state": state}

# Each task's columns after tool and cut; the state task has a probability per class too.
COLUMNS = {
    "rul": ("rul_true", "rul_pred", "rul_low", "rul_high", "change_within"),
    "wear": ("wear_true_mm", "wear_pred_mm", "wear_low_mm", "wear_high_mm"),
    "state": ("state_true", "state_pred"),
}
FLAGS = (None, "unfamiliar", "corrupt")

Prediction = dict[str, Any]  # by column; "state_pred" indexes STATES, and "flag" FLAGS


class CutInput(NamedTuple):
    """What `step` needs of a cut."""

    number: Any
    features: Any  # [sensor, feature]
    samples: Any = None  # [sample, step, sensor, value], only for a model of raw windows
    filled: Any = None  # how many of the samples are not padding


def needs_windows(spec: Spec) -> bool:
    return spec.config.task == "state" and spec.config.state.input == "windows"


def initial_state(spec: Spec) -> Any:
    """The state of a tool before its first cut."""
    return TASKS[spec.config.task].initial_state(spec)


@partial(jax.jit, static_argnums=0)
def step(spec: Spec, params: Params, tool_state: Any, cut: CutInput) -> tuple[Any, Prediction]:
    """The tool's state after `cut`, and the prediction for it."""
    typical, scaling = params["typical"], spec.config.features.scaling
    cut = cut._replace(features=without_dead_sensors(cut.features, typical, spec.features))
    corrupt = corrupt_sensors(cut.features, typical).any()
    unfamiliar = is_unfamiliar(params["scaler"], cut.features, scaling)
    tool_state, prediction = TASKS[spec.config.task].step(spec, params, tool_state, cut, ~corrupt)
    return tool_state, prediction | {"flag": jax.numpy.where(corrupt, 2, unfamiliar)}


def cut_input(spec: Spec, number: int, features: np.ndarray, signals: Any = None) -> CutInput:
    """`signals [sensor, sample]` are needed only by a model of raw windows."""
    if not needs_windows(spec):
        return CutInput(np.int32(number), features)
    settings = spec.config.state
    samples = as_samples(steady(signals), settings.steps, int(settings.window))
    return CutInput(np.int32(number), features, to_bucket(samples), np.int32(len(samples)))


def follow(spec: Spec, params: Params, cuts: Iterable[CutInput]) -> Prediction:
    """The predictions `[cut]` for one tool's cuts, in order."""
    params, tool_state, rows = jax.device_put(params), initial_state(spec), []
    for cut in cuts:
        tool_state, prediction = step(spec, params, tool_state, cut)
        rows.append({name: np.asarray(value) for name, value in prediction.items()})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def follow_scanned(spec: Spec, params: Params, cuts: np.ndarray, values: np.ndarray) -> Prediction:
    """`follow` on features in one call: quicker when repeated, and the same up to rounding."""
    padded = CutInput(to_bucket(cuts.astype(np.int32)), to_bucket(values))
    return {name: np.asarray(a)[: len(cuts)] for name, a in _scan(spec, params, padded).items()}


@partial(jax.jit, static_argnums=0)
def _scan(spec: Spec, params: Params, cuts: CutInput) -> Prediction:
    return jax.lax.scan(partial(step, spec, params), initial_state(spec), cuts)[1]


def predict_table(
    spec: Spec, params: Params, dataset: Dataset, table: FeatureTable, *, scanned: bool = False
) -> pl.DataFrame:
    """A row for each row of `table`, whose sensors and features must be in the spec's order."""
    recordings = {(cut.tool, cut.number): cut for cut in dataset.cuts}
    params = jax.device_put(params)

    def predicted(tool: str, rows: np.ndarray) -> Prediction:
        numbers = table.cuts[rows].tolist()
        signals: Iterable[Any] = [None] * len(rows)
        if needs_windows(spec):
            read = read_ahead([recordings[tool, number] for number in numbers])
            signals = (recording.ordered(spec.sensors) for recording in read)
        elif scanned:
            return follow_scanned(spec, params, table.cuts[rows], table.values[rows])
        cuts = map(partial(cut_input, spec), numbers, table.values[rows], signals)
        return follow(spec, params, cuts)

    tools = [predicted(tool, rows) for tool, rows in rows_by_tool(table.tools).items()]
    columns = {name: np.concatenate([tool[name] for tool in tools]) for name in tools[0]}
    predictions = [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]
    truth = true_values(spec.config, dataset, table)
    return as_frame(spec, table.tools.tolist(), table.cuts.tolist(), truth, predictions)


def as_frame(
    spec: Spec, tools: list[str], cuts: list[int], truth: np.ndarray, predictions: list[Prediction]
) -> pl.DataFrame:
    """The columns of `predictions.csv`."""
    task = spec.config.task
    names = list(COLUMNS[task])
    names += [f"p_{name}" for name in spec.config.state.classes] if task == "state" else []
    columns = {name: np.array([row[name] for row in predictions]) for name in names[1:]}
    true = pl.Series(truth, nan_to_null=True)
    frame = pl.DataFrame(
        {"tool": tools, "cut": cuts, names[0]: true if task == "wear" else true.cast(pl.Int64)}
        | columns
        | {"flag": pl.Series([FLAGS[row["flag"]] for row in predictions], dtype=pl.String)}
    )
    if task != "state":
        return frame
    states = pl.col(COLUMNS[task]).replace_strict(dict(enumerate(STATES)), return_dtype=pl.String)
    return frame.with_columns(states)

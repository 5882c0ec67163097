"""The one inference step, from a cut and its tool's state to a prediction, and its uses."""

from collections.abc import Iterable
from functools import partial
from itertools import compress
from operator import itemgetter
from typing import Any

import jax
import numpy as np
import polars as pl

from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.extraction import read_ahead
from jtool.data.quality.references import References
from jtool.data.quality.screening import Screened, screen, screen_table
from jtool.estimators.scaling import is_unfamiliar
from jtool.features.framing import steady
from jtool.programs import Effort, Program
from jtool.tasks import known
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.protocol import CutInput, Prediction, Quality, Scores, Task
from jtool.training.batches import to_bucket

FLAGS = (None, "unfamiliar", "corrupt", "masked")
_SCANNED = 64  # cuts in one call
_screen = jax.jit(screen, static_argnums=3)


def step(task: Task, model: Any, state: Any, cut: CutInput) -> tuple[Any, Prediction]:
    """The tool's state after `cut`, and the prediction for it. Its "flag" indexes `FLAGS`.

    Features in NumPy are screened on the host, which needs no compiling.
    """
    if isinstance(cut.features, np.ndarray):
        found = screen(cut.features[None], *_judges(model), task.features)
    else:
        found = _screen(cut.features[None], model.typical, model.references, task.features)
    return _update(task, model, state, cut._replace(features=_row(found, 0)))


@Program
def _update(task: Task, model: Any, state: Any, cut: CutInput) -> tuple[Any, Prediction]:
    """`step` for a cut whose features are `Screened`."""
    features, masked, unfamiliar, corrupt = cut.features
    named = {"masked": masked}
    if model.references is None:
        named, unfamiliar = {}, is_unfamiliar(model.scaler, features, task.config.features.scaling)
    quality = Quality(~corrupt, unfamiliar, masked)
    state, prediction = task.update(model, state, cut._replace(features=features), quality)
    flag = jax.numpy.select([corrupt, unfamiliar, masked.any()], [2, 1, 3], 0)
    return state, prediction | {"flag": flag} | named


def _scan_effort(task: Any) -> Effort:
    """A study scans with each of its networks, which repays some optimising."""
    return "some" if task.effort == "least" and task.config.model.has_network else task.effort


@partial(Program, effort=_scan_effort)
def _scan(task: Task, model: Any, state: Any, cuts: CutInput) -> tuple[Any, Prediction]:
    return jax.lax.scan(partial(_update, task, model), state, cuts)


def _judges(model: Any) -> tuple[Any, Any]:
    """What a model screens cuts by, on the host."""
    return jax.tree.map(np.asarray, (model.typical, model.references))


def _row(tree: Any, row: Any) -> Any:
    return jax.tree.map(itemgetter(row), tree)


def cut_input(task: Task, number: int, features: Any, signals: Any = None) -> CutInput:
    """What `step` takes. Only a model of raw windows needs the `signals [sensor, sample]`."""
    if not task.needs_windows:
        return CutInput(np.int32(number), features)
    state = task.config.state
    samples, filled = steady(signals).samples(state.steps, int(state.window))
    return CutInput(np.int32(number), features, to_bucket(samples), np.int32(filled))


def screen_cuts(table: FeatureTable, typical: Any, references: References | None) -> Screened:
    """The table's cuts, with exactly the values that `step` would put in place of faulty ones."""
    found = screen_table(table, typical, references)
    for row in np.flatnonzero((found.values != table.values).any((1, 2))):
        alone = screen(table.values[row, None], typical, references, table.features)
        found.values[row] = alone.values[0]
    return found


def _follow(task: Task, model: Any, cuts: Iterable[CutInput], program: Program) -> list[Prediction]:
    """The predictions for one tool's cuts, or blocks of them, in order.

    No call waits for the last, unless the cuts' raw windows would pile up.
    """
    state, update, rows = task.initial_state(), program.jitted(task), []
    for cut in cuts:
        state, prediction = update(task, model, state, cut)
        rows.append(jax.device_get(prediction) if task.needs_windows else prediction)
    return [{name: np.asarray(value) for name, value in row.items()} for row in rows]


def predict_table(
    task: Task,
    model: Any,
    dataset: Dataset,
    table: FeatureTable,
    *,
    scanned: bool = False,
    screened: Screened | None = None,
) -> pl.DataFrame:
    """A row for each row of `table`, whose sensors and features must be in the task's order.

    With `scanned`, many cuts take one call: quicker, and the same up to rounding. `screened`
    is what `screen_cuts` gives for the table, if that is at hand.
    """
    recordings = {(cut.tool, cut.number): cut for cut in dataset.cuts}
    model, scanned = jax.device_put(model), scanned and not task.needs_windows
    screened = screened or screen_cuts(table, *_judges(model))

    def predicted(tool: str, rows: np.ndarray) -> Prediction:
        numbers, values, count = table.cuts[rows].astype(np.int32), _row(screened, rows), len(rows)
        cuts = CutInput(numbers, values, **known.of_cuts(task, dataset, tool, numbers))
        places: np.ndarray = np.arange(count)
        if scanned:
            places = np.pad(places, (0, -count % _SCANNED)).reshape(-1, _SCANNED)
        each: Iterable[CutInput] = (_row(cuts, place) for place in places)
        if task.needs_windows:
            read = read_ahead([recordings[tool, number] for number in numbers])
            signals = (recording.ordered(task.sensors) for recording in read)
            each = (cut_input(task, *c[:2], own) for c, own in zip(each, signals, strict=True))
        found = _follow(task, model, each, _scan if scanned else _update)
        join: Any = np.concatenate if scanned else np.array
        return {name: join([part[name] for part in found])[:count] for name in found[0]}

    tools = [predicted(tool, rows) for tool, rows in rows_by_tool(table.tools).items()]
    columns = {name: np.concatenate([tool[name] for tool in tools]) for name in tools[0]}
    return as_frame(
        task, table.tools.tolist(), table.cuts.tolist(), task.labels(dataset, table), columns
    )


def as_frame(
    task: Task, tools: list[str], cuts: list[int], truth: np.ndarray, columns: Prediction
) -> pl.DataFrame:
    """The columns of `predictions.csv`."""
    true, *predicted = task.columns
    frame = pl.DataFrame(
        {"tool": tools, "cut": cuts}
        | {true: pl.Series(truth, nan_to_null=True)}
        | {name: columns[name] for name in predicted}
        | {"flag": pl.Series([FLAGS[flag] for flag in columns["flag"]], dtype=pl.String)}
    )
    if "masked" in columns:
        names = [
            ", ".join(compress(task.sensors, row)) or None for row in columns["masked"].tolist()
        ]
        frame = frame.with_columns(masked=pl.Series(names, dtype=pl.String))
    further = [pl.Series(n, columns[n], nan_to_null=True) for n in task.further if n in columns]
    return task.readable(frame.with_columns(further))


def heeding_labels(predictions: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """`predictions`, but without further cuts for a tool that its wear labels show as worn out.

    Scores must never see this, since it is the one place where a label reaches the advice.
    """
    worn = {tool: known.first_worn_cut(dataset, tool) for tool in predictions["tool"].unique()}
    goes_on = pl.col("cut") < pl.col("tool").replace_strict(worn, return_dtype=pl.Float64)
    advice = pl.selectors.starts_with("change_within")
    return predictions.with_columns(pl.when(goes_on).then(advice).otherwise(advice * 0))


def score(task: Task, predictions: pl.DataFrame) -> Scores:
    """The task's scores over the rows with a true value; none if there are no such rows."""
    known = predictions.drop_nulls(task.columns[0])
    return {} if known.is_empty() else task.score(known)

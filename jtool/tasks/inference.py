"""The one inference step, from a cut and its tool's state to a prediction, and its uses."""

from collections.abc import Iterable
from functools import partial
from itertools import compress
from operator import itemgetter
from typing import Any

import jax
import numpy as np
import polars as pl

from jtool import _cpu
from jtool._cpu.compiling import runs_here
from jtool._cpu.loops import scan_first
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
from jtool.tracing import is_tracing
from jtool.training.batches import to_bucket

FLAGS = (None, "unfamiliar", "corrupt", "masked")
_BLOCK = 32  # cuts in one call, which alone takes as long as a small model's cut
_screen = jax.jit(screen, static_argnums=3)


def step(task: Task, model: Any, state: Any, cut: CutInput) -> tuple[Any, Prediction]:
    """The tool's state after `cut`, and the prediction for it. Its "flag" indexes `FLAGS`.

    NumPy features outside a trace take the very path of `predict_table`, to the same digits.
    """
    if is_tracing() or not isinstance(cut.features, np.ndarray):
        found = _screen(cut.features[None], model.typical, model.references, task.features)
        return _update(task, model, state, cut._replace(features=_row(found, 0)))
    cut = cut._replace(features=_row(screen(cut.features[None], *_judges(model), task.features), 0))
    state, block = _exactly(task, model, state, _repeated(cut, _block_size(task)), np.int32(1))
    return state, {name: np.asarray(column)[0] for name, column in block.items()}


@Program
def _update(task: Task, model: Any, state: Any, cut: CutInput) -> tuple[Any, Prediction]:
    """`step` for a cut whose features are `Screened`."""
    features, masked, unfamiliar, corrupt = cut.features
    named = {"masked": masked}
    if model.references is None:
        named, unfamiliar = {}, is_unfamiliar(model.scaler, features, task.config.features.scaling)
    quality = Quality(~corrupt, unfamiliar, masked)
    after, prediction = task.update(model, state, cut._replace(features=features), quality)
    flag = jax.numpy.select([corrupt, unfamiliar, masked.any()], [2, 1, 3], 0)
    return _typed(task, after), prediction | {"flag": flag} | named


def _typed(task: Task, state: Any) -> Any:
    """`state` in the types of a new tool's, which a loop needs even where float64 is enabled."""
    return jax.tree.map(lambda a, new: jax.numpy.asarray(a, new.dtype), state, task.initial_state())


def _updates(
    task: Task, model: Any, state: Any, cuts: CutInput, count: jax.Array
) -> tuple[Any, Prediction]:
    """`_update` for a block of cuts. Past the first `count`, only a CPU's state stays right."""
    update = partial(_update, task, model)
    first = partial(scan_first, update, count=count)
    return _cpu.choose(first, partial(jax.lax.scan, update), _typed(task, state), cuts)


def _scan_effort(task: Any) -> Effort:
    """A study scans with each of its networks, which repays some optimising."""
    return "some" if task.effort == "least" and task.config.model.has_network else task.effort


_exactly, _quickly = Program(_updates), Program(_updates, effort=_scan_effort)


def _block_size(task: Task) -> int:
    """Of the program that serves single cuts too. Only a CPU skips the rest of a block."""
    return _BLOCK if runs_here() and not task.needs_windows else 1


def _repeated(cut: CutInput, times: int) -> CutInput:
    return jax.tree.map(lambda a: np.broadcast_to(a, (times, *np.shape(a))), cut)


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

    `scanned` is quicker when it is repeated, and the same up to rounding. `screened`
    is what `screen_cuts` gives for the table, if that is at hand.
    """
    recordings = {(cut.tool, cut.number): cut for cut in dataset.cuts}
    model, scanned = jax.device_put(model), scanned and not task.needs_windows
    screened = screened or screen_cuts(table, *_judges(model))

    size = _BLOCK if scanned else _block_size(task)
    update = (_quickly if scanned else _exactly).jitted(task)

    def predicted(tool: str, rows: np.ndarray) -> Prediction:
        numbers, count = table.cuts[rows].astype(np.int32), len(rows)
        cuts = CutInput(
            numbers, _row(screened, rows), **known.of_cuts(task, dataset, tool, numbers)
        )
        places = np.pad(np.arange(count), (0, -count % size)).reshape(-1, size)
        blocks: Iterable[CutInput] = (_row(cuts, place) for place in places)
        if task.needs_windows:
            read = read_ahead([recordings[tool, number] for number in numbers])
            blocks = (
                _repeated(cut_input(task, numbers[i], _row(cuts.features, i), signals), 1)
                for i, signals in enumerate(one.ordered(task.sensors) for one in read)
            )
        state, found = task.initial_state(), []
        for left, block in zip(range(count, 0, -size), blocks, strict=True):
            state, prediction = update(task, model, state, block, np.int32(min(left, size)))
            found.append(jax.tree.map(np.asarray, prediction))
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *found)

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

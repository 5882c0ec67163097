"""Following a running tool, cut by cut."""

import logging
import math
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jtool.api.arguments import PathLike, as_names
from jtool.api.prediction import stored_model
from jtool.console import log
from jtool.data.arrivals import File, completed_cuts
from jtool.data.dataset import Cut, Dataset
from jtool.data.facts import resolve_facts
from jtool.data.folders import list_cuts, tool_folders
from jtool.data.layouts import open_dataset
from jtool.data.screening import name_corrupt_cuts
from jtool.errors import JtoolError
from jtool.runs.folder import Params, Spec
from jtool.tasks import inference
from jtool.tasks.job import name_faults
from jtool.tasks.reuse import require_raw_signals, require_same_rate, run_features, with_run_facts

Row = dict[str, Any]


def watch(
    run: PathLike,
    folder: PathLike,
    *,
    once: bool = False,
    settle: float = 2.0,
    risk: float | None = None,
    sample_rate: float | None = None,
    sensors: str | Sequence[str] = (),
    trust_code: bool = False,
) -> Generator[Row, None, None]:
    """Yield `predict`'s row, without the true value, for each cut in one tool's `folder`.

    The cuts that are there come first, and then each new one as its file is completed, until the
    generator is closed or, with `once`, none is left. A file must be unchanged for `settle`
    seconds. If a late or changed file alters a row, that comes again with "revised" set.
    An unreadable cut is logged and left out.
    """
    if not 0 <= settle < math.inf:
        raise JtoolError(f"--settle must be a number of seconds from 0, not {settle}")
    here = Path(os.path.abspath(folder))  # noqa: PTH100 (`resolve` would rename a linked tool)
    if not here.is_dir():
        raise JtoolError(f"{folder} is not a folder")
    if (tools := tool_folders(here).keys() - {here / here.name}) and not list_cuts(here):
        raise JtoolError(f"{folder} holds tools; watch the folder of one, such as {min(tools)}")
    spec, params = stored_model(run, risk, trust_code=trust_code)
    require_raw_signals(spec)
    require_same_rate(spec, resolve_facts(spec.facts, (), sample_rate, None)[0], here.name)
    tool, said = _Tool(spec, params), set[str]()

    def rows() -> Generator[Row, None, None]:
        for files in filter(None, completed_cuts(here, settle, once=once)):
            with _without_repeats(said):
                dataset = open_dataset(
                    here,
                    files={number: file.path for number, file in files.items()},
                    sample_rate=sample_rate,
                    sensors=as_names(sensors),
                    labels=False,
                    strict=False,
                )
            yield from tool.news(with_run_facts(spec, dataset), files)
            if once and not tool.rows:
                raise JtoolError(f"{folder}: none of its cuts could be read")

    return rows()


class _Done(NamedTuple):
    """A cut that has been dealt with, and the tool's state after it."""

    cut: Cut
    file: File
    state: Any


class _Tool:
    """One tool's cuts so far, from which it can go on after any of them."""

    def __init__(self, spec: Spec, params: Params) -> None:
        self.spec, self.params, self._typical = spec, jax.device_put(params), params["typical"]
        self.rows: dict[int, Row] = {}  # the last that was told of each cut
        self._done: list[_Done] = []

    def news(self, dataset: Dataset, files: dict[int, File]) -> Iterator[Row]:
        """The rows of `dataset` that are new, or other than they were."""
        state = inference.initial_state(self.spec)
        for i, cut in enumerate(dataset.cuts):
            file = files[cut.number]
            if i < len(self._done) and self._done[i][:2] == (cut, file):
                state = self._done[i].state
                continue
            del self._done[i:]
            found = self._read(replace(dataset, cuts=(cut,)), file) if file.is_current() else None
            if not file.is_current():
                return  # it will be among the complete files again
            if found is not None:
                state, prediction = inference.step(self.spec, self.params, state, found)
                row, told = self._row(cut, prediction), self.rows.get(cut.number)
                if row != told:
                    self.rows[cut.number] = row
                    yield row | {"revised": told is not None}
            self._done.append(_Done(cut, file, state))

    def _read(self, dataset: Dataset, file: File) -> inference.CutInput | None:
        """The one cut in `dataset`, or None if it must be left out."""
        spec, (cut,) = self.spec, dataset.cuts
        try:
            table = run_features(spec, dataset)
            signals = cut.read().ordered(spec.sensors) if inference.needs_windows(spec) else None
        except JtoolError as error:
            if not file.is_current():
                return None
            if not self.rows and _is_readable(cut):
                raise  # the tool does not fit the run
            log.warning("cut %d is left out: %s", cut.number, error)
            return None
        name_corrupt_cuts(dataset, table, self._typical, "predicted from earlier cuts")
        name_faults(table, gaps=False)
        return inference.cut_input(spec, cut.number, table.values[0], signals)

    def _row(self, cut: Cut, prediction: inference.Prediction) -> Row:
        unknown, predictions = np.array([np.nan]), [jax.device_get(prediction)]
        frame = inference.as_frame(self.spec, [cut.tool], [cut.number], unknown, predictions)
        true_value = inference.COLUMNS[self.spec.config.task][0]
        return frame.drop(true_value).fill_nan(None).row(0, named=True)


def _is_readable(cut: Cut) -> bool:
    try:
        cut.read()
    except JtoolError:
        return False
    return True


@contextmanager
def _without_repeats(said: set[str]) -> Iterator[None]:
    """In the block, log only what is not in `said`, and add it."""

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)

"""Predictions of a stored run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from jtool.api.arguments import (
    DataLike,
    DataOptions,
    PathLike,
    as_conditions,
    as_names,
    dataset_at,
    new_table,
)
from jtool.console import log
from jtool.data.io.records.measured import measured_source, with_measured
from jtool.data.io.tables import write_frame
from jtool.data.quality.account import tell_reading
from jtool.errors import JtoolError
from jtool.tasks.catalogue import task_of
from jtool.tasks.inference import heeding_labels, predict_table
from jtool.tasks.job import require_tools
from jtool.tasks.known import require_names
from jtool.tasks.reuse import name_run_faults, reading_of, run_features, stored, with_run_facts


def predict(
    run: PathLike,
    data: DataLike | None = None,
    out: PathLike | None = None,
    *,
    tools: str | Sequence[str] = (),
    risk: float | None = None,
    horizon: int | None = None,
    measured: Any = None,
    conditions: Mapping[str, float | str] | None = None,
    replace: bool = False,
    trust_code: bool = False,
    **options: Unpack[DataOptions],
) -> pl.DataFrame:
    """A row for each cut of `tools` (by default all) in `data`, with `predictions.csv`'s columns.

    `data` is a path or a `jtool.dataset`; without it, the built-in simulated tools are used.
    `risk` is the accepted chance that a tool which is run on the advice passes its limit, and
    `survival` is the chance that the next `horizon` cuts are good.
    `measured` is a file or a frame like `wear.csv`, whose values count as evidence from their own
    cut on. `conditions`, such as `{"feed": 0.5}`, hold for all cuts, whatever the data says.
    `out` is a `.csv` or `.parquet` file, which must be new unless `replace`.
    A run with a user's own encoder or feature function imports it, and so needs `trust_code`.

    >>> predict("runs/rul", "my-tools", tools="c2").columns[:4]
    ['tool', 'cut', 'rul_true', 'rul_pred']
    """
    target = None if out is None else new_table(out, replace=replace)
    given = as_conditions(conditions)
    trained = stored(Path(run), risk, horizon, trust_code=trust_code)
    spec, model = trained.spec, trained.model
    require_names(task_of(spec), given)
    try:
        dataset = dataset_at(data, earlier=reading_of(spec), **options)
    except JtoolError as error:  # which comes again unless it was the labels
        dataset = dataset_at(data, labels=False, earlier=reading_of(spec), **options)
        log.warning("no true values: %s", error)
    dataset = with_run_facts(spec, dataset)
    dataset = replaced(dataset, conditions=dataset.conditions.given(given))
    require_tools(dataset, chosen := as_names(tools))
    if measured is not None:
        dataset = with_measured(dataset, measured_source(measured), chosen)
    tell_reading(dataset)
    if chosen:
        cuts, table = tuple(c for c in dataset.cuts if c.tool in chosen), dataset.table
        table = table and table.take(np.isin(table.tools, chosen))
        dataset = replaced(dataset, cuts=cuts, table=table)
    table = run_features(spec, dataset)
    screened = name_run_faults(trained, dataset, table)
    found = predict_table(task_of(spec), model, dataset, table, screened=screened)
    predictions = heeding_labels(found, dataset)
    if target is not None:
        write_frame(predictions, target)
    return predictions

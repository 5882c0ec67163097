"""Commands that need no model."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from jtool.api.arguments import DataLike, DataOptions, PathLike, dataset_at, new_file, new_table
from jtool.config.loading import load_config
from jtool.data import simulator
from jtool.data.extraction import extract_table
from jtool.data.faults import name_faults
from jtool.data.inspection import Inspection, inspect_dataset
from jtool.data.io.tables import table_frame, write_frame
from jtool.data.quality.account import tell_reading
from jtool.errors import JtoolError
from jtool.features.settings import FRAME


def feature_table(
    path: DataLike,
    out: PathLike | None = None,
    *,
    whole: bool = False,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    replace: bool = False,
    **options: Unpack[DataOptions],
) -> pl.DataFrame:
    """The features of every cut at `path`, as `tool, cut, <sensor>.<feature>…`.

    `path` may also be a `jtool.dataset`.
    They are means over frames of the steady section, or with `whole` those of the whole record.
    The `[features]` of the preset or file `config`, and `settings` such as
    `{"features.wavelet": "db4"}`, add the optional sets and your own functions.
    `out` is a `.csv` or `.parquet` file, which must be new unless `replace`.
    Under `jax.distributed` the processes share the cuts, and the first writes the file.

    >>> feature_table("my-tools").columns[:3]
    ['tool', 'cut', 'force_x.mean']
    """
    target = None if out is None else new_table(out, replace=replace)
    chosen = load_config(config or "rul", settings).features
    if chosen.frame != FRAME:
        raise JtoolError(
            f"a feature table holds frames of {FRAME} samples, and cannot record another length; "
            f"for features.frame = {chosen.frame}, train on the raw signals"
        )
    keywords = chosen.keywords | {"whole": whole or chosen.whole}
    dataset = dataset_at(path, labels=False, **options)
    tell_reading(dataset)
    if "jax" in sys.modules:  # else no `jax.distributed` is running, and cached cuts need no JAX
        from jtool.studies import cluster

        table = cluster.shared_table(dataset, **keywords)
        target = target if cluster.is_first() else None
    else:
        table = extract_table(dataset, **keywords)
    name_faults(dataset, table)
    frame = table_frame(table)
    if target is not None:
        write_frame(frame, target)
    return frame


def inspect(
    path: DataLike,
    plot: PathLike | None = None,
    *,
    replace: bool = False,
    **options: Unpack[DataOptions],
) -> Inspection:
    """The tools, labels and faults at `path`, which may also be a `jtool.dataset`.

    `plot` is a new `.png`, `.svg` or `.pdf` file.

    >>> inspect("my-tools").tools[0].cuts
    6
    """
    target = None if plot is None else new_file(plot, replace=replace)
    dataset = dataset_at(path, strict=False, **options)
    found = inspect_dataset(dataset)
    if target is not None:
        from jtool.report import inspection_plot  # only a plot waits for matplotlib to load

        inspection_plot.plot(found, dataset, target)
    return found


def simulate(
    folder: PathLike,
    *,
    full: bool = False,
    cuts: int | None = None,
    samples: int | None = None,
    tools: int = 6,
    seed: int = 0,
) -> Path:
    """Write simulated tools in PHM2010's layout: the built-in ones, or with `full` at its size.

    >>> simulate("few", cuts=3, samples=100, tools=1).name
    'few'
    """
    if cuts is None:
        cuts = simulator.FULL_CUTS if full else simulator.CUTS
    if samples is None:
        samples = simulator.FULL_SAMPLES if full else simulator.SAMPLES
    return simulator.write_simulated(
        Path(folder), cuts=cuts, samples=samples, tools=tools, seed=seed
    )

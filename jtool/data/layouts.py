"""Recognise what `--data` points at: tool folders, PHM2010, HMoTP, one tool or a feature table."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from jtool.console import log
from jtool.data.dataset import Dataset, Facts
from jtool.data.facts import resolve_facts
from jtool.data.folders import entries, is_cut, list_cuts, tool_folders, tool_name
from jtool.data.formats import SUFFIXES
from jtool.data.rates import same_rate
from jtool.data.sensors import parse_choices, sources
from jtool.data.signals import FileCut
from jtool.errors import JtoolError

__all__ = ["HMOTP", "PHM2010", "list_cuts", "open_dataset", "without_empty_files"]

PHM2010 = Facts(
    sample_rate_hz=50_000.0,
    wear_unit="um",
    wear_limit_mm=0.16,
    sensors=(*(f"{kind}_{axis}" for kind in ("force", "vibration") for axis in "xyz"), "ae_rms"),
    state_last_cuts=(20, 200),
)
# Descriptions of HMoTP disagree on its sample rate and wear unit, so the user gives them.
HMOTP = Facts(sensors=("Fx", "Fy", "Fz", "Mz", "Ax", "Ay", "Az"), state_last_cuts=(20, 80))

_TABLE_NAMES = ("features.csv", "features.parquet")
_PEEKS = 5  # files that are tried for the sample rate, in case the first are damaged
_Tools = Mapping[Path, Mapping[int, Path]]  # a tool's folder → cut number → file


def open_dataset(
    path: Path,
    *,
    sample_rate: float | None = None,
    wear_limit: float | None = None,
    sensors: Sequence[str] = (),
    labels: bool = True,
    strict: bool = True,
    files: Mapping[int, Path] | None = None,
) -> Dataset:
    """Find the cuts or the feature table at `path`, their facts and their wear.

    `sensors` picks some, each as `NAME` or `NAME=NEW`. Of the signal files only the first is
    looked into, for its sample rate. With `labels=False` no wear file is read. With `strict=False`
    a bad wear file is noted in `wear_error`, and bad signal files are left to whoever reads them.
    With `files`, `path` is one tool's folder, and these are taken for its cuts, by number.
    """
    try:
        parse_choices(sensors)
    except JtoolError as error:
        raise JtoolError(f"--sensor: {error}") from None
    if not path.exists():
        raise JtoolError(f"{path}: no such file or folder")
    here = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would rename a linked tool)
    tools = {here: files} if files else _find_tools(here) if path.is_dir() else {}
    homes = _homes(here, tools)
    facts, simulated = resolve_facts(_layout(tools), homes, sample_rate, wear_limit)
    dataset = Dataset(
        here.name, facts, {}, simulated=simulated, wear_limit_from_flag=wear_limit is not None
    )
    tables = _find_tables(path)
    if tools:
        for unused in tables:
            log.warning("Using the raw cuts, not %s; to use the table, give its path.", unused)
        cuts = tuple(
            FileCut(file, tool_name(folder), number, facts.sensors, tuple(sensors))
            for folder, files in tools.items()
            for number, file in files.items()
        )
        dataset = _with_cuts(dataset, cuts, strict)
        names = tuple(sources(facts.sensors or (), sensors)) or None
    else:
        from jtool.data.tables import read_table

        table = read_table(_only_table(path, tables), facts.sensors or (), sensors)
        dataset = replace(dataset, table=table)
        names = table.sensors if sensors or facts.sensors else None
    dataset = replace(dataset, facts=replace(dataset.facts, sensors=names))
    if not labels:
        return dataset
    from jtool.data.wear import load_wear

    folders = {tool_name(folder): folder for folder in tools}
    try:
        return replace(dataset, wear=load_wear(dataset, homes, folders, one_tool=here in tools))
    except JtoolError as error:
        if strict:
            raise
        return replace(dataset, wear_error=str(error))


def without_empty_files(dataset: Dataset) -> Dataset:
    """`dataset` less the cuts whose recording never started, unless that would leave none."""
    files = [cut for cut in dataset.cuts if isinstance(cut, FileCut)]
    empty = {cut for cut in files if cut.path.is_file() and not cut.path.stat().st_size}
    if len(empty) == len(files):
        return dataset
    for cut in sorted(empty, key=files.index):
        log.warning("%s is empty: left out", cut.path)
    return replace(dataset, cuts=tuple(cut for cut in files if cut not in empty))


def _with_cuts(dataset: Dataset, cuts: tuple[FileCut, ...], strict: bool) -> Dataset:
    """Add the cuts, which must agree with the first, and its sample rate unless one is given."""
    given, errors = dataset.facts.sample_rate_hz, []
    for cut in cuts[:_PEEKS]:
        try:
            first = cut.header()
        except JtoolError as error:
            errors.append(error)
            continue
        if given and first.rate and not same_rate(given, first.rate):
            log.warning("Using %g Hz as given, though %s says %g Hz.", given, cut.path, first.rate)
        elif first.rate and not given:
            log.info("The sample rate is %g Hz, by %s.", first.rate, cut.path)
        facts = replace(dataset.facts, sample_rate_hz=given or first.rate)
        return replace(dataset, facts=facts, cuts=tuple(replace(c, first=first) for c in cuts))
    if strict and not given:
        raise errors[0]  # which is more to the point than that the rate is unknown
    return replace(dataset, cuts=cuts)


def _find_tools(root: Path) -> _Tools:
    tools = tool_folders(root)
    if tools.keys() <= {root / root.name}:
        cuts = list_cuts(root)
        return {root: cuts} if cuts else {}
    if loose := [path for path in entries(root) if is_cut(path)]:
        log.warning("Ignoring %d file(s) in no tool's folder, such as %s.", len(loose), loose[0])
    seen: dict[str, Path] = {}
    for folder in tools:
        if (first := seen.setdefault(tool_name(folder), folder)) != folder:
            raise JtoolError(f"{first} and {folder} are both tool {tool_name(folder)!r}")
    return tools


def _homes(path: Path, tools: _Tools) -> list[Path]:
    """Where facts and labels may lie, outermost first. One tool shares those of its data set."""
    if path.is_file():
        return [path.parent]
    if path not in tools:
        return [path]
    nested = path.parent.name == path.name
    return [path.parent.parent, path.parent, path] if nested else [path.parent, path]


def _layout(tools: _Tools) -> Facts:
    names = {f"{folder.name}/{file.name}" for folder in tools for file in tools[folder].values()}
    for facts, form in ((PHM2010, r"c(\d+)/c_\1_\d+\."), (HMOTP, r"cuttingsignals(t\d+)/\1_\d+\.")):
        if names and all(re.match(form, name, re.I) for name in names):
            return facts
    return Facts()


def _find_tables(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return [file for file in entries(path) if file.name.lower() in _TABLE_NAMES]


def _only_table(path: Path, tables: list[Path]) -> Path:
    if not tables:
        raise JtoolError(
            f"{path}: found no data; expected a subfolder per tool with a numbered file per cut "
            f"(tool1/cut1.csv; {' '.join(SUFFIXES)}), or features.csv or features.parquet"
        )
    if len(tables) > 1:
        raise JtoolError(f"{path}: has both {tables[0].name} and {tables[1].name}; give one's path")
    return tables[0]

"""From the files that a survey found to a data set's cuts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jtool.console import log, progress
from jtool.data.dataset import Cut, Dataset, Reading
from jtool.data.io.columns.decision import Columns, columns_of
from jtool.data.io.columns.rates import same_rate
from jtool.data.io.description import Description
from jtool.data.io.folders.cut_names import pattern_of
from jtool.data.io.folders.places import Place, label_places
from jtool.data.io.folders.survey import recording_name
from jtool.data.io.formats import open_recording
from jtool.data.io.recordings.continuous import LongFile, passes_by_tool
from jtool.data.io.recordings.marks import Timetable, timetables
from jtool.data.io.signals import FileCut
from jtool.data.names import find_name, form, look_up
from jtool.data.quality.findings import Finding
from jtool.data.quality.omissions import LeftOut
from jtool.data.sensors import Wishes
from jtool.errors import Ambiguous, JtoolError, ambiguous

_FEW_FILES, _FEW_PASSES = 3, 4
_PEEKS = 5  # first files that are tried, in case some are damaged, and others that may be looked at


def with_columns(
    dataset: Dataset, paths: Sequence[Path], wishes: Wishes, *, strict: bool
) -> tuple[Dataset, Columns | JtoolError]:
    """Decide on the columns by the first readable file, which gives the rate unless one is given.

    If none is readable, the first one's error comes in their place.
    """
    given, errors = dataset.facts.sample_rate_hz, []
    spread = [paths[i] for i in np.linspace(len(paths) - 1, 0, _PEEKS, False, dtype=int)]
    for path in dict.fromkeys([*paths[:_PEEKS], *spread]):
        try:
            columns = columns_of(path, wishes, [p for p in dict.fromkeys(spread) if p != path])
        except Ambiguous:
            raise
        except JtoolError as error:
            errors.append(error)
            continue
        if given and columns.rate and not same_rate(given, columns.rate):
            log.warning("Using %g Hz as given, though %s says %g Hz.", given, path, columns.rate)
        elif columns.rate and not given:
            log.info("The sample rate is %g Hz, by %s.", columns.rate, path)
        return replace(
            dataset,
            facts=replace(dataset.facts, sample_rate_hz=given or columns.rate),
            reading=columns.reading,
            left_out=dataset.left_out + columns.left_out,
        ), columns
    if strict and not given:
        raise errors[0]  # which is more to the point than that the rate is unknown
    return dataset, errors[0]


def file_cuts(
    tool: str, paths: Mapping[int, Path], wishes: Wishes, columns: Columns | JtoolError
) -> tuple[FileCut, ...]:
    decided = None if isinstance(columns, JtoolError) else columns
    return tuple(
        FileCut(path, tool, number, wishes.declared, wishes.picked, decided)
        for number, path in paths.items()
    )


def long_file(
    path: Path,
    dataset: Dataset,
    columns: Columns,
    description: Description,
    timetable: Timetable | None,
) -> LongFile:
    """A continuous recording, to be split as `dataset.toml` says, or else as the run's were."""
    earlier, cutting = columns.wishes.earlier, description.cutting_column
    if cutting is None and earlier.cutting_column:
        with open_recording(path) as recording:
            if find_name(earlier.cutting_column, recording.names) is not None:
                cutting = earlier.cutting_column
    pause = description.shortest_pause_s or earlier.shortest_pause_s
    rate = dataset.facts.sample_rate_hz or earlier.sample_rate_hz
    return LongFile(path, columns, rate, cutting, pause, timetable)


def require_single_cuts(tools: list[dict[int, Path]], dataset: Dataset, columns: Columns) -> None:
    """Where every tool has only a few numbered files, those may be recordings, as `log_1.csv`."""
    if not 0 < max(map(len, tools)) <= _FEW_FILES:
        return
    number, path = next(iter(max(tools, key=len).items()))
    rate = dataset.facts.sample_rate_hz or columns.wishes.earlier.sample_rate_hz
    try:
        passes = len(LongFile(path, columns, rate).cuts(""))
    except JtoolError:
        return
    if passes > _FEW_PASSES:
        raise ambiguous(
            f"{path} is named as cut {number}, but holds {passes} passes. Is it a whole tool's "
            "recording, or one cut?",
            ("recordings", [pattern_of(path, number).replace("{cut}", "*")]),
            ("cut_files", pattern_of(path, number)),
        )


def with_cuts(dataset: Dataset, place: Place, wishes: Wishes, *, strict: bool) -> Dataset:
    """Add every tool's cuts. Unless `strict`, a recording that cannot be split is only noted."""
    survey, description = place.survey, place.description
    tables = timetables(label_places(place), description) if survey.recordings else {}
    paths = [path for own in survey.tools.values() for path in own.paths]
    dataset, columns = with_columns(dataset, paths, wishes, strict=strict)
    if isinstance(columns, Columns) and not (description.cut_files or survey.recordings):
        require_single_cuts([own.cuts for own in survey.tools.values()], dataset, columns)
    recordings = {tool: own.recording for tool, own in survey.tools.items() if own.recording}
    passes: dict[str, Sequence[Cut]] = {}
    errors = []
    with progress("Finding passes", len(recordings)) as advance:
        for tool, path in recordings.items():
            try:
                if isinstance(columns, JtoolError):
                    raise columns
                table = look_up(tool, tables)
                passes[tool] = long_file(path, dataset, columns, description, table).cuts(tool)
            except JtoolError as error:
                if strict:
                    raise
                errors.append(Finding("unreadable", tool, None, None, str(error)))
            advance(1)
    cuts = [
        cut
        for tool, own in survey.tools.items()
        for cut in passes.get(tool) or file_cuts(tool, own.cuts, wishes, columns)
    ]
    loose = [path for tool, path in recordings.items() if tool not in survey.folders]
    reading = Reading(
        dataset.reading.sensors,
        dataset.reading.columns,
        tuple(sorted({form(recording_name(path)) for path in loose})),
        description.cutting_column,
        description.shortest_pause_s or 0.0,
        dataset.facts.sample_rate_hz,
    )
    strangers = (name for name in tables if look_up(name, recordings) is None)
    unused = (LeftOut(name, "passes of tools without a recording") for name in strangers)
    left_out = (*dataset.left_out, *unused)
    return replace(
        dataset, cuts=tuple(cuts), reading=reading, left_out=left_out, errors=tuple(errors)
    )


def miscounted(
    dataset: Dataset, listed: Mapping[str, np.ndarray], description: Description
) -> dict[str, Ambiguous]:
    """The error for each recording whose passes are more or fewer than its labels say.

    Where wear was measured only every few cuts, fewer than that many may follow the last row,
    unless one of the passes is so faint that it may be none.
    """
    errors = {}
    for tool, passes in passes_by_tool(dataset).items():
        cut = passes[-1]
        if (given := look_up(tool, description.passes)) is not None:
            expected, slack = given, 1
            source = f"dataset.toml says {expected}"
        elif tool in listed:
            expected, spacing = listed[tool][-1], np.median(np.diff(listed[tool], prepend=0))
            slack = 1 if any(one.faint for one in passes) else spacing
            source = f"its labels run up to cut {expected}"
        else:
            continue
        if not expected <= cut.number < expected + max(slack, 1):
            errors[tool] = ambiguous(
                f"{cut.source.file.path} has passes up to cut {cut.number} ({cut.how}), "
                f"but {source}. "
                "`jtool inspect --plot FILE` draws them. If they are wrong, give their times in "
                "passes.csv, or a `cutting_column` or `shortest_pause_s`. Are they right?",
                (f"passes.{json.dumps(tool, ensure_ascii=False)}", cut.number),
            )
    return errors

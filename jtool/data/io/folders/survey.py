"""Which folders and files of a data set are its tools."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jtool.data.io.description import Description, matches
from jtool.data.io.folders import files
from jtool.data.io.folders.cut_names import is_named_as_a_cut, number_files, stem, without_dates
from jtool.data.io.folders.tool import (
    ASIDE,
    NO_SIGNALS,
    Omitted,
    ToolFiles,
    is_sitting,
    possible_recordings,
    tool_files,
    tool_name,
    walk,
)
from jtool.data.names import find_name, form, natural_key, words
from jtool.errors import Ambiguous, ambiguous

_RECORDING = re.compile(
    r"(?i)[-_ .]*(?<![a-z])(signals?|sensors?|recording|continuous|log|raw|data)(?![a-z])[-_ .]*"
)
_STRAY = "files in no tool's folder"
_HOW_TO_ADD = " (`recordings` in dataset.toml makes such a file a tool)"


@dataclass
class Survey:
    """The tools by name, the folders of those that have one, and all that belongs to none."""

    tools: dict[str, ToolFiles] = field(default_factory=dict)
    folders: dict[str, Path] = field(default_factory=dict)
    omitted: Omitted = field(default_factory=dict)

    @property
    def recordings(self) -> list[Path]:
        return [own.recording for own in self.tools.values() if own.recording]

    def add(self, name: str, found: ToolFiles, folder: Path | None = None) -> None:
        if (other := self.tools.setdefault(name, found)) is not found:
            places = [self.folders.get(name, other.paths[0]), folder or found.paths[0]]
            raise ambiguous(
                f"{places[0]} and {places[1]} are both tool {name!r}; one must be left out.",
                *(("ignore", [place.name]) for place in places),
            )
        self.omitted |= found.omitted
        if folder:
            self.folders[name] = folder


def one_tool(folder: Path, description: Description) -> Survey:
    """The survey of a folder that is known to be one tool's."""
    candidates, omitted = possible_recordings(walk(folder, description))
    found, survey = tool_files(folder, candidates, description), Survey(omitted=omitted)
    survey.omitted |= found.omitted
    if found.paths:
        survey.add(tool_name(folder), found, folder)
    return survey


def recording_name(path: Path, labelled: Sequence[str] = ()) -> str:
    """The tool in a continuous recording that has no folder: `tool7` for `tool7_signals.csv`."""
    bare = _RECORDING.sub("", without_dates(stem(path))).strip("-_ .")
    known = (labelled[i] for n in (stem(path), bare) if (i := find_name(n, labelled)) is not None)
    return next(known, bare or stem(path))


def many_tools(
    root: Path, description: Description, labelled: Sequence[str], recorded: Sequence[str] = ()
) -> Survey | None:
    """The survey of a folder of tools, or None if it is one tool's folder or holds no tool.

    `labelled` are the tools that the labels name, and `recorded` the forms of the names that
    continuous recordings are known to have.
    """
    top = list(walk(root, description, into_folders=False))
    folders = [path for path, why in top if not why and path.is_dir()]
    loose, omitted = possible_recordings(entry for entry in top if entry[0].is_file() or entry[1])
    sure = [folder for folder in folders if _is_surely_a_tool(folder, description, labelled)]
    if {folder.name for folder in sure} <= {root.name} and _is_among(tool_name(root), labelled):
        return None
    if folders and all(map(is_named_as_a_cut, folders)) and not sure:
        return None
    survey = Survey(omitted=omitted)
    recordings = _recordings(loose, description, labelled, recorded)
    loose = [path for path in loose if path not in recordings]
    for folder in [folder for folder in folders if folder not in sure]:  # such as `logs/tool1.csv`
        inside, others = possible_recordings(walk(folder, description))
        is_aside = files.is_aside(folder.name)
        own = [] if is_aside else _recordings(inside, description, labelled, recorded)
        own = [path for path in own if not recording_name(path).isdigit()]
        if len(own) > 1 or any(_is_among(recording_name(path), labelled) for path in own):
            folders.remove(folder)
            recordings += own
            survey.omitted |= others | {path: _STRAY for path in inside if path not in own}
    if not (sure or loose or recordings) and all(files.is_aside(folder.name) for folder in folders):
        sure = [folder for folder in folders if any(map(str.isdigit, folder.name))]  # air_cooled1
    _add_folders(survey, folders, description, sure, recordings)
    if not (sure or recordings) and _are_parts_of_one_tool(survey, loose):
        return None
    for path in recordings:
        name = recording_name(path, labelled)
        if _is_among(name, list(survey.folders)) and not files.holds_signals(path):
            survey.omitted[path] = NO_SIGNALS
        else:
            survey.add(name, ToolFiles(recording=path))
    survey.omitted |= dict.fromkeys(loose, _STRAY + _HOW_TO_ADD * bool(recordings))
    survey.tools = {name: survey.tools[name] for name in sorted(survey.tools, key=natural_key)}
    return survey if survey.tools.keys() - {tool_name(root)} or recordings else None


def _is_among(name: str, names: Sequence[str]) -> bool:
    return find_name(name, names) is not None


def _is_surely_a_tool(folder: Path, description: Description, labelled: Sequence[str]) -> bool:
    name = tool_name(folder)
    if _is_among(name, labelled) or matches(folder, description.tools):
        return True
    if files.is_aside(name):
        return False
    owners = (files.wear_file_owner(path, description) for path in files.entries(folder))
    return any(owner == "" or (owner and _is_among(owner, [name])) for owner in owners)


def _recordings(
    loose: list[Path], description: Description, labelled: Sequence[str], recorded: Sequence[str]
) -> list[Path]:
    """The files that are named like a tool, and those that are named like them."""
    forms = {*recorded, "tool#", "cutter#"}
    sure = {
        path
        for path in loose
        if matches(path, description.recordings)
        or _is_among(recording_name(path, labelled), labelled)
    }
    forms |= {form(recording_name(path)) for path in sure}
    return [path for path in loose if path in sure or form(recording_name(path)) in forms]


def _add_folders(
    survey: Survey,
    folders: list[Path],
    description: Description,
    sure: list[Path],
    recordings: list[Path],
) -> None:
    """A folder without labels is a tool if it is named like a sure one, or its files are."""
    names = {form(tool_name(folder)) for folder in sure}
    names |= {form(recording_name(path)) for path in recordings}
    found: dict[Path, ToolFiles] = {}
    for folder in folders:
        is_vouched = form(tool_name(folder)) in names
        if not is_vouched and files.is_aside(folder.name):
            survey.omitted[folder] = ASIDE
            continue
        candidates, omitted = possible_recordings(walk(folder, description))
        try:
            own = tool_files(folder, candidates, description)
        except Ambiguous as error:
            if is_vouched:
                raise
            raise Ambiguous(f'{error}\n  ignore = ["{folder.name}"]') from None
        own.omitted |= omitted
        if own.paths and (is_vouched or own.cuts or files.holds_signals(own.paths[0])):
            found[folder] = own
        else:
            survey.omitted |= {folder: "folders without cuts"} | (own.omitted if is_vouched else {})
    known = [folder for folder in found if form(tool_name(folder)) in names] or _usual(found)
    names |= {form(tool_name(folder)) for folder in known}
    series = {_series(folder, found[folder]) for folder in known}
    for folder, own in found.items():
        copied = [tool for tool in sure if _is_named_after(folder, own, tool_name(tool))]
        if copied and form(tool_name(folder)) not in names:
            raise _is_it_a_tool(folder, f"may be a copy of {copied[0].name}")
        if form(tool_name(folder)) in names or _series(folder, own) in series:
            survey.add(tool_name(folder), own, folder)
        elif not any(map(files.holds_signals, own.paths[:3])):
            survey.omitted[folder] = "folders without signals"
        elif own.recording and not any(found[other].recording for other in known):
            survey.omitted[folder] = "folders without cuts"
        else:
            doubt = f"neither it nor {own.paths[0].name} is named like {known[0].name}"
            raise _is_it_a_tool(folder, f"{doubt} and its files")


def _is_it_a_tool(folder: Path, doubt: str) -> Ambiguous:
    choices = ("tools", [folder.name]), ("ignore", [folder.name])
    return ambiguous(f"{folder} has no labels, and {doubt}. Is it a tool?", *choices)


def _is_named_after(folder: Path, own: ToolFiles, tool: str) -> bool:
    """Whether a folder is named after a tool, as `tool1_v2/` and `second/tool1/` are."""
    steps = own.paths[0].relative_to(folder.parent).parts[:-1]
    return any(f"{words(step)} ".startswith(f"{words(tool)} ") for step in steps)


def _series(folder: Path, own: ToolFiles) -> str:
    """What the names of a tool's files share, but for the tool's own name."""
    name = form(without_dates(stem(own.paths[0])))
    return name.replace(form(tool_name(folder)).strip("#") or "/", "")


def _usual(found: dict[Path, ToolFiles]) -> list[Path]:
    """The folders whose files have the commonest kind of name, for data without labels."""
    series = {folder: _series(folder, own) for folder, own in found.items()}
    counts = Counter(series.values())
    ranks = {folder: (counts[series[folder]], bool(found[folder].cuts)) for folder in found}
    best = max(ranks.values(), default=None)
    return [folder for folder in found if ranks[folder] == best]


def _are_parts_of_one_tool(survey: Survey, loose: list[Path]) -> bool:
    """Whether folders without labels, such as `day2`, only hold more of the cuts beside them."""
    numbers = [list(own.cuts) for own in survey.tools.values()]
    try:
        beside = list(number_files([p for p in loose if not files.is_aside(stem(p))]).cuts)
    except Ambiguous:
        beside = []
    if len(beside) > max(map(len, numbers), default=0):
        return True
    everything = [number for own in (beside, *numbers) for number in own]
    if not all(numbers) or len(set(everything)) < len(everything):
        return False
    are_sittings = all(is_sitting(name) for name in survey.tools)
    return are_sittings or min(everything) in beside

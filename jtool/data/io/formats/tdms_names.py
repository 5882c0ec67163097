"""Which of a TDMS file's channels are the recording, under names that its other files share."""

import re
from collections.abc import Sequence

import numpy as np

from jtool.data.io.formats.arrays import SETTING_SIZE, Array
from jtool.errors import JtoolError

_DECIMATED = re.compile(r"decimat|down.?sampl", re.I)
_STAMP = re.compile(  # a date or a time of day, and the numbers that go on from it
    r"(?<![\d.])((\d\d?|20\d\d)([-/._])\d\d?\3\d{2,4}|20\d\d[01]\d[0-3]\d|\d\d?:\d\d)"
    r"([-:._T ]?\d\d+|[ _]\d(?=:))*( ?[AP]M\b)?",
    re.I,
)
_GAP = " _-"


def decimated(channels: Sequence[Array]) -> list[Array]:
    """The channels that are thinned copies of others, as loggers add them for quick plots."""
    full = [channel for channel in channels if not _DECIMATED.search(channel.label)]
    longest = max((channel.samples for channel in full), default=0)
    namesakes: dict[str, list[Array]] = {}
    for channel in full:
        namesakes.setdefault(channel.path[-1], []).append(channel)
    return [
        channel
        for channel in channels
        if (channel.samples < longest and _DECIMATED.search(channel.label))
        or any(_thins(channel, other) for other in namesakes.get(channel.path[-1], []))
    ]


def undated(group: str) -> str:
    return _STAMP.sub("", group).strip(_GAP)


def with_lasting_groups(channels: Sequence[Array]) -> list[Array]:
    """The channels, with the dates and run numbers taken out of their groups' names."""
    groups = {channel.path[0]: undated(channel.path[0]) for channel in channels}
    if len(set(groups.values())) > 1:
        first, last = min(groups.values()), max(groups.values())
        numbered = re.finditer(rf"\d[{_GAP}]+", first)
        shared = max((m.end() for m in numbered if last.startswith(first[: m.end()])), default=0)
        groups = {old: new[shared:] for old, new in groups.items()}
    renamed: dict[tuple[str, str], Array] = {}
    for channel in channels:
        group, name = channel.path
        if (other := renamed.setdefault((groups[group], name), channel)) is not channel:
            raise JtoolError(
                f"holds several recordings of {name!r}, in the groups {other.path[0]!r} and "
                f"{group!r}; save one per file"
            )
    return [channel._replace(path=tuple(filter(None, path))) for path, channel in renamed.items()]


def _thins(channel: Array, other: Array) -> bool:
    """Whether a channel starts with every n-th value of a longer one."""
    if channel.samples < SETTING_SIZE or not {channel.dtype.kind, other.dtype.kind} <= set("fiu"):
        return False
    ratio = other.samples / channel.samples
    if channel.rate and other.rate:
        ratio = other.rate / channel.rate
    if (step := round(ratio)) < 2:
        return False
    values = channel.head(SETTING_SIZE)
    is_flat = (values == values[0, 0]).all()  # as two idle sensors are
    return not is_flat and np.array_equal(values, other.head(SETTING_SIZE * step)[:, ::step])

"""Picking and renaming sensors, each given as `NAME` or `NAME=NEW`."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jtool.data.names import find_name
from jtool.errors import JtoolError, unknown


def parse_choices(choices: Sequence[str]) -> dict[str, str]:
    """Each chosen sensor's new name → the name that it has in the data."""
    pairs = []
    for choice in choices:
        old, _, new = (part.strip() for part in choice.rpartition("="))
        if not new:
            raise JtoolError(f"{choice!r} names no sensor; write NAME or NAME=NEW")
        pairs.append((new, old) if old else (choice.strip(),) * 2)
    for names in zip(*pairs, strict=True):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise JtoolError(f"{name!r} is given twice")
    return dict(pairs)


def sources(declared: Sequence[str], picked: Sequence[str]) -> dict[str, str]:
    """New name → name in the data. `picked` wins, and may use the names that `declared` gives."""
    known = parse_choices(declared)
    names = list(known)
    return {
        new: old if (i := find_name(old, names)) is None else known[names[i]]
        for new, old in parse_choices(picked).items()
    } or known


def locate(wanted: Mapping[str, str], names: Sequence[str]) -> list[int]:
    """Where each of the `wanted` sensors is among `names`."""
    places = []
    for name in wanted.values():
        if (place := find_name(name, names)) is None:
            raise unknown("sensor", name, names)
        if place in places:
            raise JtoolError(f"the sensor {names[place]!r} is picked twice")
        places.append(place)
    return places

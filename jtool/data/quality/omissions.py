"""The files, folders and columns of a data set that are not used, and how they are named."""

from collections.abc import Iterable
from typing import NamedTuple

from jtool.data.names import form

_SPELLED_OUT = 3  # names of one series; more are given by the first and the last


class LeftOut(NamedTuple):
    name: str  # a column's name, or a path within the data set, which ends in / for a folder
    reason: str
    routine: bool = False  # as for a time column, which nobody expects to be a sensor


def omission_lines(left_out: Iterable[LeftOut], most: int | None = None) -> list[LeftOut]:
    """One entry for each reason, whose name lists all that it applies to, or `most` of them."""
    reasons: dict[tuple[str, bool], list[str]] = {}
    for name, reason, routine in dict.fromkeys(left_out):
        reasons.setdefault((reason, routine), []).append(name)
    return [LeftOut(listed(names, most), *key) for key, names in reasons.items()]


def listed(names: Iterable[str], most: int | None = None) -> str:
    """`a, b, cut1.csv … cut300.csv (300 in all)`, and after `most` entries only their number."""
    series: dict[str, list[str]] = {}
    for name in names:
        series.setdefault(form(name), []).append(name)
    entries = []
    for alike in series.values():
        is_long = len(alike) > _SPELLED_OUT
        entries += [f"{alike[0]} … {alike[-1]} ({len(alike)} in all)"] if is_long else alike
    more = entries[most:] if most else []
    return ", ".join(entries[:most]) + (f" and {len(more)} more" if more else "")

"""How the names of tools, sensors and columns are compared, sorted and kept as text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeVar

from jtool.errors import JtoolError

T = TypeVar("T")

_FORMULA = r"'*[=+\-@\t\r]"
_INDEX = r"index|idx|samples?|row|no|nr|unnamed \d+"
_TIME = r"time( ?stamps?|s)?"
_ONLY_TIME_OR_INDEX = re.compile(
    rf"(t|{_TIME}|date|date ?time|zeit|temps|时间|seconds?|secs?|elapsed|x value|{_INDEX})"
    r"( ?(s|sec|seconds|ms|us|μs|ns|min|utc|no|nr|number|id|idx|index))?"
)


def words(name: str) -> str:
    """A name without its letter case and punctuation: `Wear (mm)` gives `wear mm`."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def form(name: str) -> str:
    """What the names of a series share: `Tool 7` and `tool_12` both give `tool#`."""
    return re.sub(r"\d+", "#", words(name)).replace(" ", "")


def natural_key(name: str) -> tuple[str | int, ...]:
    """Sorts `run2` before `run10`. Letter case and leading zeros make no difference."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFKC", name).casefold())
    return tuple(int(part) if i % 2 else part for i, part in enumerate(parts))


@lru_cache(4096)
def spelling_key(name: str) -> tuple[str | int, ...]:
    """What all spellings of a name share, such as `Force X`, `force_x` and `ForceX`."""
    return natural_key(words(name).replace(" ", ""))


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Where `name` is in `names`: as written or, if only one fits, in another spelling."""
    if name in names:
        return names.index(name)
    fits = [i for i, other in enumerate(names) if spelling_key(other) == spelling_key(name)]
    return fits[0] if len(fits) == 1 else None


def find_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """`find_name` for those of `wanted` that are in `names`. No two get the same place."""
    places = {name: i for name in wanted if (i := find_name(name, names)) is not None}
    taken = list(places.values())
    return {name: i for name, i in places.items() if name == names[i] or taken.count(i) == 1}


def same_names(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether both have the same names, in any order and spelling."""
    return len(find_names(first, second)) == len(first) == len(second)


def look_up(name: str, table: Mapping[str, T]) -> T | None:
    """The entry whose key `find_name` takes for `name`."""
    place = find_name(name, list(table))
    return None if place is None else list(table.values())[place]


def without_stamp(names: Sequence[str]) -> tuple[str, ...]:
    """Names less a numbered word that all but the clocks share, such as `X201` in `X201_Fx`."""
    parts = {name: re.split(r"[-_ .]", name) for name in names if not is_only_time_or_index(name)}
    shared = set.intersection(*map(set, parts.values())) if parts else set()
    stamps = {word for word in shared if re.search(r"\d", word)}
    bare = {
        name: "_".join(word for word in own if word not in stamps) for name, own in parts.items()
    }
    if not stamps or not all(bare.values()):
        return tuple(names)
    return tuple(bare.get(name, name) for name in names)


def is_time_or_index(name: str) -> bool:
    """Whether a column of this name may count time or rows, as `elapsed time` and `Fx time` may."""
    return is_only_time_or_index(name) or re.search(rf"\b{_TIME}\b", words(name)) is not None


def is_only_time_or_index(name: str) -> bool:
    """Whether a column of this name surely counts time or rows. A capital `T` may be a torque."""
    return name != "T" and _ONLY_TIME_OR_INDEX.fullmatch(words(name)) is not None


def is_index(name: str) -> bool:
    """Whether a column of this name counts rows."""
    return re.fullmatch(rf"({_INDEX})( ?(no|nr|number|id|idx|index))?", words(name)) is not None


@contextmanager
def named(origin: object) -> Iterator[None]:
    """Start the message of any `JtoolError` in the block with a file's or an argument's name."""
    try:
        yield
    except JtoolError as error:
        if str(error).startswith(f"{origin}: "):
            raise
        raise type(error)(f"{origin}: {error}") from None


def escape_formula(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if re.match(_FORMULA, name) else name


def unescape_formula(cell: str) -> str:
    """The inverse of `escape_formula`."""
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell

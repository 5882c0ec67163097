"""Which number in a file's name counts the cuts."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jtool.data.io.description import matches
from jtool.data.io.formats import suffix
from jtool.data.names import form
from jtool.errors import JtoolError, ambiguous

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = (
    rf"{_YEAR}([-_.]?){_MONTH}\1{_DAY}|{_DAY}([-_.]){_DAY}\2{_YEAR}|[0-3]\d([-.]){_MONTH}\3[0-3]\d"
)
_CLOCK = r"(?:[01]\d|2[0-3])(?:[-_.:h][0-5]\d(?:[-_.:m][0-5]\d)?|[0-5]\d[0-5]\d|(?<!00)[0-5]\d)"
_NO_COUNT = re.compile(
    rf"(?<!\d)(?:(?:{_DATE})(?:[-_ t]*{_CLOCK})?(?!\d)"
    r"|\d+(?:[.,p]\d+)? ?(?:k?hz|rpm|mm|um|µm|min|ms)(?![a-z]))"
    r"|(?<![a-z])(?:ch|chan|channel)[-_ ]?\d+",
    re.I,
)
_KEYWORDS = ("cut", "pass", "schnitt", "run")  # the last is the least sure
_OF_OTHER_THINGS = {"c", "t", "tool", "cutter", "v", "ver", "version", "rev", "take", "day", "part"}


class _Number(NamedTuple):
    digits: str
    word: str  # the one before it, or a keyword that it ends in
    span: tuple[int, int]
    is_apart: bool  # from any letter


class Numbered(NamedTuple):
    cuts: dict[int, Path]  # by rising number
    unnumbered: list[Path]
    foreign: dict[Path, int]  # named unlike the cuts, with the number that each may have


def stem(path: Path) -> str:
    """A file's name without its ending, which may be `.csv.gz`."""
    return path.name.removesuffix(path.name[len(path.name) - len(suffix(path)) :])


def without_dates(name: str) -> str:
    """`name`, with blanks for the numbers that count nothing: dates, times, sizes and channels."""
    return _NO_COUNT.sub(lambda match: " " * len(match[0]), name)


def is_named_as_a_cut(folder: Path) -> bool:
    return re.fullmatch(r"(cut|pass|schnitt)#", form(folder.name)) is not None


def number_files(files: Sequence[Path]) -> Numbered:
    """One tool's cuts: the commonest series of names, and the files that go on with it.

    A file in a folder such as `cut12` goes by that folder's name.
    """
    names = {
        path: path.parent.name if is_named_as_a_cut(path.parent) else stem(path) for path in files
    }
    numbers = {path: _numbers(names[path]) for path in files}
    unnumbered = [path for path in files if not numbers[path]]
    forms = {path: form(without_dates(names[path])) for path in files if numbers[path]}
    if not forms:
        return Numbered({}, unnumbered, {})
    counts = Counter(forms.values())
    keyed = {forms[p] for p in forms if any(number.word in _KEYWORDS[:-1] for number in numbers[p])}
    usual = max(counts, key=lambda shape: (counts[shape], shape in keyed))
    series = {path: numbers[path] for path in forms if forms[path] == usual}
    place = _counting_place(series)
    cuts = {path: own[place] for path, own in series.items()}
    counter, width = next(iter(cuts.values())), len(next(iter(series.values())))
    foreign = {}
    for path in forms.keys() - series.keys():
        own = numbers[path]
        alike = [number for number in own if number.word == counter.word]
        if len(alike) > 1 and len(own) == width:
            alike = [own[place]]
        if len(alike) == 1 and not any(number.word in ("tool", "cutter") for number in own):
            cuts[path] = alike[0]
        else:
            foreign[path] = int(own[-1].digits)
    ordered = {path: int(cuts[path].digits) for path in files if path in cuts}
    return Numbered(by_number(ordered), unnumbered, {p: foreign[p] for p in files if p in foreign})


def number_by_patterns(files: Sequence[Path], patterns: Sequence[str]) -> dict[int, Path]:
    """The files that are named like one of `patterns`, such as `T*_{cut}.csv`, by that number."""
    escaped = (re.escape(pattern).replace(r"\*", ".*?") for pattern in patterns)
    regexes = [re.compile(e.replace(r"\{cut\}", r"(?<!\d)(\d+)(?!\d)"), re.I) for e in escaped]
    found = {path: [m for r in regexes if (m := r.fullmatch(path.name))] for path in files}
    return by_number({path: int(own[0][1]) for path, own in found.items() if own})


def by_number(numbers: dict[Path, int]) -> dict[int, Path]:
    """The files by rising number, which no two may share."""
    cuts: dict[int, Path] = {}
    for path, number in numbers.items():
        if number >= 2**31:
            raise JtoolError(f"{path}: {number} is no cut number; name files like cut12.csv")
        if (first := cuts.setdefault(number, path)) != path:
            raise ambiguous(
                f"{first} and {path} are both cut {number}, but a cut needs one file with all its "
                "sensors, and a tool a folder of its own. Is one of them to be left out?",
                *(("ignore", [all_like(*pair)]) for pair in ((first, path), (path, first))),
            )
    return dict(sorted(cuts.items()))


def all_like(path: Path, other: Path) -> str:
    """An entry of `ignore` for this file and those like it, which spares the `other`."""
    own = [i for i, part in enumerate(path.parts) if other.parts[i : i + 1] != (part,)]
    if own[0] < len(path.parts) - 1:
        return "/".join(path.parts[own[0] - 1 : own[0] + 1])
    series = re.sub(r"\d+", "*", path.name)
    return f"{path.parent.name}/{path.name}" if matches(other, [series]) else series


def pattern_of(path: Path, number: int) -> str:
    """The entry of `cut_files` by which this file has this number."""
    own = [n for n in _numbers(stem(path)) if int(n.digits) == number]
    return _pattern(path, own[-1]) if own else path.name


def _pattern(path: Path, number: _Number) -> str:
    start, stop = number.span
    before, after = (re.sub(r"\d+", "*", part) for part in (stem(path)[:start], stem(path)[stop:]))
    return f"{before}{{cut}}{after}{suffix(path)}"


def _numbers(name: str) -> list[_Number]:
    text, found = without_dates(name), []
    for match in re.finditer(r"\d+", text):
        before, after = text[: match.start()].casefold(), text[match.end() :]
        letters = re.search(r"([^\W\d_]*?)([\W_]*(no|nr))?[\W_]*$", before)
        word = letters[1] if letters else ""
        word = next((key for key in _KEYWORDS if word.endswith(key)), word)
        is_apart = not (before[-1:].isalpha() or after[:1].isalpha())
        found.append(_Number(match[0], word, match.span(), is_apart))
    return found


def _counting_place(series: dict[Path, list[_Number]]) -> int:
    """Which of the numbers in a series of names counts the cuts."""
    path, first = next(iter(series.items()))
    values = [{int(own[i].digits) for own in series.values()} for i in range(len(first))]
    most = max(map(len, values))
    places = [i for i in range(len(first)) if len(values[i]) == most]

    def those(chosen: list[bool]) -> list[int]:
        return [i for i in places if chosen[i]] or places

    for keyword in _KEYWORDS[:-1]:
        places = those([number.word == keyword for number in first])
    places = those([number.word not in _OF_OTHER_THINGS for number in first])
    runs = [number.word == "run" for number in first]
    if most == 1:  # a lone name must get the number that it will have among others
        padded = [
            number.is_apart and re.fullmatch(r"0\d\d|00\d+", number.digits) for number in first
        ]
        places = those([run or bool(pad) for run, pad in zip(runs, padded, strict=True)])
        places = those([run or number.is_apart for run, number in zip(runs, first, strict=True)])
    else:
        places = those(runs)
    if any(values[i] != values[places[0]] for i in places) or (most > 1 and len(places) > 1):
        choices = (("cut_files", _pattern(path, first[i])) for i in places)
        raise ambiguous(f"{path}: which number in the name counts the cuts?", *choices)
    return places[0]

"""Which folders are tools, which files are cuts, and which number each cut has."""

import re
from collections import Counter
from pathlib import Path

from jtool.data.formats import SUFFIXES, suffix
from jtool.data.names import natural_key, words
from jtool.errors import JtoolError

_WEAR_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_WEAR_FILE = re.compile(r"(?:(.+)[-_ ])?wear|toolwear?(t\d+)", re.I)
_NOT_DATA = r"(note|readme|label|pred|prediction|feature|metric|result|summary|report)s?"
_NUMBER = re.compile(r"\d+(?!\d*k?hz)", re.I)
_JTOOL_TABLE = re.compile(rb"tool,cut,(rul_|wear_|state_|[^,\n]+\.)")
_WEAR_HEADER = re.compile(rb"\W*(tool\W+)?cut([,;\t](wear|vb|flute)[^,;\t\n]*)+\n", re.I)
_TEXT_BYTES = 1 << 16  # enough to get past any preamble


def entries(folder: Path) -> list[Path]:
    """A folder's contents in natural order, without hidden files and editors' lock files."""
    try:
        found = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__"))]
    except OSError as error:
        raise JtoolError(f"{folder}: {error.strerror}") from None
    return sorted(found, key=lambda path: (natural_key(path.name), path.name))


def tool_name(folder: Path) -> str:
    """The folder's name; HMoTP's `CuttingsignalsT01` is `T01`."""
    hmotp = re.fullmatch(r"cuttingsignals(t\d+)", folder.name, re.I)
    return hmotp[1].upper() if hmotp else folder.name.strip()


def tool_folders(root: Path) -> dict[Path, dict[int, Path]]:
    """The subfolders that hold cuts, each with its cuts. Run folders are not among them."""
    return {
        folder: cuts
        for folder in entries(root)
        if folder.is_dir()
        and folder.name != "lost+found"
        and not re.fullmatch(_NOT_DATA, words(folder.name))
        and not (folder / "metrics.json").exists()
        and (cuts := list_cuts(folder))
    }


def wear_file_owner(path: Path) -> str | None:
    """The tool that a wear file is named after: empty for `wear.csv`, None for any other file."""
    match = _WEAR_FILE.fullmatch(_stem(path, _WEAR_SUFFIXES))
    return match and (match[1] or match[2] or "")


def list_cuts(folder: Path) -> dict[int, Path]:
    """One tool's signal files by rising cut number, from `folder` and from `folder/<same name>`."""
    nested = folder / folder.name
    found = entries(folder) + (entries(nested) if folder.name and nested.is_dir() else [])
    files = _without_notes([path for path in found if is_cut(path)])
    # `wear_2.csv` is a label sheet beside `run1.csv`, but a cut among its own kind.
    files = [path for path in files if "wear" not in words(path.name).split()] or files
    if not files:
        return {}
    position = _number_position([_stem(path) for path in files], folder)
    cuts: dict[int, Path] = {}
    for path in files:
        numbers = _NUMBER.findall(_stem(path))
        number = int(numbers[min(position, len(numbers) - 1)])
        if number >= 2**31:
            raise JtoolError(f"{path}: {number} is no cut number; name files like cut12.csv")
        if cuts.setdefault(number, path) != path:
            raise JtoolError(f"{cuts[number]} and {path} are both cut {number}; rename or move one")
    return dict(sorted(cuts.items()))


def _stem(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> str:
    end = suffix(path)
    return path.name[: -len(end)] if end.removesuffix(".gz") in suffixes else ""


def _without_notes(files: list[Path]) -> list[Path]:
    """A `.txt` file is a cut only if it, or one named like it, holds rows of numbers."""
    texts = {path: _NUMBER.sub("", path.name) for path in files if suffix(path) == ".txt"}
    numeric: set[str] = set()
    for path, form in texts.items():
        if form not in numeric and _holds_numbers(path):
            numeric.add(form)
    return [path for path in files if path not in texts or texts[path] in numeric]


def _holds_numbers(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            lines = list(filter(bytes.strip, file.read(_TEXT_BYTES).splitlines()))[-3:]
    except OSError:
        return True
    digits = [len(re.findall(rb"\d", line)) - len(re.findall(rb"[A-Za-z]", line)) for line in lines]
    return sum(excess > 0 for excess in digits) >= 2


def is_cut(path: Path) -> bool:
    """Whether a file is a numbered recording, and not labels, notes or a table that jtool wrote."""
    stem = _stem(path)
    if not _NUMBER.search(stem) or wear_file_owner(path) is not None:
        return False
    if re.search(rf"^{_NOT_DATA}\d*\b|\b{_NOT_DATA}$", words(stem)) or path.is_dir():
        return False
    try:
        with path.open("rb", buffering=0) as file:
            start = file.read(128)
    except OSError:
        return True  # reading the cut will say what is wrong with it
    return not (_JTOOL_TABLE.match(start) or _WEAR_HEADER.match(start))


def _number_position(stems: list[str], folder: Path) -> int:
    """Which of the numbers in a name counts the cuts, judged by the commonest form of name."""
    forms = [_NUMBER.sub("\0", stem).lower() for stem in stems]
    form = Counter(forms).most_common(1)[0][0]
    alike = dict.fromkeys(stem for stem, f in zip(stems, forms, strict=True) if f == form)
    distinct = [len(set(column)) for column in zip(*map(_NUMBER.findall, alike), strict=True)]
    choices = [i for i, count in enumerate(distinct) if count == max(distinct)]
    texts = form.split("\0")
    before = [words(text) for text in texts]
    for word in ("cut", "pass", "run"):
        if named := [i for i in choices if before[i].endswith(word)]:
            return named[-1]
    if len(choices) > 1 and len(alike) > 1:
        raise JtoolError(
            f"{folder}: cannot tell which number in {next(iter(alike))!r} counts the cuts; "
            "put `cut` before it, as in cut12.csv"
        )
    # In a lone name, a number that touches a letter is a tool's or has a unit: T7_001_8000rpm.
    apart = [i for i in choices if not (texts[i][-1:] + texts[i + 1][:1]).strip("_-. ")]
    return (apart or choices)[-1]

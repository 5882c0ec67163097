"""LabVIEW's `.lvm`: delimited text in segments, each of which may repeat the header.

It goes through jtool's text reader, since `lvm_read` holds every cell as a Python object and
turns a damaged one into NaN.
"""

import re
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path

from jtool.data.io.columns.rates import rate_of_waveform
from jtool.data.io.formats.arrays import reading
from jtool.data.io.formats.text import TextRecording
from jtool.data.io.text.delimited import Asides, Sheet
from jtool.data.io.text.dialect import NUMBER
from jtool.data.io.text.instruments import sniff_signals
from jtool.errors import JtoolError

_HEAD_BYTES = (1 << 16, 1 << 20, 1 << 24)  # tried in turn, since special blocks may be large
_HEAD_ROWS = 100
_KIND = "LabVIEW text"
_SPECIAL = Asides(b"***Start_Special***", b"***End_Special***")
_NO_CHANNEL = ("", "X_Value")
_HEADER_LINE = re.compile(rb"\n[A-Za-z*][^\r\n]*")


def open_file(path: Path, stack: ExitStack) -> TextRecording:
    at, start, head = _head(path)
    separator = chr(head[at][len("X_Value")])
    steps = [line.strip() for line in head[:at] if line.startswith(b"Delta_X")][-1:]
    tidy = partial(_without_headers, repeated=[head[at].strip(), *steps])
    top = [head[at], *islice(filter(_is_row, head[at + 1 :]), _HEAD_ROWS)]
    lines = [line.decode("cp1252", "replace") for line in top]
    with reading(_KIND):
        dialect = sniff_signals(lines, separator)._replace(skip=at + 1)
    if not any(dialect.names):
        raise JtoolError("cannot tell its channels' names from its data")
    sheet = Sheet(path, dialect, start, errors="replace", tidy=tidy, asides=_SPECIAL)
    named = {i: name for i, name in enumerate(dialect.names) if name != "Comment"}
    numeric = [i for i in named if any(dialect.sample[i])]
    empty = tuple(name for i, name in named.items() if i not in numeric and name not in _NO_CHANNEL)
    cells = b"".join(steps).decode("ascii", "replace").split(separator)
    rates = {
        rate_of_waveform(float(cell.replace(",", ".")))
        for i, cell in enumerate(cells)
        if i in numeric and NUMBER.fullmatch(cell)
    }
    rates.discard(None)
    if len(rates) > 1:
        raise JtoolError("its channels have different sample rates; save one rate per file")
    # Delta_X is rounded, and only nominal where the times themselves were written.
    return TextRecording(sheet, numeric, rates.pop() if rates and 0 not in numeric else None, empty)


def _head(path: Path) -> tuple[int, int, list[bytes]]:
    """The line that names the channels, the bytes up to its end, and the first lines."""
    for size in _HEAD_BYTES:
        with reading(_KIND), path.open("rb") as file:
            top = file.read(size)
        top = top if b"\n" in top else top.replace(b"\r", b"\n")
        head = BytesIO(_SPECIAL.blank(top, False)[0]).readlines()
        at = next((i for i, line in enumerate(head) if re.match(rb"X_Value[\t,]", line)), None)
        if len(top) < size or (at is not None and sum(map(_is_row, head[at:])) > _HEAD_ROWS):
            break
    if at is None:
        raise JtoolError("not a LabVIEW measurement file: no line starts with X_Value")
    return at, sum(map(len, islice(BytesIO(top), at + 1))), head


def _is_row(line: bytes) -> bool:
    return bool(line.strip()) and not _HEADER_LINE.match(b"\n" + line)


def _without_headers(block: bytes, repeated: list[bytes]) -> bytes:
    """Blank the later segments' headers, which must describe the same channels."""

    def blank(match: re.Match[bytes]) -> bytes:
        line = match[0].strip()
        if line.startswith((b"X_Value", b"Delta_X")) and line not in repeated:
            raise JtoolError("its segments differ in channels or sample rate; save one per file")
        return b"\n"

    return _HEADER_LINE.sub(blank, b"\n" + block)[1:]

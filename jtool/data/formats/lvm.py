"""LabVIEW's `.lvm`: delimited text in segments, each of which may repeat the header.

It goes through jtool's text reader, since `lvm_read` holds every cell as a Python object and
turns a damaged one into NaN.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from jtool.data.delimited import Sheet, read_head
from jtool.data.dialect import NUMBER, sniff_signals
from jtool.data.formats.text import TextRecording
from jtool.data.rates import rate_of_step
from jtool.errors import JtoolError

_HEAD_LINES = 1000
_HEADER_LINE = re.compile(rb"\n[A-Za-z*][^\r\n]*")


@contextmanager
def open_file(path: Path) -> Iterator[TextRecording]:
    head = read_head(path, _HEAD_LINES)
    at = next((i for i, line in enumerate(head) if re.match(rb"X_Value[\t,]", line)), None)
    if at is None:
        raise JtoolError("not a LabVIEW measurement file: no line starts with X_Value")
    separator = chr(head[at][len("X_Value")])
    steps = [line.strip() for line in head[:at] if line.startswith(b"Delta_X")][-1:]
    tidy = partial(_without_headers, repeated=[head[at].strip(), *steps])
    top = b"\n" * at + head[at] + tidy(b"".join(head[at + 1 : at + 100]))
    lines = [line.decode("cp1252", "replace") for line in top.splitlines(keepends=True)]
    dialect = sniff_signals(lines, separator)
    if not any(dialect.names):
        raise JtoolError("cannot tell its channels' names from its data")
    sheet = Sheet(path, dialect, sum(map(len, head[: at + 1])), errors="replace", tidy=tidy)
    numeric = [
        i for i, name in enumerate(dialect.names) if name != "Comment" and any(dialect.sample[i])
    ]
    cells = b"".join(steps).decode("ascii", "replace").split(separator)
    rates = {
        rate_of_step(float(cell.replace(",", ".")))
        for i, cell in enumerate(cells)
        if i in numeric and NUMBER.fullmatch(cell)
    }
    if len(rates) > 1:
        raise JtoolError("its channels have different sample rates; save one rate per file")
    # Delta_X is rounded, and only nominal where the times themselves were written.
    yield TextRecording(sheet, numeric, rates.pop() if rates and 0 not in numeric else None)


def _without_headers(block: bytes, repeated: list[bytes]) -> bytes:
    """Blank the later segments' headers, which must describe the same channels."""

    def blank(match: re.Match[bytes]) -> bytes:
        line = match[0].strip()
        if line.startswith((b"X_Value", b"Delta_X")) and line not in repeated:
            raise JtoolError("its segments differ in channels or sample rate; save one per file")
        return b"\n"

    return _HEADER_LINE.sub(blank, b"\n" + block)[1:]

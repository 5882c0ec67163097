"""The structure of a `.mat` file before version 7.3, checked before SciPy reads it.

SciPy's compiled reader trusts the types and sizes in a file, and damaged ones crash the process.
The checks visit a variable's elements in the order in which that reader does. The layout is that
of MathWorks' "MAT-File Format".
"""

import io
import math
import os
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from jtool.data.io import limits
from jtool.errors import JtoolError

_HEADER_BYTES = 128
_PIECE_BYTES = 1 << 16
_MAX_DEPTH = 100  # of structs and cells within each other
# The types of elements, with the bytes of one value.
_NUMBERS = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8}
_VALUES = _NUMBERS | {16: 1, 17: 2, 18: 4}  # and UTF-8, -16 and -32
_MATRIX, _COMPRESSED = 14, 15
# The classes of arrays. Those from 6 to 15 hold numbers.
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 1 << 11  # a flag beside the class
_VERSION_4_BYTES = (8, 4, 4, 2, 2, 1)  # of one value, by the tens of a variable's type


def checked_variables(file: IO[bytes]) -> Iterator[io.BytesIO]:
    """Each variable of a file of versions 5 to 7, unzipped and sound, as a file of its own."""
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    order = "<" if header.endswith(b"IM") else ">"
    places = [*_places(file, order)]
    limits.check_size(sum(size for *_, size in places), 8 * limits.MAX_VALUES, "bytes")
    values = 0
    for start, stop, is_zipped, size in places:
        alone = io.BytesIO()
        alone.write(header)
        for piece in _pieces(file, start, stop, is_zipped):
            if alone.write(piece) and alone.tell() > _HEADER_BYTES + 8 + size:
                raise _damaged(start, "holds more than it declares")
        with alone.getbuffer() as view:
            limits.check_size(values := values + _Variable(view, order, start).check())
        yield alone


def check_version_4(file: IO[bytes]) -> None:
    """Refuse a file of version 4 whose variables do not follow each other up to its end."""
    end, at, values = file.seek(0, os.SEEK_END), file.seek(0), 0
    order = "<" if 0 <= int.from_bytes(file.read(4), "little") < 1000 else ">"
    while file.seek(at) < end:
        kind, rows, columns, is_complex, name = struct.unpack(f"{order}5I", file.read(20))
        precision, form = divmod(kind - (1000 if order == ">" else 0), 10)
        if not 0 <= precision < len(_VERSION_4_BYTES) or form > 2 or is_complex > 1:
            raise _damaged(at, "is of no known type")
        parts = 2 if is_complex and form != 2 else 1  # a sparse matrix has a column for that
        size = 20 + name + rows * columns * parts * _VERSION_4_BYTES[precision]
        if at + size > end:
            raise _damaged(at, "runs past the end of the file")
        limits.check_size(values := values + rows * columns)
        at += size


def _places(file: IO[bytes], order: str) -> Iterator[tuple[int, int, bool, int]]:
    """Where each variable starts and stops, whether it is zipped, and its size unzipped."""
    end, start = file.seek(0, os.SEEK_END), _HEADER_BYTES
    while file.seek(start) < end:
        kind, size = struct.unpack(f"{order}II", file.read(8).ljust(8))
        if (stop := start + 8 + size) > end:
            raise _damaged(start, "runs past the end of the file")
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(file.read(1024), 8)
            _, size = struct.unpack(f"{order}II", tag)
        yield start, stop, kind == _COMPRESSED, size
        start = stop


def _pieces(file: IO[bytes], start: int, stop: int, is_zipped: bool) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for at in range(file.seek(start + 8 * is_zipped), stop, _PIECE_BYTES):
        piece = file.read(min(_PIECE_BYTES, stop - at))
        yield inflater.decompress(piece) if is_zipped else piece


class _Variable:
    """A walk through one variable's elements."""

    def __init__(self, view: memoryview, order: str, start: int) -> None:
        self._view, self._order, self._start, self._at = view, order, start, _HEADER_BYTES

    def check(self) -> int:
        """The number of values in it."""
        values = self._array(0)
        self._require(len(self._view) - self._at < 8, "holds more than it declares")
        return values

    def _array(self, depth: int) -> int:
        kind, size = self._pair()
        self._require(kind == _MATRIX and depth < _MAX_DEPTH, "has a part that is no array")
        if depth and not size:
            return 0
        self._pair()
        flags, _ = self._pair()
        kind, parts = flags & 0xFF, 2 if flags & _COMPLEX else 1
        if kind == _OPAQUE:  # which has three names, and no shape
            for _ in range(3):
                self._element()
            return self._array(depth + 1)
        shape = self._integers()
        self._require(len(shape) >= 2 and min(shape) >= 0, "has an impossible shape")
        count = math.prod(shape)
        self._element()  # its name
        if kind == _FUNCTION:
            return self._array(depth + 1)
        if kind in (_CELL, _STRUCT, _OBJECT):
            fields = 1 if kind == _CELL else self._fields(kind)
            self._require(fields or count <= len(self._view), "has an impossible shape")
            return sum(self._array(depth + 1) for _ in range(count * fields))
        if kind == _SPARSE:
            return sum(self._element()[0] for _ in range(2 + parts))
        if kind == _CHAR:  # which may have a shape but no characters
            fits = count <= (self._element()[0] or len(self._view))
        else:
            self._require(6 <= kind <= 15, "is of no known class")
            fits = all(self._element()[0] == count for _ in range(parts))
        self._require(fits, "does not have as many values as its shape says")
        return count

    def _fields(self, kind: int) -> int:
        """The number of a struct's fields, whose names are padded to one length."""
        if kind == _OBJECT:
            self._element()  # the name of its class
        lengths, (count, _) = self._integers(), self._element()
        self._require(len(lengths) == 1 and lengths[0] > 0, "has fields without names")
        return count // lengths[0]

    def _integers(self) -> tuple[int, ...]:
        count, at = self._element({5: 4, 6: 4})
        self._require(count <= 32, "has an impossible shape")
        return struct.unpack_from(f"{self._order}{count}i", self._view, at)

    def _element(self, kinds: dict[int, int] = _VALUES) -> tuple[int, int]:
        """Step over a list of values. Gives their number and where they start."""
        kind, size = self._pair()
        start = self._at
        if kind >> 16:  # up to four bytes lie in the tag itself
            kind, size, start = kind & 0xFFFF, kind >> 16, start - 4
            self._require(size <= 4, "has a part of an impossible size")
        else:
            self._require(start + size <= len(self._view), "ends too early")
            self._at += size + -size % 8
        self._require(kind in kinds, "has a part of no known type")
        return size // kinds[kind], start

    def _pair(self) -> tuple[int, ...]:
        self._at += 8
        self._require(self._at <= len(self._view), "ends too early")
        return struct.unpack_from(f"{self._order}II", self._view, self._at - 8)

    def _require(self, holds: object, fault: str) -> None:
        if not holds:
            raise _damaged(self._start, fault)


def _damaged(start: int, fault: str) -> JtoolError:
    return JtoolError(f"is damaged: the variable at byte {start:,} {fault}")

"""WAV: a column per channel, with whole numbers scaled so that full scale is 1.

SciPy decodes the samples. It loads a file whole, so it is given a slice of the data at a time.
"""

import io
import os
import re
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from scipy.io import wavfile

from jtool.data.io.formats.arrays import Array, ArrayRecording, reading
from jtool.errors import JtoolError

_KIND = "WAV"
_BYTE_ORDERS = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
# What FFmpeg, SoX, arecord and others give as the data's size until they know it.
_OPEN_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)
_FORMAT_BYTES = 1024  # far more than any format takes


def open_file(path: Path, stack: ExitStack) -> ArrayRecording:
    with reading(_KIND):
        wave = _Wave(stack.enter_context(path.open("rb")))
    arrays = [
        Array(("",), wave.load, i, (wave.frames,), np.dtype(float), float(wave.rate) or None)
        for i in range(wave.channels)
    ]
    return ArrayRecording(_KIND, arrays, {}, unfinished=wave.unfinished)


class _Wave:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, file.seek(0, os.SEEK_END)
        file.seek(0)
        top = file.read(12)
        if top[:4] not in _BYTE_ORDERS or top[8:] != b"WAVE":
            raise JtoolError("is no WAV file: it does not start with RIFF and WAVE")
        self._order = _BYTE_ORDERS[top[:4]]
        self._format, size = self._find_data()
        self._start = file.tell()
        _, self.channels, self.rate, _, self._frame_bytes = struct.unpack_from(
            f"{self._order}HHIIH", self._format
        )
        if not self.channels or not self._frame_bytes or self._frame_bytes % self.channels:
            raise JtoolError(f"has {self.channels} channels in {self._frame_bytes} bytes a frame")
        there = self._end - self._start
        is_closed = size <= there and self._ends_data(self._start + size, size % 2)
        if size in _OPEN_SIZES and not is_closed:
            size, is_closed = there, True
        self.frames = min(size, there) // self._frame_bytes
        self.unfinished = ""
        if not is_closed or size % self._frame_bytes:
            self.unfinished = (
                f"has {there:,} bytes for samples, which do not fit its header's {size:,} "
                f"in frames of {self._frame_bytes}; it was not written to the end"
            )

    def load(self, channels: Sequence[int], span: slice) -> list[np.ndarray]:
        self._file.seek(self._start + span.start * self._frame_bytes)
        data = self._file.read((span.stop - span.start) * self._frame_bytes)
        body = b"WAVE" + self._chunk(b"fmt ", self._format) + self._chunk(b"data", data)
        piece = self._chunk(b"RIFF" if self._order == "<" else b"RIFX", body)
        samples = wavfile.read(io.BytesIO(piece))[1].reshape(-1, self.channels)
        if samples.dtype.kind != "f":  # SciPy puts 24 bits at the top of 32, and 8 have no sign
            samples = samples / 2 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
        return [samples[None, :, i] for i in channels]

    def _find_data(self) -> tuple[bytes, int]:
        """Go to the first sample. Gives the chunk that describes the samples, and their size."""
        small: dict[bytes, bytes] = {}
        while len(tag := self._file.read(8)) == 8:
            name, size = struct.unpack(f"{self._order}4sI", tag)
            if name == b"data" and b"fmt " in small:
                if b"ds64" in small:  # where RF64 keeps the sizes past 4 GB
                    size = struct.unpack_from("<8xQ", small[b"ds64"])[0]
                return small[b"fmt "], size
            after = self._file.tell() + size + size % 2
            if name in (b"fmt ", b"ds64"):
                small[name] = self._file.read(min(size, _FORMAT_BYTES))
            self._file.seek(after)
        raise JtoolError("ends before its samples begin")

    def _ends_data(self, at: int, padding: int) -> bool:
        """Whether the file ends here, or goes on with a chunk or a tag and not with samples."""
        self._file.seek(at + padding)
        tag = self._file.read(8)
        if not tag or tag.startswith((b"ID3", b"TAG")):
            return True
        if not re.fullmatch(rb"[\w ]{4}.{4}", tag, re.S):
            return False
        return at + 8 + struct.unpack(f"{self._order}4xI", tag)[0] <= self._end

    def _chunk(self, name: bytes, content: bytes) -> bytes:
        size = struct.pack(f"{self._order}I", len(content))
        return b"".join([name, size, content, b"\0" * (len(content) % 2)])

"""MATLAB's `.mat`: vectors and matrices, also inside structs."""

import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.io import matlab

from jtool.data import limits
from jtool.data.formats.arrays import ArrayRecording, fields, reading

_COMPRESSED = 15  # the type of a data element


@contextmanager
def open_file(path: Path) -> Iterator[ArrayRecording]:
    with reading("a MATLAB file"), path.open("rb") as file:
        version, _ = matlab.matfile_version(file)
        if version == 2:
            from jtool.data.formats import hdf5

            with hdf5.open_file(path) as recording:
                yield recording
            return
        limits.check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)))
        if version == 1:  # a struct's shape does not tell how much it holds
            limits.check_size(sum(_variable_bytes(file)), 8 * limits.MAX_VALUES, "bytes")
        variables = matlab.loadmat(file, simplify_cells=True)
        leaves = {
            name: np.asarray(value)
            for key in variables
            if not key.startswith("__")
            for name, value in _leaves((key,), variables[key])
        }
        arrays = [array for name, value in leaves.items() for array in fields(name, value)]
        small = {n[-1]: v for n, v in leaves.items() if v.size <= limits.MAX_SENSORS}
        yield ArrayRecording(arrays, small)


def _leaves(name: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, list):  # an array of structs
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves((*name, str(key)), inner)
    elif not isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction):
        yield name, value


def _variable_bytes(file: IO[bytes]) -> Iterator[int]:
    """Each variable's size once unzipped, from the tag that it starts with."""
    file.seek(126)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while len(raw := file.read(tag.size)) == tag.size:
        kind, size = tag.unpack(raw)
        end = file.tell() + size
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))
        yield size
        file.seek(end)

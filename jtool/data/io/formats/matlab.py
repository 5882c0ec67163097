"""MATLAB's `.mat`: vectors and matrices, also inside structs."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from jtool.data.io import limits
from jtool.data.io.formats.arrays import ArrayRecording, fields, reading
from jtool.data.io.formats.mat_elements import check_version_4, checked_variables
from jtool.data.names import named
from jtool.errors import JtoolError

_KIND = "a MATLAB file"
_VERSION_4, _VERSION_7_3 = 0, 2  # as SciPy numbers them


def variables(path: Path) -> dict[str, Any]:
    """The variables of a file before version 7.3, as `loadmat(simplify_cells=True)` gives them.

    SciPy's own entries, such as `__header__`, are left out. Any error names the file.
    """
    with named(path), reading(_KIND), path.open("rb") as file:
        version = _version(path)
        if version == _VERSION_7_3:
            raise JtoolError("is of MATLAB's version 7.3; save it with -v7")
        if version == _VERSION_4:
            check_version_4(file)
        found: dict[str, Any] = {}
        for part in [file] if version == _VERSION_4 else checked_variables(file):
            found |= matlab.loadmat(part, simplify_cells=True)
    return {name: value for name, value in found.items() if not name.startswith("__")}


def open_file(path: Path, stack: ExitStack) -> ArrayRecording:
    if _version(path) == _VERSION_7_3:
        from jtool.data.io.formats import hdf5

        return hdf5.open_file(path, stack, matlab=True)
    arrays, settings, skipped = [], {}, []
    with reading(_KIND):
        for name, value in _leaves((), variables(path)):
            if _is_unread(value):
                # SciPy has no name for an object such as a table.
                skipped.append("a MATLAB object" if name == ("None",) else "/".join(name))
                continue
            arrays += fields(name, value := np.asarray(value))
            if value.size <= limits.MAX_SENSORS:
                settings[name[-1]] = value
        return ArrayRecording(_KIND, arrays, settings, skipped=skipped)


def _version(path: Path) -> int:
    with reading(_KIND), path.open("rb") as file:
        return matlab.matfile_version(file)[0]


def _leaves(name: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, list):  # an array of structs
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves((*name, str(key)), inner)
    elif not isinstance(value, matlab.MatlabFunction):
        yield name, value


def _is_unread(value: Any) -> bool:
    """Whether this is an object, a sparse matrix, or a cell array of more than texts."""
    if isinstance(value, matlab.MatlabOpaque | matlab.MatlabObject) or sparse.issparse(value):
        return True
    is_cell = isinstance(value, np.ndarray) and value.dtype == object
    return is_cell and not all(isinstance(c, str) or np.shape(c) == (0,) for c in value.flat)

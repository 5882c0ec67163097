"""HDF5, which includes MATLAB's version 7.3. Nothing outside the file is read."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from jtool.data.io.formats.arrays import ArrayRecording, fields, rate_in_settings, reading
from jtool.data.io.limits import MAX_SENSORS
from jtool.errors import JtoolError

_SETTING_BYTES = 256 * MAX_SENSORS
_MATLAB_TEXT = (b"char", b"string")
_KIND = "HDF5"


def open_file(path: Path, stack: ExitStack, *, matlab: bool = False) -> ArrayRecording:
    with reading(_KIND):
        return _recording(stack.enter_context(h5py.File(path, "r", locking=False)), matlab)


def _recording(file: h5py.File, matlab: bool) -> ArrayRecording:
    arrays, settings, skipped = [], _attributes(file, matlab), []
    for name, item in _contents(file).items():
        own = _attributes(item, matlab)
        if "pandas_type" in own:
            raise JtoolError("is in the private layout of pandas; save it with to_parquet")
        settings |= own
        if "MATLAB_sparse" in own:
            skipped.append(name)
        if "MATLAB_sparse" in item.parent.attrs:  # its values, rows and columns
            continue
        if not isinstance(item, h5py.Dataset) or own.get("MATLAB_class") in _MATLAB_TEXT:
            continue
        if item.external or item.is_virtual:
            raise _outside(name)
        steps = tuple(name.split("/"))
        if item.size and item.nbytes <= _SETTING_BYTES and not item.dtype.names:
            settings[steps[-1]] = _value(item)
        is_cell = own.get("MATLAB_class") == b"cell" and "MATLAB_empty" not in own
        if "MATLAB_object_decode" in own or (
            is_cell and len(settings.get(steps[-1], ())) < item.size
        ):
            skipped.append(name)
        elif "MATLAB_empty" not in own:
            rate, is_logical = rate_in_settings(own), own.get("MATLAB_class") == b"logical"
            arrays += [
                array._replace(rate=rate, dtype=np.dtype(bool) if is_logical else array.dtype)
                for array in fields(steps, item)
            ]
    return ArrayRecording(_KIND, arrays, settings, skipped=skipped)


def _attributes(item: Any, matlab: bool) -> dict[str, Any]:
    """An item's attributes, but not the `MATLAB_fields` of a struct.

    That is the only value of variable length in MATLAB's files. It is not needed, and HDF5 loops
    forever if the heap that holds it is damaged.
    """
    attrs = item.attrs
    return {key: attrs[key] for key in attrs if not (matlab and attrs.get_id(key).dtype.hasobject)}


def _contents(file: h5py.File) -> dict[str, Any]:
    """The groups and data sets by path, without MATLAB's own."""
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            raise _outside(name)
    return {
        name: file[name]
        for name, link in links.items()
        if isinstance(link, h5py.HardLink) and not name.startswith("#")
    }


def _value(item: h5py.Dataset) -> Any:
    """A small data set's value. MATLAB keeps a cell array's texts elsewhere in the file."""
    if item.attrs.get("MATLAB_class") != b"cell" or "MATLAB_empty" in item.attrs:
        return item[()]
    cells = [item.file[reference] for reference in item[()].flat]
    return [
        cell[()].tobytes().decode("utf-16-le")
        for cell in cells
        if cell.attrs.get("MATLAB_class") == b"char"
        and cell.nbytes <= _SETTING_BYTES
        and not (cell.external or cell.is_virtual)
    ]


def _outside(name: str) -> JtoolError:
    return JtoolError(f"{name!r} points into another file, which is not followed; copy its data in")

"""Traced programs on disk. JAX keeps compiled ones, but must trace a function again to find them.

They are kept if `JTOOL_KEEP_TRACES` is 1, as it is under the `jtool` command. A program that
imports jtool could have replaced parts of it, which no file's name would tell.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax

from jtool._cpu.switch import allowed
from jtool.paths import atomic, cache_dir
from jtool.provenance import jtool_code

MOST_FILES = 1000  # of some ten kilobytes each; the oldest go first


def are_kept() -> bool:
    """Not with several devices, since an export is tied to their number."""
    return os.environ.get("JTOOL_KEEP_TRACES") == "1" and jax.device_count() == 1


def traced_once(name: str, function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)` inside a trace. `name` must change with all else that it depends on.

    It takes and gives arrays in dicts, lists, tuples and named tuples.
    """
    leaves, structure = jax.tree.flatten(arrays)
    types = structure, [*map(jax.typeof, leaves)]
    facts = name, types, jax.default_backend(), allowed(), jax.config.values
    path = cache_dir("traces") / hashlib.sha256(f"{_code()}{facts}".encode()).hexdigest()
    if (found := _read(path)) is None:
        results = []

        def flat(*leaves: Any) -> list[Any]:
            results.append(function(*jax.tree.unflatten(structure, leaves)))
            return jax.tree.leaves(results[0])

        flat.__name__ = "traced"
        program = jax.export.export(jax.jit(flat))(*leaves)
        found = _outline(results[0]), program
        _write(path, json.dumps(found[0]).encode() + b"\n" + program.serialize())
    outline, program = found
    return _filled(outline, iter(program.call(*leaves)))


@cache
def _code() -> str:
    return json.dumps(jtool_code(), sort_keys=True)


def _read(path: Path) -> tuple[Any, jax.export.Exported] | None:
    """None for a file that is missing or damaged."""
    with suppress(OSError, ValueError):
        checksum, content = path.read_bytes().split(b"\n", 1)
        if checksum == _checksum(content):
            outline, program = content.split(b"\n", 1)
            return json.loads(outline), jax.export.deserialize(bytearray(program))
    return None


def _write(path: Path, content: bytes) -> None:
    with suppress(OSError):  # the program is then traced again next time
        with atomic(path) as partial:
            partial.write_bytes(_checksum(content) + b"\n" + content)
        if len(files := list(path.parent.iterdir())) > MOST_FILES:
            for old in sorted(files, key=os.path.getmtime)[: -MOST_FILES // 2]:
                old.unlink()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _outline(tree: Any) -> Any:
    """A tree without its arrays, for JSON: 0 for an array, or a container's type and its parts."""
    if isinstance(tree, dict):
        return {key: _outline(tree[key]) for key in sorted(tree)}
    if isinstance(tree, tuple | list):
        return [type(tree).__module__, type(tree).__name__, *map(_outline, tree)]
    return None if tree is None else 0


def _filled(outline: Any, leaves: Any) -> Any:
    """The inverse of `_outline`, with the arrays from the iterator `leaves`."""
    if isinstance(outline, dict):
        return {key: _filled(part, leaves) for key, part in outline.items()}
    if isinstance(outline, list):
        kind = getattr(sys.modules[outline[0]], outline[1])
        return getattr(kind, "_make", kind)([_filled(part, leaves) for part in outline[2:]])
    return None if outline is None else next(leaves)

"""Importing what a config names as "package.module:name" or "path/to/file.py:name"."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from jtool.errors import JtoolError, unknown
from jtool.provenance import Code, module_code


def import_named(path: str, role: str, kind: str, is_kind: Callable[[Any], bool]) -> Any:
    """The object at `path`. This runs the user's code.

    Errors call it "the `role`", and offer the nearest name of that `kind` for a mistyped one.
    """
    source, _, name = path.rpartition(":")
    module = _import_module(path, role)
    if not hasattr(module, name):
        names = [key for key, value in vars(module).items() if is_kind(value)]
        raise JtoolError(f"{source}: {unknown(kind, name, names)}")
    return getattr(module, name)


def code_of(path: str, role: str) -> Code:
    """The code of the module that `import_named` takes its object from, with all it imports."""
    return module_code(_import_module(path, role))


def absolute(path: str) -> str:
    """`path` in a form that finds the same file from any working folder."""
    source, _, name = path.rpartition(":")
    if not source.endswith(".py"):
        return path
    try:
        return f"{Path(source).expanduser().resolve()}:{name}"
    except RuntimeError as error:  # an unknown user's home, or a loop of links
        raise JtoolError(f"{source}: {error}") from None


def _import_module(path: str, role: str) -> ModuleType:
    try:
        source = absolute(path).rpartition(":")[0]
        is_file = source.endswith(".py")
        module = _import_file(source) if is_file else importlib.import_module(source)
    except Exception as error:  # the user's code can raise anything
        cause = f"{type(error).__name__}: {error}"
        raise JtoolError(f"the {role} {path} cannot be imported: {cause}") from error
    _note_as_imported(module)
    return module


@cache
def _note_as_imported(module: ModuleType) -> None:
    """Look at the code once now, so that a later edit is not taken for what this process runs."""
    module_code(module)


@cache
def _import_file(file: str) -> ModuleType:
    """The file as a module named after its path, so that it hides no other."""
    loader = SourceFileLoader(file.replace(".", "_"), file)
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = loader.path
    loader.exec_module(module)
    return module

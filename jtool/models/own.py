"""A user's own encoder: importing its class, and holding its output to the contract."""

import dataclasses
import importlib
import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import flax.linen as nn
from jaxtyping import Array, Float

from jtool.errors import JtoolError, unknown
from jtool.graphs import DenseGraphs
from jtool.provenance import Code, module_code


def import_encoder(path: str) -> type[nn.Module]:
    """The class at "package.module:Class" or "path/to/file.py:Class". This runs that code."""
    source, _, name = path.rpartition(":")
    module = _import_module(path)
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if _is_flax_class(value)]
        raise JtoolError(f"{source}: {unknown('class', name, classes)}")
    found = getattr(module, name)
    if not _is_flax_class(found):
        raise JtoolError(f"the encoder {path} is not a Flax module: subclass flax.linen.Module")
    if "width" not in {field.name for field in dataclasses.fields(found)}:
        raise JtoolError(f"the encoder {path} needs the field `width: int`")
    return found


def encoder_code(path: str) -> Code:
    """The code of the module that `import_encoder` takes its class from, with all it imports."""
    return module_code(_import_module(path))


def embed(encoder: nn.Module, graphs: DenseGraphs, *, train: bool) -> Float[Array, "graph width"]:
    """A bound encoder's output, which must have one row for each graph."""
    output = encoder(graphs, train=train)
    shape: tuple[int, ...] = getattr(output, "shape", ())
    if len(shape) != 2 or shape[0] != len(graphs.nodes):
        raise JtoolError(
            f"the encoder {type(encoder).__name__} must return a [graph, width] array, "
            f"but gave {shape or type(output).__name__} for {len(graphs.nodes)} graphs"
        )
    return output


def _import_module(path: str) -> ModuleType:
    source = path.rpartition(":")[0]
    try:
        if source.endswith(".py"):
            module = _import_file(Path(source).expanduser().resolve())
        else:
            module = importlib.import_module(source)
    except Exception as error:  # the user's code can raise anything
        cause = f"{type(error).__name__}: {error}"
        raise JtoolError(f"the encoder {path} cannot be imported: {cause}") from error
    _note_as_imported(module)
    return module


@cache
def _note_as_imported(module: ModuleType) -> None:
    """Look at the code once now, so that a later edit is not taken for what this process runs."""
    module_code(module)


def _is_flax_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, nn.Module)


@cache
def _import_file(file: Path) -> ModuleType:
    """The file as a module named after its path, so that it hides no other."""
    loader = SourceFileLoader(str(file).replace(".", "_"), str(file))
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = loader.path
    loader.exec_module(module)
    return module

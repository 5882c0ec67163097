"""A user's own encoder: importing its class, and holding its output to the contract."""

import dataclasses

import flax.linen as nn
from jaxtyping import Array, Float

from jtool.errors import JtoolError
from jtool.graphs import DenseGraphs
from jtool.provenance import Code
from jtool.user_code import code_of, import_named


def import_encoder(path: str) -> type[nn.Module]:
    """The class at "package.module:Class" or "path/to/file.py:Class". This runs that code."""
    found = import_named(path, "encoder", "class", _is_flax_class)
    if not _is_flax_class(found):
        raise JtoolError(f"the encoder {path} is not a Flax module: subclass flax.linen.Module")
    if "width" not in {field.name for field in dataclasses.fields(found)}:
        raise JtoolError(f"the encoder {path} needs the field `width: int`")
    return found


def encoder_code(path: str) -> Code:
    """The code of the module that `import_encoder` takes its class from, with all it imports."""
    return code_of(path, "encoder")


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


def _is_flax_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, nn.Module)

"""A user's own feature functions: calling them, and holding their output to the contract."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jtool.errors import JtoolError
from jtool.features.names import OWN
from jtool.features.settings import OWN_ROLE
from jtool.user_code import import_named

Own = str | Callable[..., Any]  # a function, or "file.py:function" or "module:function"


def own_features(functions: Sequence[Own], frames: Array, sample_rate: Any) -> Array:
    """`[frame, sensor, sample]` → `[frame, sensor, feature]`."""

    def of_signal(signal: Array) -> Array:
        return jnp.concatenate([part for _, part in _parts(functions, signal, sample_rate)])

    return jax.vmap(jax.vmap(of_signal))(frames)


def own_names(functions: Sequence[Own], frame: int, sample_rate: float | None) -> tuple[str, ...]:
    """The names of `own_features`' columns. A sample rate that is not known is traced."""
    found: list[str] = []

    def note(signal: Array, traced_rate: Array) -> None:
        for names, _ in _parts(functions, signal, sample_rate or traced_rate):
            found.extend(names)

    jax.eval_shape(note, jax.ShapeDtypeStruct((frame,), jnp.float32), 1.0)
    folded = [name.casefold() for name in found]
    if twice := next((name for name in found if folded.count(name.casefold()) > 1), None):
        raise JtoolError(f"two of your own features are named {twice}; rename one")
    return tuple(found)


def _parts(functions: Sequence[Own], signal: Array, rate: Any) -> list[tuple[list[str], Array]]:
    """The names and the values `[feature]` of everything that the functions return."""
    parts = []
    for own in functions:
        label = own if isinstance(own, str) else getattr(own, "__name__", "function")
        function = (
            import_named(own, OWN_ROLE, "function", callable) if isinstance(own, str) else own
        )
        try:
            output = function(signal, rate)
        except Exception as error:  # the user's code can raise anything
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise JtoolError(
                f"the {OWN_ROLE} {label} fails as function(signal, sample_rate) under jit: {cause}"
            ) from error
        named = output if isinstance(output, Mapping) and output else {label.split(":")[-1]: output}
        for key, value in named.items():
            values = _real_vector(value, label)
            name = OWN + re.sub(r"\W+", "_", str(key))
            names = [f"{name}_{i}" for i in range(values.size)] if values.ndim else [name]
            parts.append((names, values.ravel()))
    return parts


def _real_vector(value: Any, label: str) -> Array:
    try:
        values = jnp.asarray(value)
    except (TypeError, ValueError):
        gave = type(value).__name__
    else:
        if values.ndim <= 1 and values.size and not jnp.iscomplexobj(values):
            return values.astype(jnp.float32)
        gave = f"{values.dtype} of shape {values.shape}"
    raise JtoolError(
        f"the {OWN_ROLE} {label} must return a real number, a vector or a dict of those, "
        f"but gave {gave}"
    )

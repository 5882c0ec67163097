"""Compiling steps so that their working memory stays with the process from call to call.

XLA allocates that memory at each call, in one piece. glibc gives a piece of over 32 MB back to the
system every time, and each of its pages then faults again. Smaller pieces are reused.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
from jax.extend.core import Jaxpr, subjaxprs

from jtool._cpu.switch import enabled

PIECE_BYTES = 30 << 20
OPTION = "xla_multiheap_size_constraint_per_heap"


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit(function, **options)`, with its memory in small pieces where all arrays fit one.

    With larger arrays the pieces would waste memory, and XLA would log a warning for each.
    It is plain `jax.jit` where XLA refuses the option, and inside a caller's `jit`.
    """
    plain = jax.jit(function, **options)
    in_pieces = jax.jit(function, **options, compiler_options={OPTION: PIECE_BYTES})
    fits: dict[Any, bool] = {}

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)
        if traced or not enabled() or not _is_accepted(OPTION):
            return plain(*args, **kwargs)
        key = structure, tuple(getattr(leaf, "shape", leaf) for leaf in leaves)
        if key not in fits:  # both functions reuse this trace
            fits[key] = 2 * _largest_bytes(plain.trace(*args, **kwargs).jaxpr.jaxpr) <= PIECE_BYTES
        return (in_pieces if fits[key] else plain)(*args, **kwargs)

    return call


@cache
def _is_accepted(option: str) -> bool:
    try:
        jax.jit(lambda: 0, compiler_options={option: PIECE_BYTES}).lower().compile()
    except Exception:  # whatever a later XLA raises, training can do without the option
        return False
    return True


def _largest_bytes(jaxpr: Jaxpr) -> int:
    values = [result.aval for equation in jaxpr.eqns for result in equation.outvars]
    sizes = [a.size * a.dtype.itemsize for a in values if isinstance(a, jax.core.ShapedArray)]
    return max([*sizes, *map(_largest_bytes, subjaxprs(jaxpr))], default=0)

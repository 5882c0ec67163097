"""Compiling steps so that their working memory stays with the process from call to call.

XLA allocates that memory at each call, in one piece. glibc gives a piece of over 32 MB back to the
system every time, and each of its pages then faults again. In smaller heaps it is reused.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Jaxpr, subjaxprs

from jtool.backend import on_cpu

HEAP_BYTES = 30 << 20


class InSmallHeaps:
    """`jax.jit(function, **options)`, with small heaps on a CPU where every array fits one easily.

    With larger arrays the heaps would waste memory, and XLA would log a warning for each.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        limit = {"xla_multiheap_size_constraint_per_heap": HEAP_BYTES}
        self.plain = jax.jit(function, **options)
        self.limited = jax.jit(function, **options, compiler_options=limit)
        self._fits: dict[Any, bool] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        key = structure, tuple(getattr(leaf, "shape", leaf) for leaf in leaves)
        if key not in self._fits:
            traced = self.plain.trace(*arguments).jaxpr  # both functions reuse this trace
            self._fits[key] = on_cpu() and 2 * _largest_bytes(traced.jaxpr) <= HEAP_BYTES
        return (self.limited if self._fits[key] else self.plain)(*arguments)


def _largest_bytes(jaxpr: Jaxpr) -> int:
    values = [result.aval for equation in jaxpr.eqns for result in equation.outvars]
    sizes = [a.size * a.dtype.itemsize for a in values if isinstance(a, jax.core.ShapedArray)]
    return max([*sizes, *map(_largest_bytes, subjaxprs(jaxpr))], default=0)

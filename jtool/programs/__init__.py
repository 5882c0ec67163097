"""jtool's own jitted programs: compiled with no more effort than they repay, and traced once."""

import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import jax
from jax.extend.core import get_opaque_trace_state
from jax.stages import Lowered

from jtool._cpu.compiling import Effort, options
from jtool.programs.traces import traced_once

__all__ = ["Effort", "Program"]

_TRACING = threading.Lock()  # a second thread then finds the first one's trace

with jax.core.eval_context():
    _OUTSIDE_ANY_TRACE = get_opaque_trace_state()


def _own_effort(recipe: Any) -> Effort:
    return getattr(recipe, "effort", "least")


class Program:
    """`jax.jit` of `function(recipe, *arrays)`, where the hashable `recipe` is static.

    The recipe's `effort`, by default the least, is what compiling it for a CPU may take. If its
    `identity` is a text, which must tell all that it means to the function, the traced program is
    kept for later processes. Inside a caller's `jit`, `vmap` or `grad`, neither applies.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        donate: tuple[int, ...] = (),
        effort: Callable[[Any], Effort] = _own_effort,
    ) -> None:
        def kept(recipe: Any, *arrays: Any) -> Any:
            work = partial(function, recipe)
            if (identity := getattr(recipe, "identity", None)) is None:
                return work(*arrays)
            return traced_once(
                f"{function.__module__}.{function.__name__} {identity}", work, *arrays
            )

        kept.__name__ = function.__name__
        self._effort = effort
        self.plain = jax.jit(function, static_argnums=0)
        self._jit = partial(jax.jit, kept, static_argnums=0, donate_argnums=donate)
        self._jitted: dict[tuple[Any, ...], Any] = {}
        update_wrapper(self, function)

    def __call__(self, recipe: Any, *arrays: Any) -> Any:
        if get_opaque_trace_state() != _OUTSIDE_ANY_TRACE:
            return self.plain(recipe, *arrays)
        return self.jitted(recipe)(recipe, *arrays)

    def jitted(self, recipe: Any) -> Callable[..., Any]:
        """What a call outside any trace goes to. Fetching it once spares a loop the choice."""
        chosen = options(self._effort(recipe))
        if (key := tuple(chosen.items())) not in self._jitted:
            self._jitted[key] = self._jit(compiler_options=chosen)
        return self._jitted[key]

    def lower(self, recipe: Any, *arrays: Any) -> Lowered:
        """The program for arrays like these, to be compiled ahead of its first call."""
        with _TRACING:
            return self._jit().lower(recipe, *arrays)

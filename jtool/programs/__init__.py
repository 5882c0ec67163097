"""jtool's own jitted programs: compiled with no more effort than they repay, and traced once."""

import threading
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from typing import Any

import jax
from jax.sharding import SingleDeviceSharding
from jax.stages import Lowered

from jtool._cpu.compiling import Effort, options
from jtool.programs import traces
from jtool.tracing import is_tracing

__all__ = ["TRACING", "Effort", "Program"]

# Python runs one trace at a time anyway. In turns, the first is compiling while the second traces.
TRACING = threading.RLock()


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
        def traced(recipe: Any, *arrays: Any) -> Any:
            work, identity = partial(function, recipe), getattr(recipe, "identity", None)
            with TRACING:
                if identity is None or not traces.are_kept():
                    return work(*arrays)
                name = f"{function.__module__}.{function.__name__} {identity}"
                return traces.traced_once(name, work, *arrays)

        @cache
        def jit(placed: bool, *chosen: tuple[str, Any]) -> Any:
            # A kept program's results are bound to their device. So must its first inputs be, or
            # the second call would compile again.
            place: Any = {"in_shardings": SingleDeviceSharding(jax.devices()[0])} if placed else {}
            given: Any = {"donate_argnums": donate, "compiler_options": dict(chosen)}
            return jax.jit(traced, static_argnums=0, **given, **place)

        traced.__name__ = function.__name__
        self._jit, self._effort, self._plain = jit, effort, jax.jit(function, static_argnums=0)
        update_wrapper(self, function)

    def __call__(self, recipe: Any, *arrays: Any) -> Any:
        if is_tracing():
            return self._plain(recipe, *arrays)
        return self.jitted(recipe)(recipe, *arrays)

    def jitted(self, recipe: Any) -> Callable[..., Any]:
        """What a call outside any trace goes to. Fetching it once spares a loop the choice."""
        return self._jit(traces.are_kept(), *options(self._effort(recipe)).items())

    def lower(self, recipe: Any, *arrays: Any) -> Lowered:
        """The program for arrays like these, to be compiled ahead of its first call."""
        with TRACING:
            return self._jit(traces.are_kept()).lower(recipe, *arrays)

"""Programs that stay on one CPU core, for a caller that runs many calls at once on threads.

XLA shares each operation out among all cores, and programs that do so hold one another up. Its
older code generator also compiles the features in half the time, and they run as fast.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import jax

from jtool._cpu.compiling import accepted, runs_here

_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_use_fusion_emitters": False,
}
_LOCK = threading.Lock()  # or else each thread would compile its own


def on_one_core(fast: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    """`fast`, jitted, where this process computes on a CPU, and else `plain`. Not under `jit`."""
    with _LOCK:
        return _jitted(fast) if runs_here() else plain


@cache
def _jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    return jax.jit(function, compiler_options=accepted(*_OPTIONS.items()))

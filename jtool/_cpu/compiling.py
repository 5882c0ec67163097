"""Compiler options that trade XLA's compile time on a CPU against the speed of the program.

XLA also allocates a program's working memory at each call, in one piece. glibc gives a piece of
over 32 MB back to the system every time, and each of its pages then faults again. Smaller pieces
are reused.
"""

import math
import re
import threading
from contextlib import suppress
from functools import cache
from typing import Any, Literal

import jax
from jax.stages import Compiled, Lowered

from jtool._cpu.switch import allowed

# "least" compiles four to six times as fast as "full", and runs up to three times as long.
# "some" compiles in under half the time, and runs about a tenth longer.
Effort = Literal["least", "some", "full"]

PIECE_BYTES = 30 << 20
IN_PIECES = "xla_multiheap_size_constraint_per_heap"
_QUICK = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
_OPTIONS: dict[Effort, dict[str, Any]] = {
    "least": _QUICK | {"xla_backend_optimization_level": 0},
    "some": _QUICK
    | {"xla_backend_optimization_level": 1, "xla_llvm_disable_expensive_passes": True},
    "full": {},
}
_turns: dict[int, threading.Lock] = {}  # so that a second thread finds the first one's program


def runs_here() -> bool:
    """Whether this process runs its programs on a CPU, with the tricks on. Never ask in a trace."""
    return allowed() and jax.default_backend() == "cpu"


def options(effort: Effort) -> dict[str, Any]:
    """The `compiler_options` of `jax.jit` for that effort; none on other devices than a CPU."""
    with suppress(AttributeError):  # a JAX without that setting
        effort = "least" if jax.config.read("jax_disable_most_optimizations") else effort
    return accepted(*_OPTIONS[effort].items()) if runs_here() else {}


def compiled(lowered: Lowered, effort: Effort = "full") -> Compiled:
    """A program of many steps, with its memory in small pieces where all arrays fit one.

    With larger arrays the pieces would waste memory, and XLA would log a warning for each.
    """
    text = lowered.as_text()
    fits = runs_here() and 1.5 * _largest_bytes(text) <= PIECE_BYTES
    chosen = options(effort) | (accepted((IN_PIECES, PIECE_BYTES)) if fits else {})
    with _turns.setdefault(hash(text), threading.Lock()):
        return lowered.compile(chosen)


@cache
def accepted(*wanted: tuple[str, Any]) -> dict[str, Any]:
    """Those of the options that this XLA knows. Each of them is only about speed."""
    try:
        if wanted:
            jax.jit(lambda: ()).lower().compile(dict(wanted))
    except Exception:  # whatever a later XLA raises
        return dict(one for one in wanted if len(wanted) > 1 and accepted(one))
    return dict(wanted)


def _largest_bytes(text: str) -> int:
    """Of the arrays in a program's StableHLO, whose types read like `tensor<2x3xcomplex<f32>>`."""
    types = set(re.findall(r"tensor<((?:\d+x)+)(complex<)?[a-z]+(\d+)", text))
    sizes = (
        math.prod(map(int, shape.split("x")[:-1])) * max(int(bits) // 8, 1) * (2 if pair else 1)
        for shape, pair, bits in types
    )
    return max(sizes, default=0)

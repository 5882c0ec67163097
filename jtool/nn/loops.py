"""The short loops inside a layer, such as those over a sample's steps or a graph's nodes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jax import lax

from jtool import _cpu

_MOST_UNROLLED = 16  # rounds; the time to compile grows with them


def short_scan(step: Callable[[Any, Any], Any], start: Any, inputs: Any, length: int) -> Any:
    """The stacked outputs of `lax.scan(step, start, inputs, length)`.

    A few rounds are written out, since a GPU spends several kernels on each round's bookkeeping.
    A CPU keeps the loop, which compiles sooner.
    """

    def outputs(unroll: bool) -> Any:
        return lax.scan(step, start, inputs, length, unroll=unroll)[1]

    if length > _MOST_UNROLLED:
        return outputs(False)
    return _cpu.choose(partial(outputs, False), partial(outputs, True))

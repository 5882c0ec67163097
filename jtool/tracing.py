"""Whether JAX is tracing. Arguments do not tell: under `jit`, work on constants is traced too."""

import jax
from jax.extend.core import get_opaque_trace_state

with jax.core.eval_context():
    _OUTSIDE = get_opaque_trace_state()


def is_tracing() -> bool:
    """Whether the caller is inside a `jit`, `vmap`, `grad` or the like.

    >>> is_tracing(), bool(jax.jit(is_tracing)())
    (False, True)
    """
    return get_opaque_trace_state() != _OUTSIDE

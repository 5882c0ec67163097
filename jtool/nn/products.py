"""The products that layers are made of: rows times a kernel, and sums over a graph's nodes."""

from functools import partial

import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from jtool import _cpu
from jtool._cpu.active_rows import LEAST, on_active_rows
from jtool._cpu.products import FEW_NODES, written_out


def project(
    x: Float[Array, "*rows inputs"],
    kernel: Float[Array, "inputs outputs"],
    dtype: DTypeLike,
    active: Bool[Array, "*rows"] | None = None,
) -> Float[Array, "*rows outputs"]:
    """`x @ kernel`, with both factors rounded to `dtype`. Rows that are not `active` give 0."""
    rows = x.reshape(-1, len(kernel))
    if jnp.dtype(dtype) != jnp.float32:
        rows, kernel = rows.astype(dtype), kernel.astype(dtype)
    wide = jnp.result_type(rows, kernel, jnp.float32)

    def plain() -> Array:
        y = jnp.matmul(rows, kernel, preferred_element_type=wide)
        return y if active is None else jnp.where(active.reshape(-1, 1), y, 0)

    if active is None or min(*kernel.shape, rows.shape[0]) < LEAST:
        y = plain()
    else:
        y = _cpu.choose(
            lambda: on_active_rows(rows.astype(wide), kernel.astype(wide), active.ravel()), plain
        )
    return y.reshape(*x.shape[:-1], -1)


def mix(
    matrix: Float[Array, "#graph out node"], x: Float[Array, "graph node feature"]
) -> Float[Array, "graph out feature"]:
    """`matrix @ x` for each graph, always at full precision."""
    plain = partial(jnp.matmul, precision="highest")
    if x.shape[1] <= FEW_NODES < x.shape[2]:
        return _cpu.choose(written_out, plain, matrix, x)
    return plain(matrix, x)


def score(
    x: Float[Array, "graph node feature"], direction: Float[Array, " feature"]
) -> Float[Array, "graph node"]:
    """`x @ direction`, always at full precision."""
    return jnp.matmul(x, direction, precision="highest")

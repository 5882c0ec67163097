"""Extra trees: fitted by scikit-learn, kept as arrays and applied in JAX."""

import jax
import jax.numpy as jnp

from jtool import _cpu
from jtool.estimators.forest import Trees, fit_trees

__all__ = ["Trees", "apply_trees", "fit_trees"]


def apply_trees(trees: Trees, x: jax.Array) -> jax.Array:
    """The trees' mean prediction `[row, output]`."""
    leaves = _cpu.choose(_by_descending, _by_doubling, trees, x.reshape(len(x), -1))
    return trees.value[jnp.arange(len(trees.value))[None], leaves].mean(1)


def _by_doubling(trees: Trees, x: jax.Array) -> jax.Array:
    """Each row's leaf `[row, tree]`, in a number of rounds that the shapes alone tell.

    Every node points to its child for the row. Each round doubles the steps of all pointers.
    """
    left, right = trees.children[None, ..., 0], trees.children[None, ..., 1]
    ahead = jnp.where(x[:, trees.feature] > trees.threshold[None], right, left)
    rounds = (ahead.shape[2] // 2 - 1).bit_length()  # no path is as long as there are leaves
    return jax.lax.fori_loop(0, rounds, lambda _, a: jnp.take_along_axis(a, a, 2), ahead)[..., 0]


def _by_descending(trees: Trees, x: jax.Array) -> jax.Array:
    """The same with far less work. A GPU would wait for the host at each level."""
    tree = jnp.arange(len(trees.feature))[None]

    def descend(_: int, node: jax.Array) -> jax.Array:
        value = jnp.take_along_axis(x, trees.feature[tree, node], axis=1)
        return trees.children[tree, node, (value > trees.threshold[tree, node]).astype(int)]

    return jax.lax.fori_loop(0, trees.depth, descend, jnp.zeros((len(x), tree.size), jnp.int32))

"""Several estimators of one number as one. Each is stored already scaled to its share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jtool.estimators.ridge import Ridge, apply_ridge
from jtool.estimators.rule import Rule, apply_rule
from jtool.estimators.trees import Trees, apply_trees


class Network(NamedTuple):
    """Networks that were trained on `(y − centre) / spread`."""

    members: dict[str, Any]  # Flax variables, with a leading axis of members
    centre: Any
    spread: Any


class Estimator(NamedTuple):
    rule: Rule
    ridge: Ridge | None = None
    trees: Trees | None = None
    network: Network | None = None


def estimate(
    estimator: Estimator, x: jax.Array, cuts: jax.Array, by_members: Callable[..., jax.Array]
) -> jax.Array:
    """The sum of the parts for scaled features `[row, sensor, feature]`, or the rule without any.

    `by_members(members, x)` gives the networks' mean output.
    """
    rule, ridge, trees, network = estimator
    parts = [] if ridge is None else [apply_ridge(ridge, x)[:, 0]]
    if trees is not None:
        parts.append(apply_trees(trees, x)[:, 0])
    if network is not None:
        parts.append(network.centre + network.spread * by_members(network.members, x))
    return sum(parts, jnp.zeros(len(x))) if parts else apply_rule(rule, cuts)

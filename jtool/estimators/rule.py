"""The rule that needs no sensors: the training tools' mean label at each cut number."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

_POINTS = 256


class Rule(NamedTuple):
    """A curve over the cut numbers, which is flat beyond its ends, plus a slope."""

    cuts: Any
    values: Any
    slope: Any


def fit_rule(cuts: np.ndarray, y: np.ndarray, tools: Iterable[np.ndarray], slope: float) -> Rule:
    """The mean curve of `y` over `cuts`. `tools` are each tool's rows; `slope` is known before."""
    points, level = np.linspace(0, cuts.max(), _POINTS), y - slope * cuts
    curves = [np.interp(points, cuts[rows], level[rows]) for rows in tools]
    return jax.tree.map(np.float32, Rule(points, np.mean(curves, axis=0), slope))


def apply_rule(rule: Rule, cuts: Any) -> Any:
    """The rule's value at these cut numbers, in NumPy or JAX. A remaining life may be negative."""
    return cuts.__array_namespace__().interp(cuts, rule.cuts, rule.values) + rule.slope * cuts

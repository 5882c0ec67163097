"""Losses that ask a health indicator to rise with a tool's cuts, and so need no labels.

Each takes the `[row]` indicator, cut numbers and tool numbers of a batch in tool and cut order.
Rows with a negative tool number are padding. No criterion compares two tools. All but
`monotonicity` are blind to the indicator's scale, and a constant indicator scores badly on them.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Indicator = Float[Array, " row"]
Numbers = Int[Array, " row"]
Criterion = Callable[[Indicator, Numbers, Numbers], Array]

TREND_NEIGHBOURS = 3  # on each side, in the moving average that is a series' trend


def norm(embedding: Float[Array, "row width"]) -> Indicator:
    """The health indicator: each row's L2 norm, with a gradient of 0 at 0.

    >>> norm(jnp.array([[3.0, 4.0]])).tolist()
    [5.0]
    """
    square = jnp.sum(embedding**2, axis=-1)
    return jnp.where(square > 0, jnp.sqrt(jnp.where(square > 0, square, 1)), 0)


def monotonicity(indicator: Indicator, cut: Numbers, tool: Numbers) -> Array:
    """The sum of the indicator's falls from one cut to the next. A constant scores 0.

    >>> float(monotonicity(jnp.array([1.0, 3.0, 2.0]), jnp.arange(3), jnp.zeros(3, int)))
    1.0
    """
    falls = jax.nn.relu(indicator[:-1] - indicator[1:])
    return jnp.sum(falls, where=(tool[:-1] == tool[1:]) & (tool[1:] >= 0))


def ranking(indicator: Indicator, cut: Numbers, tool: Numbers) -> Array:
    """The logistic loss of putting each pair of a tool's cuts in order, in standard deviations.

    >>> round(float(ranking(jnp.arange(3.0), jnp.arange(3), jnp.zeros(3, int))), 2)
    0.0
    """
    same = _same_tool(tool)
    z = _standardised(indicator, same)
    ordered = same & (cut[:, None] < cut[None, :])
    return _mean(jax.nn.softplus(4 * (z[:, None] - z[None, :])), ordered)


def r2(indicator: Indicator, cut: Numbers, tool: Numbers) -> Array:
    """1 − R² of a line through a tool's indicator over its cuts; R² is negated if it falls.

    >>> round(float(r2(-jnp.arange(3.0), jnp.arange(3), jnp.zeros(3, int))), 2)
    2.0
    """
    r = _correlation(indicator, cut, _same_tool(tool))
    return _mean(1 - r * jnp.abs(r), tool >= 0)


def trend(indicator: Indicator, cut: Numbers, tool: Numbers) -> Array:
    """1 − trend strength, the share of variance that a moving average explains, if it rises.

    >>> round(float(trend(jnp.arange(50.0), jnp.arange(50), jnp.zeros(50, int))), 2)
    0.0
    """
    same = _same_tool(tool)
    z = _standardised(indicator, same)
    row = jnp.arange(len(z))
    near = same & (jnp.abs(row[:, None] - row[None, :]) <= TREND_NEIGHBOURS)
    strength = _row_mean(z**2 - (z - _row_mean(z, near)) ** 2, same)
    rising = jnp.tanh(4 * _correlation(indicator, cut, same))
    return _mean(1 - jax.nn.relu(strength) * rising, tool >= 0)


CRITERIA: dict[str, Criterion] = {
    criterion.__name__: criterion for criterion in (monotonicity, ranking, r2, trend)
}


def _same_tool(tool: Numbers) -> Array:
    return (tool[:, None] == tool[None, :]) & (tool >= 0)[:, None]


def _mean(values: Array, where: Array) -> Array:
    return jnp.sum(values, where=where) / jnp.maximum(where.sum(), 1)


def _row_mean(values: Array, among: Array) -> Array:
    return jnp.where(among, values[None, :], 0).sum(1) / jnp.maximum(among.sum(1), 1)


def _standardised(values: Array, same: Array) -> Array:
    centred = values - _row_mean(values, same)
    return centred * jax.lax.rsqrt(_row_mean(centred**2, same) + 1e-6)


def _correlation(indicator: Indicator, cut: Numbers, same: Array) -> Array:
    cuts = _standardised(cut.astype(indicator.dtype), same)
    return _row_mean(_standardised(indicator, same) * cuts, same)

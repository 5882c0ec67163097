"""Telling a faulty sensor from a worn tool, by a cut's features `[..., sensor, feature]`.

Wear changes a sensor's amplitude by a factor of ten or so, and other sensors' with it. A broken
recording changes it by far more, and a wrong gain changes it alone.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jtool.data.dataset import FeatureTable
from jtool.data.quality import references as known
from jtool.data.quality.references import References
from jtool.features.names import is_further
from jtool.threads import side_by_side

FACTOR = 100  # times a feature's typical size
SHARE = 0.25  # of one sensor's features
_MARGIN = 1.75  # times the distance within which a usual tool has nine cuts in ten
_BLOCK = 128  # rows that are compared at once, within a core's cache
_PROBED = 2048  # rows, from which the limits are learned
_FAR = 1e6


class Screened(NamedTuple):
    """What may be used of each cut."""

    values: Any  # [row, sensor, feature], with what the other sensors imply for a masked one
    masked: Any  # [row, sensor]: dead, missing, rescaled or wild
    unfamiliar: Any  # [row]: most sensors are unlike training's, so that none can be blamed
    corrupt: Any  # [row]: nothing can be used


def typical_sizes(table: FeatureTable) -> np.ndarray:
    """Each feature's median magnitude `[sensor, feature]`; NaN if it has no say, or no row has it.

    The optional sets and a user's own features have none beside others: wear alone can raise a
    band's energy a hundredfold, and many features without a unit would outvote the rest.
    """
    further = np.array([is_further(name) for name in table.features])
    values = np.where(further & ~further.all(), np.nan, table.values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(np.where(np.isfinite(values), np.abs(values), np.nan), axis=0)


def corrupt_sensors(values: Any, typical: Any) -> Any:
    """`[..., sensor]`: where many features are huge, or most of a cut's missing. NumPy or JAX."""
    xp = values.__array_namespace__()
    expected = xp.broadcast_to(xp.isfinite(typical), values.shape)
    typical = xp.broadcast_to(typical, values.shape)
    huge = expected & (xp.isinf(values) | (typical > 0) & (xp.abs(values) / FACTOR > typical))
    missing, count = (expected & xp.isnan(values)).sum(-1), expected.sum(-1)
    mostly_missing = 2 * missing.sum(-1, keepdims=True) > count.sum(-1, keepdims=True)
    return (huge.sum(-1) > SHARE * count) | (mostly_missing & (missing > 0))


def without_dead_sensors(values: Any, typical: Any, features: Sequence[str]) -> Any:
    """`values` with NaN for a sensor that is flat at no more than its usual level. NumPy or JAX.

    One that is flat above it is clipped, which still says that the load was high.
    """
    if not {"std", "rms"} <= set(features):
        return values
    xp = values.__array_namespace__()
    typical = xp.broadcast_to(typical, values.shape)
    std, rms = (slice(i, i + 1) for i in map(features.index, ("std", "rms")))
    dead = (values[..., std] < 1e-6 * typical[..., std]) & (values[..., rms] <= typical[..., rms])
    return xp.where(dead, xp.nan, values)


def screen(
    values: Any,
    typical: Any,
    references: References | None,
    features: Sequence[str],
    barred: Any = None,
) -> Screened:
    """Judge the cuts `[row, sensor, feature]`, in NumPy or JAX.

    `barred [row, reference]` marks the references that a cut is not compared with. Without
    references, as in runs of format 1, no sensor is masked and a wild one spoils its cut.
    """
    xp = values.__array_namespace__()
    values = without_dead_sensors(values, typical, features)
    if references is None:
        none = xp.zeros(values.shape[:2], bool)
        return Screened(values, none, none[:, 0], corrupt_sensors(values, typical).any(1))
    squared = _differences(references, values, barred)
    judged = references.weight[None] > 0
    absent = 2 * (xp.isnan(values) & judged).sum(-1) > judged.sum(-1)
    odd = (known.distances(squared) > references.limit[None]) & ~absent
    wild = odd & corrupt_sensors(xp.where(xp.isnan(values), 0, values), typical)
    usable = ~absent & ~wild & judged.any(-1)
    many = 2 * (odd & usable).sum(1) > usable.sum(1)
    masked = absent | wild | odd & ~many[:, None]
    corrupt = ~usable.any(1) & masked.any(1) | many & wild.any(1)
    replaced = masked[..., None] | ~xp.isfinite(values)
    values = xp.where(replaced, known.expected(references, squared, usable & ~masked), values)
    return Screened(values, masked, many & ~corrupt, corrupt)


def screen_table(table: FeatureTable, typical: Any, references: References | None) -> Screened:
    """`screen` for any number of rows."""
    parts = side_by_side(
        lambda b: screen(table.values[b], typical, references, table.features),
        _blocks(len(table.cuts)),
    )
    return Screened(*map(np.concatenate, zip(*parts, strict=True)))


def learn_references(table: FeatureTable, typical: np.ndarray) -> tuple[References, Screened]:
    """The references of these cuts, and the cuts as judged by those of the other tools."""
    group = np.unique(table.tools, return_inverse=True)[1]
    group = group if group.any() else np.arange(len(group))
    alive = without_dead_sensors(table.values, typical, table.features)

    def spread_over(rows: np.ndarray) -> np.ndarray:
        return rows[np.linspace(0, len(rows) - 1, known.MOST).round().astype(int)]

    picked = spread_over(np.arange(len(group)))
    values = alive[picked]
    # Another machine may read a hundred times higher throughout, but a glitch vouches for nothing.
    for tool in set(table.tools[picked][corrupt_sensors(values, typical).any(1)]):
        usual = typical_sizes(table.take(table.tools == tool))
        values[corrupt_sensors(values, usual) & (table.tools[picked] == tool)[:, None]] = np.nan
    first = known.references_from(values, np.isfinite(typical))

    def own(rows: np.ndarray) -> np.ndarray:
        return (group[rows, None] == group[picked]) & group.any()

    probed = np.arange(0, len(group), -(-len(group) // _PROBED))
    blocks = [probed[b] for b in _blocks(len(probed))]
    apart = np.concatenate(
        side_by_side(lambda b: known.distances(_differences(first, alive[b], own(b))), blocks)
    )
    tools = [np.quantile(apart[group[probed] == g], 0.9, axis=0) for g in np.unique(group[probed])]
    limit = np.clip(_MARGIN * np.median(tools, axis=0), known.LEAST_LIMIT, known.MOST_LIMIT)
    first = first._replace(limit=limit.astype(np.float32))
    parts = side_by_side(
        lambda b: screen(alive[b], typical, first, table.features, own(b)), _blocks(len(group))
    )
    screened = Screened(*map(np.concatenate, zip(*parts, strict=True)))
    picked = spread_over(np.flatnonzero(~screened.corrupt | screened.corrupt.all()))
    sound = np.where(screened.masked[picked, :, None], np.nan, alive[picked])
    return known.references_from(sound, np.isfinite(typical))._replace(limit=first.limit), screened


def _differences(references: References, values: Any, barred: Any) -> Any:
    squared = known.differences(references, values)
    if barred is not None:
        np.copyto(squared, _FAR, where=barred[..., None])
    return squared


def _blocks(count: int) -> list[np.ndarray]:
    return np.split(np.arange(count), np.arange(_BLOCK, count, _BLOCK))

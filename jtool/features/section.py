"""Finding the steady part of a cut `[sensor, sample]`, in NumPy or under `jit`.

No shape here depends on a value: masks stand where NumPy alone would select.
"""

from typing import Any

import numpy as np

from jtool.features.dropouts import if_gaps, missing

_BLOCKS = 128  # the record is judged in this many blocks,
_SHORTEST_BLOCK = 32  # each at least this long,
_PROBES = 256  # from at most this many samples of each
_IDLE = 1 / 3  # activity, as a share of the cutting level, below which the tool is out of the work
_STEADY = 0.9  # and from which it is fully in
_JITTER = np.random.default_rng(0).integers(2**30, size=_PROBES, dtype=np.int32)

ALL_BLOCKS_FROM = _BLOCKS * _SHORTEST_BLOCK  # samples; from here on, the length may be symbolic


def cutting_section(values: np.ndarray) -> tuple[int, int]:
    """The steady section `values[:, start:stop]` of one cut `[sensor, sample]`.

    Idle time, tool entry and tool exit are left out. Units, offsets and the order of the sensors
    are free. A record with no idle part is kept whole; of several passes, the longest is taken.
    Dropouts are passed over.

    >>> noise = np.random.default_rng(0).normal(size=(2, 12_800))
    >>> cutting_section(noise * np.repeat([1, 20, 1], [2000, 9000, 1800]))
    (2100, 10900)
    """
    with np.errstate(all="ignore"):
        start, stop = section_bounds(np.atleast_2d(values))
    return int(start), int(stop)


def section_bounds(values: Any) -> tuple[Any, Any]:
    """`cutting_section` as two scalar arrays. NumPy or JAX."""
    xp, samples = values.__array_namespace__(), values.shape[1]
    blocks = min(_BLOCKS, samples // _SHORTEST_BLOCK)
    if blocks < 4:
        return xp.asarray(0), xp.asarray(samples)
    edges = _even_parts(xp, samples, blocks)
    # A probe in each stretch of a block: irregular, so that no tooth-passing frequency aliases.
    jitter = xp.asarray(_JITTER)[: samples // blocks]
    stretches = _even_parts(xp, samples // blocks, jitter.shape[0])
    offsets = stretches[:-1] + jitter % (stretches[1:] - stretches[:-1])
    places = edges[:-1, None] + offsets[None]
    probes = xp.stack([row[places] for row in values])
    probes = xp.asarray(probes, dtype=xp.result_type(probes.dtype, xp.float32))
    statistics = if_gaps(
        probes.reshape(len(probes), blocks * probes.shape[2]),
        lambda: _statistics_across_gaps(xp, probes),
        lambda: (*_block_statistics(xp, probes), xp.ones(probes.shape[:2], bool)),
    )
    activity = _activity(xp, *statistics)

    steady, passes = activity >= _STEADY, xp.cumsum(activity < _IDLE)
    same_pass = (passes[:, None] == passes[None]) & steady[None]
    longest = same_pass[same_pass.sum(1).argmax()]
    # If even the longest is short, the gaps are those between teeth or slots.
    steady = xp.where(4 * longest.sum() >= steady.sum(), longest, steady)
    # The outermost steady blocks may still hold the end of a ramp.
    before, after = (ends.argmax() + ~ends[0] for ends in (steady, steady[::-1]))
    found = (activity < _IDLE).any() & (before + after < blocks)
    return edges[found * before], edges[blocks - found * after]


def shortest_section(samples: int) -> int:
    """No steady section of a record this long has fewer samples."""
    return samples // _BLOCKS


def _even_parts(xp: Any, length: Any, count: Any) -> Any:
    """The edges `⌊i × length / count⌋`, without the product, which can overflow."""
    i = xp.arange(count + 1)
    return i * (length // count) + i * (length % count) // count


def _block_statistics(xp: Any, probes: Any) -> tuple[Any, Any]:
    """Mean and standard deviation `[sensor, block]`.

    Measured from a block's first probe and in units of its range, float32 is enough.
    """
    first = probes[..., 0]
    z = probes - first[..., None]
    unit = xp.abs(z).max(-1)
    z /= xp.where(unit > 0, unit, 1)[..., None]
    shift = z.mean(-1)
    z -= shift[..., None]
    return first + unit * shift, unit * xp.sqrt(xp.vecdot(z, z) / z.shape[-1])


def _statistics_across_gaps(xp: Any, probes: Any) -> tuple[Any, Any, Any]:
    """`_block_statistics` of the measured probes, and which blocks have enough of them.

    Any other block takes the statistics of the nearest that has.
    """
    sensors, blocks, size = probes.shape
    measured = ~missing(probes.reshape(sensors, blocks * size)).reshape(probes.shape)
    count = measured.sum(-1).astype(probes.dtype)
    # In a probe's place, the others' mean keeps the block's mean and thins its variance.
    top = xp.where(measured, probes, -xp.inf).max(-1, keepdims=True)
    level = top + xp.where(measured, probes - top, 0).sum(-1, keepdims=True) / count[..., None]
    mean, spread = _block_statistics(xp, xp.where(measured, probes, level))
    spread *= xp.where(count < size, xp.sqrt(size / count), 1)

    known, block = 2 * count > count.max(1)[:, None], xp.arange(blocks)
    nearest = xp.where(known[:, None], xp.abs(block[:, None] - block[None])[None], blocks).argmin(2)
    return xp.take_along_axis(mean, nearest, 1), xp.take_along_axis(spread, nearest, 1), known


def _activity(xp: Any, mean: Any, spread: Any, known: Any) -> Any:
    """How hard the tool works in each block: near 0 at idle, and 1 in the cut.

    A sensor's activity is its RMS distance from its value in the quietest block, so a rise in
    level counts like a rise in vibration. Sensors that cannot tell idle from cutting are ignored,
    and so is one in a block where it is not `known` while another is.
    """
    alive = xp.isfinite(spread).all(1) & (spread.any(1) | (mean != mean[:, :1]).any(1))
    mean, spread = xp.where(alive[:, None], mean, 0), xp.where(alive[:, None], spread, 0)

    def share(measure: Any, level: Any) -> Any:
        """`measure / level`, but at most 1."""
        below = measure < level
        return xp.where(below, measure / xp.where(below, level, 1), 1)

    def high(measure: Any) -> Any:
        """Each sensor's ninth decile: a level that a short burst does not set."""
        return xp.sort(measure, axis=1)[:, measure.shape[1] * 9 // 10]

    loudness = xp.concatenate([spread, xp.hypot(mean, spread)])
    quietest = share(loudness, loudness.max(1)[:, None]).sum(0).argmin()
    distance = xp.hypot(mean - mean[:, quietest][:, None], spread)
    usual = high(distance)
    responding = distance[:, quietest] < _IDLE * usual
    # A few levels that move while no vibration changes are drift, not a tool's entry.
    vibrates = (spread[:, quietest] < _IDLE * high(spread)).any()
    enters = responding.any() & (vibrates | (2 * responding.sum() > alive.sum()))

    heard = responding[:, None] & known
    heard = xp.where(heard.any(0)[None], heard, responding[:, None])
    weight = (responding.sum() / xp.maximum(heard.sum(0), 1)).astype(distance.dtype)

    def summed(level: Any) -> Any:
        return weight * xp.where(heard, share(distance, level[:, None]), 0).sum(0)

    rough = summed(usual)
    cutting = rough >= rough.max() / 2
    activity = summed(_median(xp, distance, cutting))
    return xp.where(enters, share(activity, _median(xp, activity[None], cutting)), 1)


def _median(xp: Any, rows: Any, chosen: Any) -> Any:
    """Each row's median over the `chosen` columns."""
    ordered, count = xp.sort(xp.where(chosen[None], rows, xp.inf), axis=1), chosen.sum()
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2

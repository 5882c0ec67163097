"""Finding the steady part of a cut. NumPy on the host: the answer is a shape, so it cannot be jitted."""

import numpy as np

_BLOCKS = 128  # the record is judged in this many blocks,
_SHORTEST_BLOCK = 32  # each at least this long,
_PROBES = 256  # from at most this many samples of each
_IDLE = 1 / 3  # activity, as a share of the cutting level, below which the tool is out of the work
_STEADY = 0.9  # and from which it is fully in


def cutting_section(values: np.ndarray) -> tuple[int, int]:
    """The steady section `values[:, start:stop]` of one cut `[sensor, sample]`.

    Idle time, tool entry and tool exit are left out. Units, offsets and the order of the sensors
    are free. A record with no idle part is kept whole; of several passes, the longest is taken.
    """
    values = np.atleast_2d(values)
    samples = values.shape[1]
    blocks = min(_BLOCKS, samples // _SHORTEST_BLOCK)
    if blocks < 4:
        return 0, samples
    edges = np.arange(blocks + 1) * samples // blocks
    with np.errstate(all="ignore"):
        activity = _activity(*_block_statistics(values, edges))
    if activity.min() >= _IDLE:
        return 0, samples
    steady = np.flatnonzero(activity >= _STEADY)
    passes = np.cumsum(activity < _IDLE)[steady]
    longest = steady[passes == np.bincount(passes).argmax()]
    if 4 * len(longest) >= len(steady):  # else the gaps are those between teeth or slots
        steady = longest
    # The outermost steady blocks may still hold the end of a ramp.
    first = steady[0] + (steady[0] > 0)
    last = steady[-1] - (steady[-1] < blocks - 1)
    return (int(edges[first]), int(edges[last + 1])) if first <= last else (0, samples)


def _block_statistics(values: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation `[sensor, block]` of the sensors that are finite and alive."""
    offsets = np.arange(edges[1])
    if len(offsets) > _PROBES:  # irregular, so that no tooth-passing frequency aliases
        offsets = np.sort(np.random.default_rng(0).choice(edges[1], _PROBES, replace=False))
    probes = values[:, edges[:-1, None] + offsets].astype(np.float64)
    mean = probes.mean(axis=-1)
    probes -= mean[..., None]
    spread = np.sqrt(np.vecdot(probes, probes) / len(offsets))
    alive = np.isfinite(spread).all(axis=1) & (spread.any(axis=1) | (np.ptp(mean, axis=1) > 0))
    return mean[alive], spread[alive]


def _activity(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """How hard the tool works in each block: near 0 at idle, and 1 in the cut.

    A sensor's activity is its RMS distance from its value in the quietest block, so a rise in
    level counts like a rise in vibration. Sensors that cannot tell idle from cutting are ignored.
    """
    loudness = np.concatenate([spread, np.hypot(mean, spread)])
    quietest = np.nansum(loudness / loudness.max(axis=1, keepdims=True), axis=0).argmin()
    distance = np.hypot(mean - mean[:, quietest, None], spread)

    def responds(measure: np.ndarray) -> np.ndarray:
        return measure[:, quietest] < _IDLE * _high(measure)[:, 0]

    responding = responds(distance)
    # A few levels that move while no vibration changes are drift, not a tool's entry.
    if not responds(spread).any() and 2 * responding.sum() <= len(responding):
        return np.ones(mean.shape[1])
    distance = distance[responding]
    if not len(distance):
        return np.ones(mean.shape[1])
    rough = np.minimum(distance / _high(distance), 1).mean(axis=0)
    cutting = rough >= rough.max() / 2
    level = np.median(distance[:, cutting], axis=1, keepdims=True)
    activity = np.fmin(distance / level, 1).mean(axis=0)
    return activity / np.median(activity[cutting])


def _high(measure: np.ndarray) -> np.ndarray:
    """Each sensor's ninth decile `[sensor, 1]`: a level that a short burst does not set."""
    return np.sort(measure, axis=1)[:, measure.shape[1] * 9 // 10, None]

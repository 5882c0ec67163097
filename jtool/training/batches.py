"""Which rows each step sees. This runs on the host, so that it never changes a compiled program."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

# Arrays with an entry for each row of a batch. Under "mask", if present: those that are no padding.
Rows = Mapping[str, Any]


def generators(seeds: Sequence[Sequence[int]], *stream: int) -> list[np.random.Generator]:
    """A generator per run that depends on its seeds and on `stream` alone."""
    return [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream)) for seed in seeds]


def in_cut_order(order: np.ndarray, batch: int) -> np.ndarray:
    """Random rows, sorted within each batch."""
    return np.concatenate([np.sort(order[i : i + batch]) for i in range(0, len(order), batch)])


def shuffled(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` of `rows` in random order; none comes again before all have come."""
    passes = -(-count // len(rows))
    return rng.permuted(np.tile(rows, (passes, 1)), axis=1).ravel()[:count]


def in_batches(runs: Sequence[Rows], size: int, *, pad: bool) -> Iterator[Rows]:
    """Split each run's equally long arrays into blocks of shape `[run, step, row, ...]`.

    A short last batch is padded under a mask, which needs no second program, or else is a block
    of its own, which wastes no work.
    """
    rows = {name: np.stack([run[name] for run in runs]) for name in runs[0]}
    count = next(iter(rows.values())).shape[1]
    if pad and count % size:
        rows["mask"] = np.ones((len(runs), count), bool)
        spare = [(0, 0), (0, -count % size)]
        rows = {name: np.pad(a, spare + [(0, 0)] * (a.ndim - 2)) for name, a in rows.items()}
        count += -count % size
    full = count - count % size
    if full:
        steps = len(runs), full // size, size
        yield {name: a[:, :full].reshape(*steps, *a.shape[2:]) for name, a in rows.items()}
    if full < count:
        yield {name: a[:, None, full:] for name, a in rows.items()}


def to_bucket(values: np.ndarray) -> np.ndarray:
    """`values` with zero rows added up to a power of two, so that folds have one shape."""
    spare = (1 << (len(values) - 1).bit_length()) - len(values)
    return np.pad(values, [(0, spare)] + [(0, 0)] * (values.ndim - 1))

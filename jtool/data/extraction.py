"""From a data set's cuts to its feature table: streamed, overlapped and cached."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from jtool.console import progress
from jtool.data import cache
from jtool.data.dataset import Cut, Dataset, FeatureTable, Signals
from jtool.errors import JtoolError
from jtool.features import NAMES

_WORKERS = min((os.cpu_count() or 1) + 1, 8)
_IN_FLIGHT_BYTES = 2**28  # cuts are read side by side only while together they stay under this

_Result = TypeVar("_Result")


def extract_table(dataset: Dataset, *, whole: bool = False, frame: int = 1024) -> FeatureTable:
    """The data set's own table, or else the features of each of its cuts.

    A corrupt cut gives a row of huge or non-finite values, not an error.
    """
    if dataset.table is not None:
        return dataset.table
    cuts, rate = dataset.cuts, dataset.facts.sample_rate_hz
    if not cuts:
        raise JtoolError(f"{dataset.name} has no cuts")
    if rate is None:
        raise JtoolError(
            f"{dataset.name}: the sample rate is unknown; "
            "give --sample-rate HZ, or sample_rate_hz in dataset.toml"
        )
    settings = float(rate), "whole" if whole else frame
    entries = [cache.entry(cut.fingerprint(), *settings) for cut in cuts]
    rows = {i: row for i, entry in enumerate(entries) if (row := cache.load(entry))}
    missing = [i for i in range(len(cuts)) if i not in rows]

    def compute(i: int) -> tuple[cache.CutFeatures, int]:
        sensors, values = cuts[i].read()
        try:
            row = cache.CutFeatures(sensors, cut_features(values, rate, whole=whole, frame=frame))
        except JtoolError as error:
            raise JtoolError(f"{cuts[i].label}: {error}") from None
        cache.store(entries[i], row)
        return row, values.nbytes

    if missing:
        with progress("Extracting features", len(missing)) as advance:
            for i, row in zip(missing, _ahead(compute, missing), strict=True):
                rows[i] = row
                _aligned(row, cuts[i], rows[0].sensors, cuts[0])  # fail now, not an hour on
                advance(1)
    sensors = rows[0].sensors
    return FeatureTable(
        tools=np.array([cut.tool for cut in cuts]),
        cuts=np.array([cut.number for cut in cuts]),
        values=np.stack([_aligned(rows[i], cut, sensors, cuts[0]) for i, cut in enumerate(cuts)]),
        sensors=sensors,
        features=NAMES,
    )


def cut_features(
    values: np.ndarray, sample_rate: float, *, whole: bool = False, frame: int = 1024
) -> np.ndarray:
    """Features `[sensor, 30]` of one cut `[sensor, sample]`, as `extract_table` computes them."""
    from jtool.features import cuts

    if values.ndim != 2 or not values.size:
        raise JtoolError(f"a cut needs values of shape [sensor, sample], not {values.shape}")
    with np.errstate(all="ignore"):
        if whole:
            return cuts.whole_features(values, sample_rate)
        return cuts.framed_features(values, sample_rate, frame)


def read_ahead(cuts: Sequence[Cut]) -> Iterator[Signals]:
    """Each cut's signals with the first cut's sensor order, while the next few are being read."""

    def read(i: int) -> tuple[Signals, int]:
        signals = cuts[i].read()
        return signals, signals.values.nbytes

    sensors: tuple[str, ...] = ()
    for cut, signals in zip(cuts, _ahead(read, range(len(cuts))), strict=True):
        sensors = sensors or signals.sensors
        yield Signals(sensors, _aligned(signals, cut, sensors, cuts[0]))


def _ahead(work: Callable[[int], tuple[_Result, int]], items: Iterable[int]) -> Iterator[_Result]:
    """`work` on each item in threads, in order. It also returns the bytes that it held."""
    waiting = deque(items)
    running: deque[Future[tuple[_Result, int]]] = deque()
    largest = 0

    def fill(depth: int) -> None:
        while waiting and len(running) < depth:
            running.append(pool.submit(work, waiting.popleft()))

    pool = ThreadPoolExecutor(_WORKERS, thread_name_prefix="jtool-read")
    try:
        while waiting or running:
            fill(1)
            result, size = running.popleft().result()
            largest = max(largest, size, 1)
            fill(min(2 * _WORKERS, _IN_FLIGHT_BYTES // largest))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _aligned(
    found: Signals | cache.CutFeatures, cut: Cut, sensors: tuple[str, ...], first: Cut
) -> np.ndarray:
    """The cut's rows in the order of `sensors`, matched by name whatever the letter case."""
    if found.sensors == sensors:
        return found.values
    have, want = ([name.casefold() for name in names] for names in (found.sensors, sensors))
    if sorted(have) != sorted(want) or len(set(have)) < len(have):
        raise JtoolError(
            f"{cut.label} has the sensors {', '.join(found.sensors)}, "
            f"but {first.label} has {', '.join(sensors)}"
        )
    return found.values[[have.index(name) for name in want]]

"""From a data set's cuts to its feature table: streamed, overlapped and cached."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from jtool.console import progress
from jtool.data import cache
from jtool.data.dataset import Cut, Dataset, FeatureTable, Signals
from jtool.data.names import same_names
from jtool.data.quality.table_faults import record_findings
from jtool.data.streaming import map_cuts, prefetch
from jtool.errors import JtoolError
from jtool.features.dropouts import count_missing
from jtool.features.settings import Settings, checked_settings


def extract_table(dataset: Dataset, **keywords: Any) -> FeatureTable:
    """The data set's own table, or else `of_cut` with these keywords for each of its cuts.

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
    settings = checked_settings(keywords)
    names, key = settings.names(float(rate)), _cache_key(settings)
    entries = [cache.entry(cut.fingerprint(), float(rate), *key) for cut in cuts]
    rows = {i: row for i, entry in enumerate(entries) if (row := cache.load(entry))}
    missing = [i for i in range(len(cuts)) if i not in rows]

    def compute(place: int, signals: Signals) -> cache.CutFeatures:
        from jtool.features.cuts import of_cut  # cached cuts need no JAX

        i = missing[place]
        try:
            values = of_cut(signals.values, rate, **keywords)
        except JtoolError as error:
            raise JtoolError(f"{cuts[i].label}: {error}") from None
        gaps = count_missing(signals.values)
        row = cache.CutFeatures(signals.sensors, values, signals.values.shape[1], gaps)
        cache.store(entries[i], row)
        return row

    if missing:
        computed = map_cuts(compute, [cuts[i] for i in missing])
        with progress("Extracting features", len(missing)) as advance, closing(computed):
            for i, row in zip(missing, computed, strict=True):
                rows[i] = row
                _aligned(row, cuts[i], rows[0].sensors, cuts[0])  # fail now, not an hour on
                advance(1)
    return table_of(cuts, [rows[i] for i in range(len(cuts))], names)


def table_of(
    cuts: Sequence[Cut], rows: Sequence[cache.CutFeatures], names: tuple[str, ...]
) -> FeatureTable:
    """The table of these cuts' features, with the sensors in the first cut's order."""
    sensors = rows[0].sensors
    return FeatureTable(
        tools=np.array([cut.tool for cut in cuts]),
        cuts=np.array([cut.number for cut in cuts]),
        values=np.stack([_aligned(rows[i], cut, sensors, cuts[0]) for i, cut in enumerate(cuts)]),
        sensors=sensors,
        features=names,
        noticed=tuple(record_findings(cuts, rows)),
    )


def _cache_key(settings: Settings) -> tuple[object, ...]:
    """What a cut's features depend on besides its samples and their rate."""
    if not settings.has_further:
        return ("whole" if settings.whole else settings.frame,)
    return settings.keywords, [sorted(code.items()) for code in settings.own_code()]


def read_ahead(cuts: Sequence[Cut]) -> Iterator[Signals]:
    """Each cut's signals with the first cut's sensor order, while the next few are being read."""
    sensors: tuple[str, ...] = ()
    with closing(prefetch(cuts)) as reading:
        for cut, signals in zip(cuts, reading, strict=True):
            sensors = sensors or signals.sensors
            yield Signals(sensors, _aligned(signals, cut, sensors, cuts[0]))


def _aligned(
    found: Signals | cache.CutFeatures, cut: Cut, sensors: tuple[str, ...], first: Cut
) -> np.ndarray:
    """The cut's rows in the order of `sensors`, which it must have and no others."""
    if not same_names(sensors, found.sensors):
        raise JtoolError(
            f"{cut.label} has the sensors {', '.join(found.sensors)}, "
            f"but {first.label} has {', '.join(sensors)}"
        )
    return Signals(found.sensors, found.values).ordered(sensors)

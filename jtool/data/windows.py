"""Raw samples `[step, sensor, value]`: consecutive windows of one cut's steady section."""

import tempfile
from collections.abc import Sequence

import numpy as np

from jtool.console import progress
from jtool.data.dataset import Cut
from jtool.data.extraction import read_ahead
from jtool.errors import JtoolError
from jtool.features.framing import entire, steady
from jtool.paths import cache_dir

LONGEST_WINDOW = 1024
MOST_WINDOWS = 10_000_000  # in one training
_TRUNCATED = 0.25  # a steady section under this share of the median does not set the window


class Sections:
    """The steady sections of many cuts, in a memory-mapped file that ends with the process."""

    def __init__(self, cuts: Sequence[Cut], sensors: Sequence[str], window: int) -> None:
        """`window` is the longest that will be cut from them, for the limit on their number."""
        folder = cache_dir("samples")  # the system's temporary folder may itself be in memory
        folder.mkdir(parents=True, exist_ok=True)
        lengths, lows, highs, means = [], [], [], []
        with tempfile.TemporaryFile(dir=folder) as file, progress("Cutting", len(cuts)) as advance:
            for signals in read_ahead(cuts):
                cut = steady(signals.ordered(sensors))
                section = np.ascontiguousarray(cut.first(cut.length))
                file.write(section.data)
                lengths.append(section.shape[1])
                if sum(lengths) > MOST_WINDOWS * window:
                    raise JtoolError(
                        f"the first {len(lengths)} training cuts already hold more than "
                        f"the limit of {MOST_WINDOWS:,} windows of {window} points; "
                        'raise state.window, or set state.input = "features"'
                    )
                lows.append(np.fmin.reduce(section, axis=1))
                highs.append(np.fmax.reduce(section, axis=1))
                means.append(section.mean(axis=1))
                advance(1)
            file.flush()
            mapped = np.asarray(np.memmap(file, np.float32, mode="r"))
        self.low, self.high = np.fmin.reduce(lows), np.fmax.reduce(highs)  # [sensor]
        self.mean = np.ma.masked_invalid(means).mean(0).filled(np.nan)
        self._lengths = np.array(lengths)
        parts = np.split(mapped, np.cumsum(self._lengths[:-1]) * len(sensors))
        self.sections = [part.reshape(len(sensors), -1) for part in parts]

    def longest_window(self, steps: int) -> int:
        """The largest power of two, up to `LONGEST_WINDOW`, that fits `steps` times in each cut."""
        shortest = self._lengths[self._lengths >= _TRUNCATED * np.median(self._lengths)].min()
        return min(1 << max(int(shortest // steps).bit_length() - 1, 2), LONGEST_WINDOW)


class Samples:
    """All samples of some sections, read from the map only when they are indexed."""

    def __init__(self, sections: Sections, steps: int, window: int) -> None:
        per_cut = [entire(section).samples(steps, window)[0] for section in sections.sections]
        self._views = [sample for samples in per_cut for sample in samples]
        self.cut = np.repeat(np.arange(len(per_cut)), [len(samples) for samples in per_cut])
        self.nbytes = len(self._views) * self._views[0].nbytes

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, samples: np.ndarray) -> np.ndarray:
        chosen = np.empty((len(samples), *self._views[0].shape), np.float32)
        return np.stack([self._views[sample] for sample in samples], out=chosen)

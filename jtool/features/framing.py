"""Which samples of a cut `[sensor, sample]` a model sees. NumPy or JAX."""

from typing import Any, NamedTuple

import numpy as np

from jtool.features.mending import mended
from jtool.features.section import section_bounds


class Stretch(NamedTuple):
    """`values[:, start : start + length]`. Under `jit` it cannot be sliced out: its ends vary."""

    values: Any
    start: Any
    length: Any

    def first(self, count: Any) -> Any:
        """Its first `count` samples. If it has too few, it is repeated."""
        if (xp := self.values.__array_namespace__()) is np and count <= self.length:
            return self.values[:, self.start : self.start + count]
        return self.values[:, self.start + xp.arange(count) % self.length]

    def samples(self, steps: int, window: int) -> tuple[Any, Any]:
        """Consecutive windows `[sample, step, sensor, value]`, and how many samples count."""
        xp, size = self.values.__array_namespace__(), steps * window
        room = max((self.length if xp is np else self.values.shape[1]) // size, 1)
        samples = self.first(room * size).reshape(len(self.values), room, steps, window)
        return samples.transpose(1, 2, 0, 3), xp.maximum(self.length // size, 1)


def entire(values: Any) -> Stretch:
    return Stretch(values, 0, values.shape[1])


def steady(values: Any) -> Stretch:
    """A cut without idle time, entry and exit, and with its gaps filled."""
    with np.errstate(all="ignore"):
        start, stop = section_bounds(values)
    return Stretch(mended(values, (start, stop)), start, stop - start)

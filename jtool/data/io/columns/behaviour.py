"""How a column's values behave: like a signal, a clock or a setting."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from jtool.data import cache
from jtool.data.io.formats import Recording

Behaviour = Literal["signal", "even", "one way", "steps", "flag", "constant", "too short"]

_CLOCK_ROWS, _SETTING_ROWS = 16, 32  # the fewest that show a clock, and anything else
_FEW_CHANGES = 4
_SETTING_STEP = 500  # rows, on average, in which a setting that goes up and down stays the same
_STAIR_ROWS = 50  # the mean length of a staircase's steps, at the least
_VERSION = 2  # raise it when the same values would give another behaviour


def behaviours(recording: Recording, path: Path, columns: Sequence[int]) -> dict[int, Behaviour]:
    """Each column's behaviour in the file at `path`, which is read on only where it must be.

    The first rows show most signals and clocks. A sensor that is flat there may only be idle.
    """
    found = {i: at_first_sight(recording, i) for i in columns}
    unclear = [i for i, seen in found.items() if seen not in ("signal", "even", "too short")]
    if not unclear:
        return found

    def read_on() -> list[Behaviour]:
        return _judged(block for block, _ in recording.blocks(unclear, growing=True, dtype=float))

    key = "behaviour", _VERSION, cache.version_of(path), unclear
    return found | dict(zip(unclear, cache.remembered(read_on, *key), strict=True))


def at_first_sight(recording: Recording, column: int) -> Behaviour:
    """A column's behaviour in the file's first rows."""
    values, _ = recording.times(column, brief=True)
    if len(values) < _CLOCK_ROWS:
        return "too short"
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        if steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-6, atol=4e-16 * abs(values[-1])):
            return "even"
    (seen,) = _judged([values[None]])
    return "too short" if seen != "one way" and len(values) < _SETTING_ROWS else seen


def _judged(blocks: Iterable[np.ndarray]) -> list[Behaviour]:
    """From blocks `[column, sample]`. It stops early once every column has shown to be a signal."""
    counts, last, found = np.zeros((4, 1), np.int64), None, []
    for block in filter(np.size, blocks):
        block = block if last is None else np.hstack([last, block])
        last, known = block[:, -1:], ~np.isnan(block)
        rises, falls = block[:, 1:] > block[:, :-1], block[:, 1:] < block[:, :-1]
        others = known & (block != 0) & (block != 1)
        counts = counts + [mask.sum(1) for mask in (known, rises, falls, others)]
        found = [_behaviour(*column) for column in counts.T.tolist()]
        if set(found) == {"signal"}:
            break
    return found


def _behaviour(rows: int, rises: int, falls: int, not_zero_or_one: int) -> Behaviour:
    changes = rises + falls
    if not changes:
        return "constant"
    if not not_zero_or_one:
        return "flag"
    is_staircase = changes * _STAIR_ROWS <= rows and 5 * min(rises, falls) <= changes
    if changes <= max(_FEW_CHANGES, rows / _SETTING_STEP) or is_staircase:
        return "steps"
    is_one_way = max(rises, falls) >= 10 * min(rises, falls)  # a clock may wrap around
    return "one way" if is_one_way else "signal"

"""One split of the table, as the estimators of the `rul` preset see it. NumPy alone."""

from typing import Any, NamedTuple

import numpy as np

from jtool.benchmark.peers.tools import Table

Config = dict[str, Any]  # jtool's, as JSON

PROBED_CUTS = 48  # for the sensors' influence


class Split(NamedTuple):
    """Arrays start with `[row]`: the training tools' labelled cuts, then the held-out records."""

    cuts: np.ndarray
    left: np.ndarray
    views: np.ndarray  # [row, sensor, 3 × feature]: of late, change since new, above the mean
    x: np.ndarray  # [row, sensor, feature], scaled
    familiar: np.ndarray
    lives: np.ndarray  # [training tool]
    tools: list[np.ndarray]  # each training tool's rows
    records: list[np.ndarray]  # the held-out tool's rows, then any that probe its sensors

    @property
    def share_left(self) -> np.ndarray:
        return self.left / (self.left + self.cuts)

    def subsets(self) -> list[tuple[list[int], np.ndarray]]:
        """The tools to learn from and the rows to predict: all of them, then without each fold."""
        everyone = range(len(self.tools))
        folds = [([t for t in everyone if t != out], self.tools[out]) for out in everyone]
        return [(list(everyone), np.concatenate(self.records)), *folds]

    def rows(self, tools: list[int]) -> np.ndarray:
        """Their rows, repeated so that every tool counts alike."""
        each = sum(map(len, self.tools)) // len(self.tools)
        own = [self.tools[tool] for tool in tools]
        return np.concatenate(
            [r[np.linspace(0, len(r) - 1, each).round().astype(int)] for r in own]
        )


def split(table: Table, test: str, *, probe: bool = False) -> Split:
    """With `probe`, a few held-out cuts follow again, and then with each sensor at its median."""
    seen = np.isfinite(table.left) & (table.tools != test)
    parts = [table.take(seen & (table.tools == tool)) for tool in np.unique(table.tools[seen])]
    lives = np.array([part.cuts[0] + part.left[0] for part in parts])
    parts.append(held := table.take(table.tools == test))
    if probe:
        parts.append(few := held.take(np.arange(0, len(held.x), -(-len(held.x) // PROBED_CUTS))))
        median = np.median(table.x[table.tools != test], 0)
        for alone in np.eye(len(median), dtype=bool):
            parts.append(few._replace(x=np.where(alone[:, None], median, few.x)))
    raw, _, cuts, left = map(np.concatenate, zip(*parts, strict=True))
    rows = np.split(np.arange(len(cuts)), np.cumsum([len(part.x) for part in parts])[:-1])
    x, familiar = _scaled(raw, table.x[seen])
    views = np.concatenate([_views(x[own], cuts[own], lives.mean() / 20) for own in rows])
    return Split(cuts, left, views, x, familiar, lives, rows[: len(lives)], rows[len(lives) :])


def _scaled(values: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised logarithms, and whether each cut is within the training range."""
    low, unit = training.min(0), np.median(np.abs(training), 0) + 1e-30

    def compressed(x: np.ndarray) -> np.ndarray:
        logarithm = np.log(np.maximum(x, np.abs(low) / 2 + 1e-30) / unit)
        return np.where(low > 0, logarithm, np.arcsinh(x / unit))

    x, known = compressed(values), compressed(training)
    outside = np.abs(x - (known.max(0) + known.min(0)) / 2) > 0.75 * np.ptp(known, axis=0)
    scaled = np.clip((x - known.mean(0)) / (known.std(0) + 1e-12), -6, 6)
    return scaled, (outside.mean(-1) <= 0.2).all(-1)


def _views(x: np.ndarray, cuts: np.ndarray, stretch: float) -> np.ndarray:
    """Of one tool's cuts in order. A tool is new for `stretch` cuts, and "of late" is as long."""
    since = np.diff(cuts, prepend=0)
    share = since / cuts
    gains = [
        np.maximum(-np.expm1(-since / stretch), share),
        (cuts <= np.ceil(stretch)) * share,
        share,
    ]
    state, found = np.zeros((3, *x.shape[1:]), np.float32), []
    for features, gain in zip(x, np.array(gains, np.float32).T, strict=True):
        state = state + gain[:, None, None] * (features - state)
        found.append(state)
    lately, new, mean = np.stack(found, 1)
    return np.concatenate([lately, lately - new, lately - mean], -1)

"""The networks that a blend needs: its members, and one without each fold."""

from typing import NamedTuple

import numpy as np

from jtool.benchmark.peers.blend_data import Config, Split


class Run(NamedTuple):
    """One network to be trained, on targets of mean 0 and deviation 1."""

    views: np.ndarray
    targets: np.ndarray
    rows: np.ndarray
    asked: np.ndarray
    seed: int

    def batches(self, train: Config) -> np.ndarray:
        """`[epoch, step, row]`. In an epoch, no row comes again before all have come."""
        rng, count = np.random.default_rng(self.seed), train["steps"] * train["batch"]
        passes = np.tile(self.rows, (train["epochs"], -(-count // len(self.rows)), 1))
        order = rng.permuted(passes, axis=2).reshape(train["epochs"], -1)[:, :count]
        return order.reshape(train["epochs"], train["steps"], -1)


class Trained(NamedTuple):
    parameters: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]
    losses: np.ndarray  # [epoch]
    outputs: np.ndarray  # for the rows that were asked for


def learning_rates(train: Config) -> list[float]:
    epochs = np.arange(train["epochs"])
    return (train["learning_rate"] * (1 + np.cos(np.pi * epochs / len(epochs))) / 2).tolist()


def _scale(split: Split) -> tuple[float, float]:
    seen = split.share_left[np.concatenate(split.tools)]
    return seen.mean(), seen.std()


def runs(config: Config, split: Split, seed: int) -> list[Run]:
    (centre, spread), (whole, *folds) = _scale(split), split.subsets()
    targets = ((split.share_left - centre) / spread).astype(np.float32)
    return [
        Run(split.views, targets, split.rows(tools), asked, 100 * seed + number)
        for number, (tools, asked) in enumerate([whole] * config["model"]["members"] + folds)
    ]


def outcome(
    config: Config, split: Split, trained: list[Trained]
) -> tuple[list[np.ndarray], np.ndarray]:
    """From one seed's runs: each subset's share of life left, and the members' RMSE by epoch."""
    (centre, spread), count = _scale(split), config["model"]["members"]
    members, folds = trained[:count], trained[count:]
    outputs = [np.mean([own.outputs for own in members], 0), *(own.outputs for own in folds)]
    curve = spread * np.sqrt(np.mean([own.losses for own in members], 0))
    return [centre + spread * own for own in outputs], curve

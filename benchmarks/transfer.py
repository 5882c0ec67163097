"""What `--init` gains when the earlier run is from another machine, with other sensors.

    python -m benchmarks.transfer SOURCE_DATA TARGET_DATA

Both runs use the features that the two data sets share. The target's tools are held out in groups.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import jtool
from jtool.data.extraction import extract_table
from jtool.data.layouts import open_dataset
from jtool.tasks.catalogue import settings_for
from jtool.tasks.experiment import Experiment, prepare
from jtool.tasks.inference import score
from jtool.tasks.reuse import starting_from

SEEDS = range(5)


def errors(experiment: Experiment) -> np.ndarray:
    """For each seed, the mean over the held-out tools of their RMSE."""
    folds = [[fold.predict(model) for model in fold.fit(SEEDS)] for fold in experiment.folds()]
    by_seed = (pl.concat(frames).partition_by("tool") for frames in zip(*folds, strict=True))
    return np.array([np.mean([score(experiment.task, t)["rmse"] for t in own]) for own in by_seed])


def main(source: Path, target: Path) -> None:
    logging.getLogger("jtool").setLevel(logging.ERROR)
    names = [extract_table(open_dataset(path)).features for path in (source, target)]
    settings = {"features.only": [name for name in names[0] if name in names[1]]}
    print(f"{source.name} to {target.name}, {len(settings['features.only'])} shared features")
    for task in ("rul", "wear"):
        with tempfile.TemporaryDirectory() as folder:
            run = jtool.train(task, source, final=True, out=folder, settings=settings)
            alone = prepare(settings_for(task, settings), open_dataset(target), None)
            for name, experiment in (
                ("alone", alone),
                ("--init", starting_from(alone, run.folder)),
            ):
                found = errors(experiment)
                print(f"{task} {name}: {found.mean():.4g} ({found.min():.4g} to {found.max():.4g})")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

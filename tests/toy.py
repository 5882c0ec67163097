"""A tiny simulated feature table, and settings that train on it in moments."""

import numpy as np
import polars as pl

SENSORS = ("force", "vibration", "current")
FEATURES = ("mean", "std", "rms", "peak")
LIVES = {"a": 18, "b": 24, "c": 21, "d": 27, "u": 22}  # u has no labels
CUTS = 30

TINY = {
    "model.width": 8,
    "model.hidden": 8,
    "model.members": 1,
    "model.trees": 5,
    "train.epochs": 3,
    "train.steps": 10,
    "train.batch": 16,
}
PLAIN = TINY | {"pretrain.criterion": "none", "inference.folds": 0}


def toy_frames(seed=0):
    """The features and the wear. Every feature grows with wear, which reaches 0.3 mm at the end."""
    rng, cuts, features, wear = np.random.default_rng(seed), np.arange(1, CUTS + 1), [], []
    for tool, life in LIVES.items():
        mm = 0.3 * cuts / (life + 0.5)
        columns = {
            f"{sensor}.{feature}": np.exp(3 * mm + rng.normal(0, 0.03, CUTS))
            for sensor in SENSORS
            for feature in FEATURES
        }
        features.append(pl.DataFrame({"tool": tool, "cut": cuts, **columns}))
        wear.append(pl.DataFrame({"tool": tool, "cut": cuts, "wear_mm": mm}))
    return pl.concat(features), pl.concat(wear).filter(pl.col("tool") != "u")


def write_toy(folder, features=None, wear=None):
    usual_features, usual_wear = toy_frames()
    folder.mkdir(parents=True)
    (usual_features if features is None else features).write_csv(folder / "features.csv")
    (usual_wear if wear is None else wear).write_csv(folder / "wear.csv")
    (folder / "dataset.toml").write_text("simulated = true\nwear_limit_mm = 0.3\n")
    return folder


def as_options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]

"""A held-out tool's labels and later cuts reach no prediction, in any task."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from jtool.config.loading import load_config
from jtool.data.layouts import open_dataset
from jtool.runs.folder import digest
from jtool.sampling import IMWMOTE
from jtool.tasks.experiment import prepare
from tests.toy import CUTS, TINY, toy_frames, write_toy

HELD_OUT = pl.col("tool") == "c"


def trained(preset, folder, **settings):
    experiment = prepare(load_config(preset, TINY | settings), open_dataset(folder), ["c"])
    (model,) = experiment.fit([0], learning_curve=experiment.job.spec.config.train.learning_curve)
    return digest(model.model), experiment.predict(model).drop(pl.selectors.contains("_true"))


@pytest.mark.parametrize("preset", ["rul", "wear", "state"])
def test_held_out_labels_and_later_cuts_change_nothing(preset, toy, tmp_path):
    features, wear = toy_frames()
    model, usual = trained(preset, toy)

    doubled = wear.with_columns(pl.col("wear_mm") * (1 + HELD_OUT))
    other_model, relabelled = trained(preset, write_toy(tmp_path / "labels", wear=doubled))
    assert other_model == model
    assert_frame_equal(relabelled, usual, check_exact=True)

    shorter = features.filter(~HELD_OUT | (pl.col("cut") <= 12))
    other_model, early = trained(preset, write_toy(tmp_path / "cuts", features=shorter))
    assert other_model == model
    assert_frame_equal(early, usual.head(12), check_exact=True)

    trained_on = wear.with_columns(pl.col("wear_mm") * (1 + (pl.col("tool") == "b")))
    assert trained(preset, write_toy(tmp_path / "control", wear=trained_on))[0] != model


def test_the_oversampler_gets_training_tools_only(tmp_path, monkeypatch):
    features, _ = toy_frames()
    marked = features.with_columns(pl.col("force.peak") * (1 + 20 * HELD_OUT))
    seen, plan = [], IMWMOTE.plan
    monkeypatch.setattr(IMWMOTE, "plan", lambda self, x, y: seen.append(x) or plan(self, x, y))
    trained("state", write_toy(tmp_path / "data", features=marked))
    ((rows,),) = [seen]
    assert len(rows) == 3 * CUTS
    assert np.abs(rows).max() < 3  # a marked row would lie many deviations out


def test_a_copy_of_a_held_out_recording_is_not_learned_from(tmp_path, caplog):
    features, _ = toy_frames()
    copy = features.filter(HELD_OUT).with_columns(tool=pl.lit("a"))
    folder = write_toy(tmp_path / "data", pl.concat([copy, features.filter(pl.col("tool") != "a")]))
    experiment = prepare(load_config("rul"), open_dataset(folder), ["c"])
    assert list(experiment.training_cuts) == ["b", "d"]
    assert "cuts of a are recordings of c" in caplog.text

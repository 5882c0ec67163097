import jax
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jtool
from jtool.runs.folder import learned_tools, load_model
from tests.toy import PLAIN, toy_frames, write_toy

RIDGE = {"model.kind": "ridge"}


@pytest.mark.parametrize("preset", ["rul", "state"])
def test_a_final_model_learns_from_all_tools_and_is_scored_without_each(preset, toy, tmp_path):
    final = jtool.train(preset, toy, final=True, out=tmp_path / "final", settings=RIDGE)
    assert final.metrics["split"]["train"] == list(final.metrics["tools"]) == list("abcd")
    assert "d (simulated)" in learned_tools(final.folder)
    held_out = jtool.train(preset, toy, test="c", out=tmp_path / "c", settings=RIDGE)
    assert_frame_equal(final.predictions.filter(tool="c"), held_out.predictions)
    assert not jtool.predict(final, toy, tools="c").equals(held_out.predictions)


@pytest.mark.parametrize("preset", ["rul", "state"])
def test_a_final_model_of_one_tool_has_no_scores(preset, tmp_path):
    data = write_toy(tmp_path / "data", wear=toy_frames()[1].filter(tool="a"))
    final = jtool.train(preset, data, final=True, out=tmp_path / "run", settings=RIDGE)
    assert "cuts" not in final.metrics and len(jtool.predict(final, data, tools="b")) == 30
    with pytest.raises(jtool.JtoolError, match="leave --test out"):
        jtool.train(preset, data, final=True, test="a")


def test_an_encoder_moves_to_other_sensors_but_not_onto_its_own_tools(toy, tmp_path):
    first = jtool.train("rul", toy, out=tmp_path / "first", settings=PLAIN)
    history = pl.read_csv(first.folder / "history.csv")
    assert (history.columns, len(history)) == (["epoch", "training_rmse"], PLAIN["train.epochs"])

    def other_machine(seed, **options):
        frames = [frame.with_columns(pl.col("tool") + "2") for frame in toy_frames(seed)]
        data, settings = (
            write_toy(tmp_path / str(seed), *frames),
            PLAIN | {"train.learning_rate": 1e-12},
        )
        options |= {"init": first, "settings": settings, "sensors": ["force=x", "current=y"]}
        return jtool.train("rul", data, out=tmp_path / f"run{seed}", **options)

    runs = first, other_machine(1)
    encoders = (load_model(r.folder)[1]["network"]["members"]["params"]["encoder"] for r in runs)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-8), *encoders)
    with pytest.raises(jtool.JtoolError, match="has learned from a2"):
        other_machine(0, test="a2")


def test_labels_that_are_numbered_from_0_shift_no_life(tmp_path):
    data = write_toy(tmp_path / "data", wear=toy_frames()[1].with_columns(pl.col("cut") - 1))
    with pytest.raises(jtool.JtoolError, match="wear labels from 0"):
        jtool.train("rul", data, final=True, out=tmp_path / "run")

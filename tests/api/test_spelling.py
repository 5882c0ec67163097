"""Every command takes `Force X` and `force_x` for the same sensor."""

import numpy as np
import polars as pl
import pytest

import jtool
from jtool.config.loading import load_config
from jtool.data.dataset import Signals
from jtool.data.names import find_names, same_names
from jtool.tasks.networks import adjacency
from tests.data.lab import write_lab

RIDGE = {"model.kind": "ridge", "features.frame": 32}


def test_train_predict_watch_and_inspect(tmp_path):
    tidy, mixed = write_lab(tmp_path / "tidy"), write_lab(tmp_path / "mixed")
    for path in [*mixed.glob("*/cut2.csv"), *mixed.glob("tool2/cut1.csv")]:
        pl.read_csv(path).select(pl.col("Fy").alias("F Y"), f_x="Fx").write_csv(path)
    runs = [jtool.train("wear", d, out=f"{d}-run", settings=RIDGE) for d in (tidy, mixed)]
    expected = runs[0].predictions["wear_pred_mm"].to_list()
    assert runs[1].predictions["wear_pred_mm"].to_list() == expected
    for choice in ({}, {"sensors": ["Fy=f-y", "Fx=F X"]}):
        assert (
            jtool.predict(runs[0], mixed / "tool2", **choice)["wear_pred_mm"].to_list() == expected
        )
        rows = jtool.watch(runs[0], mixed / "tool2", once=True, settle=0, **choice)
        assert [row["wear_pred_mm"] for row in rows] == expected
    inspection = jtool.inspect(mixed)
    assert (inspection.sensors, inspection.findings) == (("Fx", "Fy"), ())


def test_the_edges_of_a_graph():
    def weights(*edges):
        return adjacency(load_config("rul", {"graph.edges": edges}), ("force_x", "ae")).tolist()

    assert weights(["Force X", "AE"]) == [[0, 0], [1, 0]]
    with pytest.raises(jtool.JtoolError, match="given twice"):
        weights(["Force X", "ae"], ["force_x", "ae"])
    with pytest.raises(jtool.JtoolError, match="unknown sensor 'Force Y'"):
        weights(["ae", "Force Y"])


def test_raw_signals_are_ordered_and_no_sensor_stands_for_two():
    signals = Signals(("ae", "Force X"), np.float32([[1], [2]]))
    assert signals.ordered(["force_x", "AE"]).tolist() == [[2], [1]]
    assert find_names(["+X", "-X"], ["-X", "Y"]) == {"-X": 0}
    assert same_names(["+X", "-X"], ["-X", "+X"]) and not same_names(["+X", "-X"], ["X", "Y"])

"""A run reads new data as its own was read."""

import shutil

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import jtool
from tests.data.lab import ROWS, save, say, signals, write_lab

RIDGE = {"model.kind": "ridge", "features.frame": 32}


def write_unnamed(root, order=("Fx", "Fy")):
    for path in write_lab(root).glob("*/*.csv"):
        columns = signals(int(path.parent.name[-1] + path.stem[-1]))
        save(path, {"t": np.arange(ROWS)} | {name: columns[name] for name in order}, header=False)
    return root


@pytest.mark.parametrize(
    ("write", "line", "sensors"),
    [
        (write_lab, "", ["Fy=feed"]),
        (write_lab, "", ["Fx=Fy", "Fy=Fx"]),
        (write_lab, 'sensors = ["Fy=feed"]', []),
        (write_unnamed, 'sensors = ["x", "y"]', ["y=feed"]),
    ],
)
def test_a_run_remembers_its_sensors(tmp_path, write, line, sensors):
    say(data := write(tmp_path / "data"), line)
    run = jtool.train("wear", data, out=tmp_path / "run", settings=RIDGE, sensors=sensors)
    assert_frame_equal(jtool.predict(run, data, tools="tool2"), run.predictions)
    expected = run.predictions["wear_pred_mm"].to_list()
    alone = shutil.copytree(data / "tool2", tmp_path / "elsewhere/new")  # without dataset.toml
    assert jtool.predict(run, alone)["wear_pred_mm"].to_list() == expected
    assert [r["wear_pred_mm"] for r in jtool.watch(run, alone, once=True, settle=0)] == expected


def test_columns_without_names_are_not_taken_from_other_places(tmp_path):
    say(data := write_unnamed(tmp_path / "data"), 'sensors = ["x", "y"]')
    run = jtool.train("wear", data, out=tmp_path / "run", settings=RIDGE, sensors=["y"])
    say(swapped := write_unnamed(tmp_path / "swapped", ("Fy", "Fx")), 'sensors = ["y", "x"]')
    assert_frame_equal(jtool.predict(run, swapped, tools="tool2"), run.predictions)
    wider = {"a": signals(5)["Fx"], "b": signals(6)["Fx"]} | signals()
    with pytest.raises(jtool.JtoolError, match="lacks the run's sensors y"):
        jtool.predict(run, save(tmp_path / "wider/t/1.csv", wider, header=False).parent)

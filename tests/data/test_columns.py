"""Which columns are sensors."""

import numpy as np
import pytest

from jtool.data.layouts import open_dataset
from jtool.errors import JtoolError
from tests.data.lab import ROWS, offered, save, say, signals, write_lab

STEPS = np.arange(ROWS)
NOISE = signals(99)["Fx"]


def sensors_of(root, **options):
    (sensors,) = {cut.read().sensors for cut in open_dataset(root, **options).cuts}
    return sensors


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Fz_time", lambda tool, cut: NOISE),
        ("cutting_force", lambda tool, cut: NOISE),
        ("tool vibration", lambda tool, cut: NOISE),
        ("temperature", lambda tool, cut: 20 + np.sqrt(STEPS)),
        ("idle at first", lambda tool, cut: NOISE * (STEPS > 105)),
        ("dead in one tool", lambda tool, cut: NOISE * (tool > 1)),
    ],
)
def test_a_sensor_does_not_vanish(tmp_path, name, values):
    write_lab(tmp_path, lambda *place: {name: values(*place)})
    assert sensors_of(tmp_path) == ("Fx", "Fy", name)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("flank_wear_mm", lambda cut: cut + NOISE),
        ("wear_estimate", lambda cut: cut + np.sqrt(STEPS)),
        ("y", lambda cut: cut + 0 * STEPS),
        ("cuts_left", lambda cut: -cut - np.sqrt(STEPS)),
        ("coolant", lambda cut: STEPS // 9 % 2),
        ("relative time", lambda cut: np.sqrt(STEPS)),
    ],
)
def test_a_label_or_setting_is_no_sensor_unless_it_is_declared_one(tmp_path, name, values):
    write_lab(tmp_path, lambda _, cut: {name: values(cut)})
    assert sensors_of(tmp_path) == ("Fx", "Fy")
    assert sensors_of(tmp_path, sensors=[name]) == (name,)


def test_a_signal_with_a_labels_name_is_asked_about(tmp_path):
    write_lab(tmp_path, lambda *_: {"vb_x": NOISE})
    with pytest.raises(JtoolError, match="is 'vb_x' a label") as error:
        open_dataset(tmp_path)
    say(tmp_path, offered(error)[1])
    assert sensors_of(tmp_path) == ("Fx", "Fy", "vb_x")


@pytest.mark.parametrize("starts", [(0, 997_000), (997_000, 0)])
def test_a_clock_in_several_columns_is_one_in_every_file(tmp_path, starts):
    for cut, start in enumerate(starts, 1):
        seconds, micros = np.divmod(start + 39 * STEPS, 10**6)
        clock = {"h": 9 + 0 * STEPS, "s": seconds + 20, "us": micros}
        save(tmp_path / f"t/{cut}.csv", clock | signals(), header=False)
    for sensors, values in (cut.read() for cut in open_dataset(tmp_path).cuts):
        assert sensors == ("sensor_1", "sensor_2")
        np.testing.assert_array_equal(values, np.float32([*signals().values()]))


@pytest.mark.parametrize("firsts", [(STEPS, NOISE), (NOISE, STEPS)])
def test_a_clock_in_one_file_only_shifts_no_sensor(tmp_path, firsts):
    for cut, first in enumerate(firsts, 1):
        save(tmp_path / f"t/{cut}.csv", {"first": first} | signals(), header=False)
    with pytest.raises(JtoolError, match="column 1 counts like a clock in"):
        sensors_of(tmp_path, sample_rate=1)


def test_a_unix_clock_without_a_name_takes_no_sensors_number(tmp_path):
    save(tmp_path / "t/1.csv", {"t": (1.7e9 + STEPS / 1000).round(3)} | signals(), header=False)
    assert sensors_of(tmp_path) == ("sensor_1", "sensor_2")


def test_a_channel_that_is_alive_in_one_file_is_asked_about(tmp_path):
    write_lab(tmp_path, lambda *place: {"AE": NOISE * (place == (2, 3))})
    with pytest.raises(JtoolError, match=r"tool2.cut3\.csv: AE holds a signal") as error:
        sensors_of(tmp_path)
    say(tmp_path, offered(error)[1])
    assert sensors_of(tmp_path) == ("Fx", "Fy", "AE")


def test_a_sensor_keeps_its_unit(tmp_path):
    for cut, unit in enumerate(["N", "kN"], 1):
        save(tmp_path / f"t/{cut}.csv", {"Fx": [unit, "1.5"], "Fy": [unit, "2.5"]})
    with pytest.raises(JtoolError, match="has Fx in kN"):
        sensors_of(tmp_path)


def test_a_dead_channel_without_a_name_keeps_the_others_in_their_places(tmp_path):
    save(tmp_path / "t/1.csv", {"a": NOISE, "dead": 0 * STEPS, "b": -NOISE}, header=False)
    assert sensors_of(tmp_path) == ("sensor_1", "sensor_3")
    say(tmp_path, 'sensors = ["x", "y", "z"]')
    assert sensors_of(tmp_path) == ("x", "y", "z")


def test_a_number_that_each_file_puts_into_its_names_is_no_part_of_them(tmp_path):
    for cut in (1, 2):
        save(tmp_path / f"t/{cut}.csv", {f"Run{cut}_{n}": row for n, row in signals().items()})
        save(tmp_path / f"u/{cut}.csv", {f"Dev1_{n}": row for n, row in signals().items()})
    assert sensors_of(tmp_path / "t") == ("Fx", "Fy")
    assert sensors_of(tmp_path / "u") == ("Dev1_Fx", "Dev1_Fy")


def test_labels_in_a_feature_table_are_no_sensor(tmp_path):
    save(tmp_path / "features.csv", {"tool": ["t"], "cut": [1], "a.rms": [1], "wear.max": [2]})
    assert open_dataset(tmp_path).table.sensors == ("a",)

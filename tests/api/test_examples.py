import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("features_in_a_loss", "tone 3.0 (true 3.0), noise 0.5 (true 0.5)"),
        ("own_data", "cut 3: change the tool within"),
    ],
)
def test_an_example_runs_as_it_is(name, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert says in capsys.readouterr().out
    assert not any(tmp_path.iterdir())


def test_the_first_paper_is_redone_from_arrays():
    names = runpy.run_path(str(EXAMPLES / "first_paper.py"))
    assert names["rmse"] < names["left"]["c6"].std() / 2


def test_a_training_is_logged_to_tensorboard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "tensorboard_log.py"))
    logs = [path.read_bytes() for path in tmp_path.glob("runs/tensorboard/seed-*/events.*")]
    assert [log.count(b"loss/training") for log in logs] == [30] * 3

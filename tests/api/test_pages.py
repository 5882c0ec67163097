"""The code on these pages of the docs runs as it stands."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def names_after(tmp_path, monkeypatch):
    def run(page):
        names = {}
        for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
            exec(block, names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


def test_the_tutorial_ends_with_a_model_that_knows_the_tools_life(names_after):
    names = names_after("tutorial.md")
    assert names["advice"]["rul_pred"] == pytest.approx(names["prediction"]["rul_pred"], abs=0.01)
    assert names["advice"]["rul_pred"] == pytest.approx(13, abs=3)


def test_the_page_on_training(names_after):
    assert names_after("training.md")["fit"].history["loss"].shape == (5,)
    assert Path("history.csv").read_text().startswith("epoch,run,loss\n1,0,")

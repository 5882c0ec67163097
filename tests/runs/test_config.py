import re
from pathlib import Path

import pytest

from jtool.config.loading import CONFIGS, dotted, load_config, parse_overrides
from jtool.config.schema import Config
from jtool.errors import JtoolError
from jtool.tasks.catalogue import settings_for
from jtool.tasks.networks import learning_rates


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_preset_loads_for_its_task(path):
    assert load_config(path.stem).task == path.stem.removesuffix("-paper")


def test_the_first_papers_rate_falls_after_epochs_120_and_160():
    rates = learning_rates(load_config("rul-paper").train, 180)
    assert rates == pytest.approx([1e-3] * 120 + [1e-4] * 40 + [1e-5] * 20)


def test_a_file_starts_from_its_base_and_overrides_win(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('base = "rul-paper"\n[train]\nepochs = 7\nbatch = 9\n')
    config = load_config(path, parse_overrides(["train.batch=11", "model.pool=edge"]))
    assert (config.model.width, config.train.epochs, config.train.batch) == (1024, 7, 11)
    assert config.model.pool == "edge"
    path.write_text('task = "state"\n')
    assert load_config(path) == load_config("state")


@pytest.mark.parametrize(
    ("source", "overrides", "words"),
    [
        ("rul-papr", {}, "did you mean 'rul-paper'"),
        ("missing.toml", {}, "missing.toml: no such file"),
        ("rul", {"train.epoch": 3}, "did you mean 'train.epochs'"),
        ("rul", {"width": 3}, "did you mean 'model.width'"),
        (
            "rul",
            {"train.epochs": 0},
            "train.epochs = 0: input should be greater than or equal to 1",
        ),
        ("rul", {"model.pool": "max"}, "'topk', 'edge', 'sag' or 'none'"),
        ("wear", {"model.kind": "svm"}, "only in the state task"),
        ("state", {"pretrain.criterion": "r2"}, "has no pre-training"),
        ("state", {"state.classes": ["medium"]}, "two or three different states"),
    ],
)
def test_a_bad_setting_is_named(source, overrides, words):
    with pytest.raises(JtoolError, match=re.escape(words)):
        settings_for(source, overrides)


def test_a_bad_file_is_named(tmp_path):
    path = tmp_path / "mine.toml"
    for text, words in [("[modle]\nwidth = 3", "'model.width'"), ("width = ", "not valid TOML")]:
        path.write_text(text)
        with pytest.raises(JtoolError, match=f"mine.toml.*{words}"):
            load_config(path)


def test_the_docs_list_every_key():
    page = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert [key for key in dotted(Config().model_dump()) if f"`{key}`" not in page] == []

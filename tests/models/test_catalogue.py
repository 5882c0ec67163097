import inspect
from pathlib import Path

import jax
import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.graphs import dense_graphs
from jtool.models import SageEncoder
from jtool.models.catalogue import build_encoder, encoder_class
from jtool.models.classifier import SequenceClassifier

ROOT = Path(__file__).parents[2]
SOURCE = """
import flax.linen as nn

class Unpooled(nn.Module):
    width: int
    def __call__(self, graphs, *, train):
        return graphs.nodes

class Needy(Unpooled):
    depth: int

class Widthless(nn.Module):
    pass

class Plain:
    width = 3
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "broken.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)


def test_an_encoder_gets_the_settings_that_it_has():
    settings = {"width": 5, "pool": "none", "momentum": 0.5}
    assert build_encoder("sage", **settings) == SageEncoder(**settings)
    assert build_encoder("mlp", **settings).momentum == 0.5
    assert build_encoder("lstm", **settings).width == 5


def test_an_import_path_always_gives_the_same_class(files):
    found = encoder_class("mine.py:Unpooled")
    assert found is encoder_class(f"{Path.cwd() / 'mine.py'}:Unpooled")
    assert Path(inspect.getfile(found)).read_text() == SOURCE
    assert encoder_class("jtool.models.sage:SageEncoder") is SageEncoder


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("transfromer", "did you mean 'transformer'"),
        ("mine.py", "write it as mine.py:Class"),
        ("missing.py:Net", "cannot be imported: FileNotFoundError"),
        ("jtool.missing:Net", "cannot be imported: ModuleNotFoundError"),
        ("broken.py:Net", "cannot be imported: ZeroDivisionError"),
        ("mine.py:Neddy", "mine.py: unknown class 'Neddy'; did you mean 'Needy'"),
        ("mine.py:Plain", "not a Flax module"),
        ("mine.py:Widthless", "needs the field `width"),
        ("mine.py:Needy", "cannot be built: .*'depth'"),
    ],
)
def test_a_bad_encoder_is_refused(files, name, message):
    with pytest.raises(JtoolError, match=message):
        build_encoder(name, width=4)


def test_an_output_of_the_wrong_shape_is_refused(files):
    model = SequenceClassifier(steps=2, spatial="mine.py:Unpooled")
    with pytest.raises(JtoolError, match=r"Unpooled must return .* gave \(2, 3, 4\) for 2 graphs"):
        model.init(jax.random.key(0), dense_graphs(np.ones((2, 3, 4))), train=False)


def test_the_docs_show_the_example():
    example = (ROOT / "examples" / "own_encoder.py").read_text(encoding="utf-8")
    assert example in (ROOT / "docs" / "encoders.md").read_text(encoding="utf-8")

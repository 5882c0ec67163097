import json
import shutil

import numpy as np
import pytest

from jtool.config.loading import load_config
from jtool.data.dataset import Facts
from jtool.errors import JtoolError
from jtool.runs.folder import Spec, load_model, save_model

SPEC = Spec(
    load_config("rul", {"graph.edges": [["a", "b", 0.5]]}), ("a", "b"), ("rms",), Facts(250.0)
)
PARAMS = {"level": np.float32(2), "ridge": {"weights": np.arange(3, dtype=np.float32)}}


@pytest.fixture
def run(tmp_path):
    save_model(tmp_path, SPEC, PARAMS)
    return tmp_path


def edit(run, change):
    fields = json.loads((run / "run.json").read_text())
    change(fields)
    (run / "run.json").write_text(json.dumps(fields))


def truncate(run):
    for path in (run / "parameters").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:10])


def test_a_model_comes_back_as_it_was(run):
    spec, params = load_model(run)
    assert spec == SPEC and hash(spec) == hash(SPEC)
    np.testing.assert_equal(params, PARAMS)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda run: (run / "run.json").unlink(), "not a run folder"),
        (lambda run: (run / "run.json").write_text('{"form'), "run.json is damaged"),
        (lambda run: edit(run, lambda f: f.pop("spec")), "damaged: spec"),
        (lambda run: edit(run, lambda f: f.update(format=99, spec=0)), "format 99.*upgrade"),
        (lambda run: edit(run, lambda f: f.update(parameters_sha256="0")), "checksum"),
        (lambda run: shutil.rmtree(run / "parameters"), "parameters is damaged or missing"),
        (truncate, "parameters is damaged"),
    ],
)
def test_a_damaged_run_is_named(run, damage, words):
    damage(run)
    with pytest.raises(JtoolError, match=words):
        load_model(run)


def test_a_run_that_names_code_needs_trust(run):
    edit(run, lambda fields: fields["spec"]["config"]["model"].update(encoder="mine.py:Net"))
    with pytest.raises(JtoolError, match="--trust-code"):
        load_model(run)
    assert load_model(run, trust_code=True)[0].config.model.encoder == "mine.py:Net"

import re

import pytest

from jtool.data.io.description import Description
from jtool.errors import JtoolError
from jtool.studies.plan import Study
from jtool.validation import read_toml, validated

STUDY = {"title": "t", "base": "rul", "variants": [{"name": "a"}]}


@pytest.mark.parametrize(
    ("model", "fields", "words"),
    [
        (Study, STUDY | {"variants": [{"nme": "a"}]}, "unknown key 'nme'; did you mean 'name'?"),
        (Study, STUDY | {"quick": {"seed": 1}}, "unknown key 'seed'; did you mean 'seeds'?"),
        (Study, STUDY | {"variants": [{"name": 1}]}, "variants.0.name = 1: input should be a"),
        (Study, STUDY | {"variants": [{}]}, "variants.0.name: field required"),
        (Study, STUDY | {"variants": []}, "variants = []: list should have at least 1"),
        (Description, {"cut_column": 0}, "cut_column = 0: input should be a valid string, or in"),
        (Description, {"state_last_cuts": 3}, "state_last_cuts = 3: input should be a list in ["),
        (Description, {"state_last_cuts": [3]}, "state_last_cuts = [3]: field required"),
        (Description, {"sensors": ["a", "a"]}, "sensors: 'a' is given twice"),
    ],
)
def test_the_key_and_the_cause_are_named(model, fields, words):
    with pytest.raises(JtoolError, match="^" + re.escape(f"file: {words}")):
        validated(model, fields, "file")


def test_a_file_in_another_encoding(tmp_path):
    (tmp_path / "a.toml").write_text("unit = 'µm'", encoding="utf-16")
    with pytest.raises(JtoolError, match=r"a\.toml: not UTF-8"):
        read_toml(tmp_path / "a.toml")

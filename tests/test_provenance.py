import importlib
import json
import subprocess
import sys
from types import ModuleType

import pytest

from jtool import provenance

FILES = {
    "mine.py": """
import os, numpy, beside
from kit.blocks import gate
def later():
    import lazy, plugins, wheel_made, not_installed
""",
    "beside.py": "import deeper",
    "deeper.py": "import beside",
    "lazy.py": "",
    "unused.py": "",
    "kit/__init__.py": "",
    "kit/blocks/gate.py": "from .. import sizes",  # blocks is a namespace package
    "kit/sizes.py": "",
    "kit/unused.py": "",
    "plugins/__init__.py": "import importlib\nimportlib.import_module(__name__ + '.one')",
    "plugins/one.py": "",
    "wheel_made.py": "",
    "Other_Name-1.dist-info/METADATA": "Name: Other-Name\nVersion: 1\nRequires-Dist: base>=1\n",
    "Other_Name-1.dist-info/RECORD": "wheel_made.py,sha256=1,0\n",
    "base-1.dist-info/METADATA": "Name: base\nVersion: 1\n",
}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("mine")
    for name in ("mine", "beside", "deeper", "kit", "kit.blocks", "kit.blocks.gate", "kit.sizes"):
        del sys.modules[name]


@pytest.mark.parametrize("name", FILES)
def test_a_change_counts_if_the_module_can_import_it(name, mine, tmp_path):
    before = provenance.module_code(mine)
    edited = FILES[name].replace("1", "2") if "dist-info" in name else FILES[name] + "\nSIZE = 2"
    (tmp_path / name).write_text(edited)
    assert (provenance.module_code(mine) == before) == name.endswith("unused.py")


def in_a_new_process(folder, first=""):
    script = f"""
import json, sys
sys.path.insert(0, {str(folder)!r})
{first}
import mine
from jtool import provenance
print(json.dumps([provenance.jtool_code(), provenance.module_code(mine)]))
"""
    return json.loads(subprocess.check_output([sys.executable, "-c", script]))


def test_what_else_is_imported_does_not_matter(mine, tmp_path):
    there = in_a_new_process(tmp_path, "import unused, kit.unused, lazy, plugins, wheel_made")
    assert there == [provenance.jtool_code(), provenance.module_code(mine)]
    assert {"training/loop.py", "library jaxlib", "library scikit-learn"} <= there[0].keys()


def test_an_edit_after_the_import_is_not_taken_for_the_new_code(mine, tmp_path, caplog):
    provenance.module_code(mine)
    (tmp_path / "deeper.py").write_text("SIZE = 2")
    assert provenance.module_code(mine) != in_a_new_process(tmp_path)[1]
    assert "deeper.py has changed since it was imported" in caplog.text


def test_code_without_a_file_is_this_processs_alone():
    assert provenance.module_code(ModuleType("cell")) == {"cell": provenance._THIS_PROCESS}

"""Check that the lowest declared versions are installed, and that they train without noise."""

import os
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

MOST_LINES = 6  # of messages from one command; jtool's own take up to four

for line in tomllib.loads(Path(sys.argv[1]).read_text())["project"]["dependencies"]:
    needed = Requirement(line)
    for bound in (part.version for part in needed.specifier if part.operator == ">="):
        found = version(needed.name)
        assert Version(found) == Version(bound), f"{line}, but the lowest that installs is {found}"

with tempfile.TemporaryDirectory() as folder:

    def jtool(*arguments: str) -> str:
        ended = subprocess.run(
            [sys.executable, "-m", "jtool", *arguments],
            cwd=folder,
            env=os.environ | {"JTOOL_CACHE_DIR": str(Path(folder, "cache"))},
            capture_output=True,
            text=True,
        )
        quiet = len(ended.stderr.splitlines()) <= MOST_LINES
        assert ended.returncode == 0 and quiet, f"jtool {' '.join(arguments)}:\n{ended.stderr}"
        return ended.stdout

    jtool("train", "--out", "compiled")
    assert any(Path(folder, "cache", "programs").iterdir())
    jtool("train", "--out", "cached")
    predicted = jtool("predict", "cached", "--tool", "c6")
    assert predicted == Path(folder, "compiled", "predictions.csv").read_text()
print(f"the lowest declared versions train, on JAX {version('jax')}")

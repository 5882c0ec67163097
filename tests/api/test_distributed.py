import os
import subprocess
import sys
from pathlib import Path

from tests.processes import finish, free_address


def test_any_process_trains_saves_and_loads(toy, tmp_path):
    address, script = free_address(), Path(__file__).with_name("distributed.py")
    options = {"cwd": tmp_path, "env": os.environ | {"JAX_PLATFORMS": "cpu"}}
    finish([subprocess.Popen([sys.executable, script, address, n, toy], **options) for n in "01"])
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"same", "own-0", "own-1", "checkpoints", "study"}
    assert len({path.read_bytes() for path in tmp_path.glob("*/run.json")}) == 1

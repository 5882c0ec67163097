import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from tests.cpu.cases import CASES, tricks

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="tricks need a CPU")


def test_the_switch_changes_no_result_in_the_optimised_build():
    environment = os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "0"}
    command = [sys.executable, "-m", "tests.cpu.optimised"]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True)


def programs():
    for case in CASES.values():
        function, x = case()
        yield str(jax.make_jaxpr(function)(x))


def test_with_the_switch_off_or_on_another_backend_programs_hold_no_trick(monkeypatch):
    with tricks(False):
        plain = list(programs())
    with tricks(True):
        assert all(np.array(list(programs()), object) != plain)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with tricks(True):
        assert list(programs()) == plain
    for program in plain:
        assert not any(word in program for word in ("barrier", "cond[", "while[", "custom_vmap"))

import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from jtool.models import SageEncoder
from tests.cpu.cases import CASES, of_module, tricks
from tests.gpu.compiled import Compiled
from tests.graphs.samples import assert_close, random_nodes

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="tricks need a CPU")


def test_the_switch_changes_no_result_in_the_optimised_build():
    environment = os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "0", "XLA_FLAGS": ""}
    command = [sys.executable, "-m", "tests.cpu.optimised"]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True)


def tricks_in(function, x, platform):
    """The tricks in the program that is lowered for that platform."""
    lowered = jax.jit(function).trace(x).lower(lowering_platforms=(platform,))
    return Compiled(lowered.as_text("hlo", debug_info=True)).tricks()


@pytest.mark.parametrize("name", CASES)
def test_only_a_program_that_is_lowered_for_a_cpu_holds_tricks(name):
    function, x = CASES[name]()
    assert tricks_in(function, x, "cpu") and not tricks_in(function, x, "cuda")


def test_with_the_switch_off_programs_hold_no_trick():
    with tricks(False):
        assert not any(tricks_in(*case(), "cpu") for case in CASES.values())


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_an_export_made_on_a_cpu_gives_each_platform_its_own_form(platform):
    function, x = of_module(SageEncoder(16), random_nodes(3, 4, 12), train=False)
    file = jax.export.export(jax.jit(function), platforms=("cpu", "cuda"))(x).serialize()
    called = jax.jit(jax.export.deserialize(file).call).trace(x)
    # The choice is settled by compiling, and the CPU's compiler takes the program for CUDA too.
    compiled = called.lower(lowering_platforms=(platform,)).compile()
    assert bool(Compiled(compiled.as_text()).tricks()) == (platform == "cpu")
    assert_close(compiled(x), function(x))

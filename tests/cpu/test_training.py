import jax
import jax.numpy as jnp
import pytest

from jtool import _cpu
from jtool._cpu import training


def work(size, x):
    def step(_, total):
        return total + jnp.fft.rfft(jnp.full((size // 4, 4), x))[0, 0].real

    return jax.lax.fori_loop(0, 2, step, 0.0)


@pytest.fixture
def with_option(monkeypatch):
    """Whether each call of `work` went to a program with compiler options."""
    calls, jit = [], jax.jit

    def spy(function, **options):
        compiled = jit(function, **options)

        def call(*args):
            calls.append("compiler_options" in options)
            return compiled(*args)

        call.trace = compiled.trace
        return call if function is work else compiled

    monkeypatch.setattr(jax, "jit", spy)
    return calls


@pytest.mark.parametrize(
    ("size", "switch", "expected"),
    [(1024, "1", True), (training.PIECE_BYTES // 2, "1", False), (1024, "0", False)],
)
def test_only_small_arrays_get_the_option_and_xla_stays_silent(
    capfd, monkeypatch, with_option, size, switch, expected
):
    monkeypatch.setenv("JTOOL_CPU_TRICKS", switch)
    assert _cpu.jit(work, static_argnums=0)(size, jnp.float32(1)) == 8
    assert with_option == [expected and jax.default_backend() == "cpu"]
    assert not capfd.readouterr().err


def test_an_option_that_xla_refuses_costs_only_speed(monkeypatch):
    monkeypatch.setattr(training, "OPTION", "xla_no_such_option")
    with pytest.raises(Exception, match="xla_no_such_option"):
        jax.jit(jnp.sin, compiler_options={training.OPTION: 1})(1.0)
    step = _cpu.jit(work, static_argnums=0, donate_argnums=1)
    assert step(1024, jnp.float32(1)) == 8


def test_a_callers_jit_may_hold_the_step():
    step = _cpu.jit(work, static_argnames="size")
    assert jax.jit(lambda x: step(size=8, x=x))(1.0) == 8

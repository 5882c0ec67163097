from functools import partial

import jax
import jax.numpy as jnp
import pytest
from jax.stages import Lowered

from jtool._cpu import compiling


def lowered(size):
    def work(x):
        def step(_, total):
            return total + jnp.fft.rfft(jnp.full((size // 4, 4), x))[0, 0].real

        return jax.lax.fori_loop(0, 2, step, 0.0)

    return jax.jit(work).lower(jnp.float32(1))


@pytest.mark.parametrize(
    ("size", "switch", "expected"),
    [(1024, "1", True), (compiling.PIECE_BYTES // 8, "1", False), (1024, "0", False)],
)
def test_only_small_arrays_come_in_pieces_and_xla_stays_silent(
    capfd, monkeypatch, size, switch, expected
):
    monkeypatch.setenv("JTOOL_CPU_TRICKS", switch)
    given, compile_ = [], Lowered.compile
    monkeypatch.setattr(Lowered, "compile", lambda p, o: given.append(o) or compile_(p, o))
    assert compiling.compiled(lowered(size))(jnp.float32(1)) == 8
    assert (compiling.IN_PIECES in given[-1]) == (expected and jax.default_backend() == "cpu")
    assert not capfd.readouterr().err


def test_an_option_that_xla_refuses_costs_only_speed(monkeypatch):
    monkeypatch.setattr(compiling, "IN_PIECES", "xla_no_such_option")
    with pytest.raises(Exception, match="xla_no_such_option"):
        lowered(1024).compile({compiling.IN_PIECES: 1})
    assert compiling.compiled(lowered(1024))(jnp.float32(1)) == 8
    known = "xla_backend_optimization_level", 0
    assert compiling.accepted(known, ("xla_no_such_option", 1)) == dict([known])


def test_other_devices_get_no_option(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", partial(str, "gpu"))
    assert compiling.options("least") == {}

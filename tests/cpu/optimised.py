"""The switch changes no result in the optimised build that users run. test_switch.py runs this."""

from functools import partial

import jax
import numpy as np

from jtool._cpu.compiling import compiled
from tests.cpu.cases import CASES, tricks
from tests.graphs.samples import assert_close


def with_gradient(function, x):
    y, pull_back = jax.vjp(function, x)
    return y, pull_back(np.sin(np.arange(y.size, dtype=y.dtype)).reshape(y.shape))


def results(on):
    with tricks(on):
        for name, case in CASES.items():
            function, x = case()
            is_network = name in ("sage", "cheb")
            jitted = jax.jit(partial(with_gradient, function) if is_network else function)
            yield compiled(jitted.lower(x))(x)


if __name__ == "__main__":
    assert not jax.config.read("jax_disable_most_optimizations")
    for name, fast, plain in zip(CASES, list(results(True)), list(results(False)), strict=True):
        if name in ("features", "whole cut"):  # their sizes differ by orders of magnitude
            np.testing.assert_allclose(fast, plain, rtol=1e-3, atol=1e-4, err_msg=name)
        assert_close({name: fast}, {name: plain})

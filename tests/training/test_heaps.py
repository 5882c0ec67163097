import jax
import jax.numpy as jnp
import pytest

from jtool.backend import on_cpu
from jtool.training.heaps import HEAP_BYTES, InSmallHeaps


@pytest.mark.parametrize(("size", "limited"), [(1024, True), (HEAP_BYTES // 2, False)])
def test_only_small_arrays_get_small_heaps_and_xla_stays_silent(capfd, size, limited):
    def work(size, x):
        def step(_, total):
            return total + jnp.fft.rfft(jnp.full((size // 4, 4), x))[0, 0].real

        return jax.lax.fori_loop(0, 2, step, 0.0)

    compiled = InSmallHeaps(work, static_argnums=0)
    assert compiled(size, jnp.float32(1)) == 8
    assert compiled.limited._cache_size() == (limited and on_cpu())
    assert not capfd.readouterr().err

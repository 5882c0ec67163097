import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.training import criteria

CUTS = np.tile(np.arange(12), 2)
TOOLS = np.repeat([0, 1], 12)


def test_monotonicity_sums_the_falls_within_each_tool():
    indicator = np.array([1.0, 3, 2, 5, 0, 4, 1, 0])
    tools = np.array([0, 0, 0, 0, 1, 1, 1, -1])
    assert criteria.monotonicity(indicator, np.arange(8), tools) == (3 - 2) + (4 - 1)


def test_the_norm_has_a_finite_gradient_at_zero():
    embedding = jnp.array([[0.0, 0], [3, 4]])
    gradient = jax.jit(jax.grad(lambda e: criteria.norm(e).sum()))(embedding)
    np.testing.assert_allclose(gradient, [[0, 0], [0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize("name", ["ranking", "r2", "trend"])
def test_a_criterion_that_cannot_collapse(name):
    both = jax.jit(jax.value_and_grad(criteria.CRITERIA[name]))
    rising = np.float32(CUTS - 50.0 * TOOLS)  # one tool lies far below the other

    def loss(indicator, tools=TOOLS):
        return float(both(indicator, CUTS, tools)[0])

    assert loss(rising) + 0.5 < loss(0 * rising) < loss(-rising)
    assert loss(rising / 50) == pytest.approx(loss(rising), abs=1e-3)
    assert np.isfinite(both(0 * rising, CUTS, TOOLS)[1]).all()
    padded = np.where(TOOLS == 1, -1, TOOLS)
    assert loss(np.where(TOOLS == 1, -rising, rising), padded) == loss(rising, padded)

import jax
import numpy as np
import pytest

from jtool._cpu import lanes


@pytest.mark.parametrize(
    ("cores", "count", "most", "group"), [(1, 9, 4, 1), (2, 1, 4, 1), (3, 23, 5, 1), (4, 37, 9, 4)]
)
def test_every_row_gets_its_own_result_on_any_number_of_cores(
    monkeypatch, cores, count, most, group
):
    monkeypatch.setattr(lanes, "cores", lambda: cores)
    monkeypatch.setattr(lanes, "SMALL", 1)
    x, sizes = np.random.default_rng(0).normal(size=(count, 6)).astype(np.float32), set()
    x[0, 0] = np.nan

    def work(block, keep):
        values, numbers = block
        sizes.add(len(values))
        return keep(values * values).T, numbers

    rows = x, np.arange(count, dtype=np.float32)
    found = jax.jit(lambda rows: lanes.map_blocks(work, rows, most, group=group))(rows)
    np.testing.assert_allclose(found[0], (x * x).T, rtol=1e-6)
    np.testing.assert_array_equal(found[1], rows[1])
    (size,) = sizes
    assert size <= most
    assert size % group == 0

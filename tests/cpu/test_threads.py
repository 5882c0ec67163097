import jax
import numpy as np
import pytest

from jtool._cpu import threads
from jtool.features import extract, windows
from tests.features.reference import assert_close, reference

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="tricks need a CPU")


@pytest.fixture(autouse=True)
def six_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 6)
    monkeypatch.setattr(threads, "_PART", 1000)


def test_many_cores_share_the_rows_and_one_program():
    x = np.random.default_rng(0).normal(2, 1, (3, 11, 400)).astype(np.float32)
    before = windows._of_part._cache_size()
    found = extract(x, 250)
    assert windows._of_part._cache_size() == before + 1
    assert isinstance(found, jax.Array)
    assert_close(found, reference(x, 250))


def test_only_large_data_gets_threads():
    x = np.zeros((9, 1000), np.float32)
    assert [threads.threads_for(a) for a in (x, x[:4], x[:, :10], x[0], [1.0])] == [6, 1, 1, 1, 1]
    assert jax.jit(threads.threads_for)(x) == 1
    assert jax.jit(lambda: threads.threads_for(x))() == 1  # a constant in a trace

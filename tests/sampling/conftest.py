import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Three overlapping classes of 20, 150 and 60 rows, shuffled."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [20, 150, 60]))
    return rng.normal(size=(len(y), 4)) + 0.9 * y[:, None], y

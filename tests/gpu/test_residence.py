"""Which samples stay on the device. A stand-in reports the memory that a GPU would."""

import jax
import numpy as np
import pytest

from jtool.tasks import residence

SAMPLES = np.random.default_rng(0).random((11, 5, 5), np.float32)  # of 100 bytes each


@pytest.mark.parametrize(
    ("free", "runs", "rows"),
    [(3000, 1, 16), (3000, 3, 11), (3000, 4, None), (1800, 1, None)],
    ids=["with padding", "without it", "too many runs", "too small a card"],
)
def test_samples_stay_on_a_card_that_has_room_beside_its_runs(monkeypatch, free, runs, rows):
    class Card:
        def memory_stats(self):
            return {"bytes_limit": free + 700, "bytes_in_use": 700}

    monkeypatch.setattr(jax, "local_devices", lambda: [Card()])
    monkeypatch.setattr(residence, "HOST_BYTES", 400)  # so they go there in three pieces
    kept = residence.resident(SAMPLES, runs, run_bytes=500)
    if rows is None:
        assert kept is None
    else:
        np.testing.assert_array_equal(kept, np.pad(SAMPLES, [(0, rows - 11), (0, 0), (0, 0)]))


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="a card reports its memory")
def test_a_cpu_copies_few_samples_only(monkeypatch):
    np.testing.assert_array_equal(residence.resident(SAMPLES, 1, 10**12)[:11], SAMPLES)
    monkeypatch.setattr(residence, "HOST_BYTES", SAMPLES.nbytes - 1)
    assert residence.resident(SAMPLES, 1, 0) is None

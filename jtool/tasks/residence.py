"""Keeping training samples on the device, where its memory allows."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jtool.data.windows import Samples
from jtool.training.batches import to_bucket

# The most that is copied in the host's memory: all that a CPU keeps, and a piece on its way to a
# GPU. A CPU reads more than that from the system's file cache, which can give its memory back.
HOST_BYTES = 2**28
_SHARE = 0.8  # of a device's spare memory; the rest is for scoring, and for gaps between arrays


def resident(samples: Samples | np.ndarray, runs: int, run_bytes: int) -> jax.Array | None:
    """The samples on each device that trains, or None if they must be streamed.

    Each of the `runs` needs `run_bytes` to work in. If there is room, rows of zeros follow the
    samples up to a power of two, so that folds share their programs.
    """
    devices, count = jax.local_devices()[:runs], len(samples)
    room = min(_room(device, -(-runs // len(devices)) * run_bytes) for device in devices)
    if samples.nbytes > room:
        return None
    place = NamedSharding(Mesh(devices, ("run",)), PartitionSpec()) if devices[1:] else None
    if samples.nbytes <= HOST_BYTES:
        return jax.device_put(to_bucket(samples[np.arange(count)]), place)
    bucket, row_bytes = len(to_bucket(np.arange(count))), samples.nbytes // count
    rows = bucket if bucket * row_bytes <= room else count
    size = max(HOST_BYTES // row_bytes, 1)
    whole = jnp.zeros((rows, *samples[np.arange(1)].shape[1:]), np.float32, device=place)
    for first in np.minimum(np.arange(0, count, size), count - size):  # the last piece overlaps
        whole = _written(whole, samples[first + np.arange(size)], first).block_until_ready()
    return whole


def _room(device: Any, working_bytes: int) -> float:
    memory = device.memory_stats() or {}
    if "bytes_limit" not in memory:
        return HOST_BYTES
    return _SHARE * (memory["bytes_limit"] - memory["bytes_in_use"] - working_bytes)


@partial(jax.jit, donate_argnums=0)
def _written(whole: jax.Array, piece: jax.Array, first: jax.Array) -> jax.Array:
    return jax.lax.dynamic_update_slice_in_dim(whole, piece, first, 0)

"""The run axis: independent trainings that share one compiled program and the local devices."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from jtool import _cpu


def run_keys(seeds: Sequence[Sequence[int]]) -> np.ndarray:
    """A `[run, 2]` array of JAX keys, one from each run's own seeds."""
    return np.array([np.random.SeedSequence(seed).generate_state(2) for seed in seeds])


def over_runs(function: Callable[[Any, Any], Any], own: Any, shared: Any) -> Any:
    """`function(own[run], shared)` for each run, stacked, with the runs sharded over devices."""
    runs = len(jax.tree.leaves(own)[0])
    devices = jax.local_devices()[:runs]

    def local(own: Any, shared: Any) -> Any:
        if len(jax.tree.leaves(own)[0]) == 1:
            result = function(jax.tree.map(lambda a: a[0], own), shared)
            return jax.tree.map(lambda a: a[None], result)
        if _cpu.enabled():  # one run at a time stays in the cache
            return jax.lax.map(lambda one: function(one, shared), own)
        return jax.vmap(function, in_axes=(0, None))(own, shared)

    if len(devices) == 1:
        return local(own, shared)
    filled = np.arange(runs + -runs % len(devices)) % runs  # spare slots repeat the first runs
    sharded = jax.shard_map(
        local,
        mesh=Mesh(np.array(devices), ("run",)),
        in_specs=(PartitionSpec("run"), PartitionSpec()),
        out_specs=PartitionSpec("run"),
        check_vma=False,
    )
    result = sharded(jax.tree.map(lambda a: a[filled], own), shared)
    return jax.tree.map(lambda a: a[:runs], result)

"""The run axis: independent trainings that share one compiled program and the local hardware.

A CPU gives each run a thread, which keeps the run in one core's cache. Elsewhere all runs are one
group: a vmapped axis that is sharded over the devices.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from jtool._cpu.compiling import runs_here


def run_keys(seeds: Sequence[Sequence[int]]) -> np.ndarray:
    """A `[run, 2]` array of JAX keys, one from each run's own seeds."""
    return np.array([np.random.SeedSequence(seed).generate_state(2) for seed in seeds])


def on_threads() -> bool:
    """Whether the runs are spread over threads, and not along an axis on the devices."""
    return runs_here() and jax.local_device_count() == 1


def groups(runs: int, together: int = 1) -> list[slice]:
    """The runs of each call of a program. A thread takes `together`, which must divide them."""
    size = together if on_threads() else runs
    return [slice(first, first + size) for first in range(0, runs, size)]


def of_runs(tree: Any, runs: Any) -> Any:
    """The part of `[run, ...]` arrays that an index picks."""
    return jax.tree.map(lambda a: a[runs], tree)


def joined(trees: Sequence[Any]) -> Any:
    """The groups' `[run, ...]` arrays as those of all runs."""
    return trees[0] if len(trees) == 1 else jax.tree.map(lambda *a: np.concatenate(a), *trees)


def each(function: Callable[[Any], Any], own: Any) -> Any:
    """`vmap(function)(own)`. For one run, the program gets no axis of runs."""
    if len(jax.tree.leaves(own)[0]) > 1:
        return jax.vmap(function)(own)
    return jax.tree.map(lambda a: jnp.expand_dims(a, 0), function(jax.tree.map(_only, own)))


def _only(array: jax.Array) -> jax.Array:
    return jax.lax.squeeze(array, (0,))


def over_runs(function: Callable[[Any, Any], Any], own: Any, shared: Any) -> Any:
    """`function(own[run], shared)` for each run, stacked, with the runs sharded over devices."""
    runs = len(jax.tree.leaves(own)[0])
    devices = jax.local_devices()[:runs]

    def local(own: Any, shared: Any) -> Any:
        return each(lambda one: function(one, shared), own)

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
    return of_runs(sharded(of_runs(own, filled), shared), slice(runs))

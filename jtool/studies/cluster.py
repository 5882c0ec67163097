"""Sharing work among the n processes of a `jax.distributed` job: each takes every n-th piece."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from jtool.data.dataset import Dataset, FeatureTable
from jtool.data.extraction import extract_table
from jtool.errors import JtoolError

_Item = TypeVar("_Item")


def join(coordinator: str | None = None, process: str | None = None) -> None:
    """Join a job as `process` "I/N" at `coordinator` "host:port". By default, ask SLURM or MPI."""
    if (process is None) != (coordinator is None):
        raise JtoolError("give both --coordinator HOST:PORT and --process I/N, or neither")
    number = count = None
    if process is not None:
        found = re.fullmatch(r"(\d+)/(\d+)", process)
        if not found or int(found[1]) >= int(found[2]):
            raise JtoolError(f"--process takes I/N with I from 0 to N - 1, not {process!r}")
        number, count = int(found[1]), int(found[2])
    method = _detection(is_given=process is not None)
    try:
        jax.distributed.initialize(coordinator, count, number, cluster_detection_method=method)
    except ValueError:
        raise JtoolError(
            "--distributed found no SLURM or MPI job; start it with srun or mpirun, "
            "or give --coordinator HOST:PORT and --process I/N"
        ) from None
    # Connecting times out sooner than later exchanges do, so connect before any long work starts.
    meet("joined")


def _detection(*, is_given: bool) -> str | None:
    """How JAX is to find the job. Unasked, it knows `srun`, and `mpirun` up to Open MPI 4.

    It would miss any other `mpirun`, or take the SLURM step that started it for the job.
    """
    is_mpirun = "OMPI_COMM_WORLD_RANK" in os.environ or "MPI_LOCALRANKID" in os.environ
    if not is_mpirun or "OMPI_MCA_orte_hnp_uri" in os.environ:
        return None
    if find_spec("mpi4py"):
        return "mpi4py"
    if is_given:
        return "deactivate"
    raise JtoolError(
        "--distributed needs mpi4py under this mpirun; install it, "
        "or give --coordinator HOST:PORT and --process I/N"
    )


def is_first() -> bool:
    return jax.process_index() == 0


def own_share(items: Sequence[_Item]) -> Sequence[_Item]:
    return items[jax.process_index() :: jax.process_count()]


def meet(name: str) -> None:
    """Wait for all processes."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


def all_agree(text: str) -> bool:
    """Whether all processes have the same `text`. Each must ask, and all get the same answer."""
    if jax.process_count() == 1:
        return True
    own = np.frombuffer(hashlib.sha256(text.encode()).digest(), np.uint8)
    return bool((multihost_utils.process_allgather(own) == own).all())


def shared_table(dataset: Dataset, **keywords: Any) -> FeatureTable:
    """`extract_table`, with the cuts shared out among the processes."""
    cuts, count = dataset.cuts, jax.process_count()
    if count == 1 or not cuts:
        return extract_table(dataset, **keywords)
    # Every process reads the first cut too: it sets the order of the sensors.
    own = extract_table(replace(dataset, cuts=(cuts[0], *own_share(cuts))), **keywords)
    padded = np.zeros((-(-len(cuts) // count), *own.values.shape[1:]), np.float32)
    padded[: len(own.values) - 1] = own.values[1:]
    shares = np.asarray(multihost_utils.process_allgather(padded))
    return replace(
        own,
        tools=np.array([cut.tool for cut in cuts]),
        cuts=np.array([cut.number for cut in cuts]),
        values=shares.swapaxes(0, 1).reshape(-1, *padded.shape[1:])[: len(cuts)],
    )

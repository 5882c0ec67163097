"""How a job is found under each launcher. Nothing connects: JAX's entry point is a stand-in."""

import os
from unittest import mock

import jax
import pytest

from jtool.errors import JtoolError
from jtool.studies import cluster

SRUN = {"SLURM_PROCID": "0"}
OPEN_MPI_5 = {"OMPI_COMM_WORLD_RANK": "0"}
OPEN_MPI_4 = OPEN_MPI_5 | {"OMPI_MCA_orte_hnp_uri": "1.0;tcp://127.0.0.1:1"}
MPICH = {"MPI_LOCALRANKID": "0"}


def method(environment, *given, has_mpi4py):
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        mock.patch.object(cluster, "find_spec", return_value=has_mpi4py),
        mock.patch.object(cluster, "meet"),
        mock.patch.object(jax.distributed, "initialize", autospec=True) as initialize,
    ):
        cluster.join(*given)
    return initialize.call_args.kwargs["cluster_detection_method"]


@pytest.mark.parametrize("environment", [SRUN, OPEN_MPI_4])
def test_jax_finds_the_launchers_that_it_knows(environment):
    assert method(environment, has_mpi4py=True) is None


@pytest.mark.parametrize("environment", [OPEN_MPI_5, MPICH, MPICH | SRUN])
def test_any_other_mpirun_needs_mpi4py_or_a_coordinator(environment):
    assert method(environment, has_mpi4py=True) == "mpi4py"
    assert method(environment, "127.0.0.1:1", "0/2", has_mpi4py=False) == "deactivate"
    with pytest.raises(JtoolError, match="needs mpi4py"):
        method(environment, has_mpi4py=False)

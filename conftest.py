import atexit
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

# A fresh cache of compiled programs, which the test workers and their subprocesses share.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = programs = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, programs, ignore_errors=True)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"  # no TF32 in comparisons
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # tests spend their time compiling
if os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] == "1":
    # XLA's older code generator takes half the time. Later versions refuse the flag.
    older = " --xla_cpu_use_fusion_emitters=false" * version("jaxlib").startswith("0.10.")
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_parallel_codegen_split_count=1" + older)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leave torch room on a GPU

import pytest
from hypothesis import settings

from tests.toy import write_toy

collect_ignore = ["tests/api/distributed.py", "tests/cpu/optimised.py"]  # scripts that tests start
collect_ignore += ["jtool/benchmark"]  # it has no examples, and its peers need torch

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["JTOOL_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is not part of the repository."""
    folder = Path(__file__).parents[1] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real data sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The folder of a tiny simulated feature table."""
    return write_toy(tmp_path_factory.mktemp("data") / "toy")


@pytest.fixture(autouse=True)
def example_folder(request):
    """A docstring's example runs in a folder with the simulated tools and the run that it names."""
    if not isinstance(request.node, pytest.DoctestItem):
        return
    from tests.api import serving

    folder, base = request.getfixturevalue("tmp_path"), request.getfixturevalue("tmp_path_factory")
    request.getfixturevalue("monkeypatch").chdir(folder)
    sources = "".join(example.source for example in request.node.dtest.examples)
    (folder / "runs").mkdir()
    for name, make in (("my-tools", serving.tools), ("runs/rul", serving.ridge_run)):
        if name in sources:
            shutil.copytree(make(base.getbasetemp()), folder / name)

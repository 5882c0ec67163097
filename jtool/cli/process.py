"""Settings for a process that is jtool's alone. They are made before NumPy and JAX are imported."""

import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from jtool import second_process
from jtool.paths import cache_dir

# By command: what its second process imports while it waits for work.
_TREES, _PLOTS = ("sklearn.tree",), ("matplotlib.figure", "matplotlib.backends.backend_svg")
_AHEAD = {"train": _TREES + _PLOTS, "compare": _PLOTS, "score": _TREES}


@contextmanager
def set_up_for(command: str) -> Iterator[None]:
    """Run `command` in the block. The benchmark's peers keep their libraries' own defaults."""
    if command == "benchmark":
        yield
        return
    _keep_compiled_programs()
    gc.set_threshold(200_000)  # collecting while libraries load would take a fifth of their time
    sys.setswitchinterval(2e-4)  # or each short call into XLA waits 5 ms for a busy thread
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on XLA's cores
    try:
        with second_process.started(_AHEAD[command]) if command in _AHEAD else nullcontext():
            yield
    finally:
        gc.freeze()  # the system frees the memory faster


def _keep_compiled_programs() -> None:
    """JAX reads these when it is imported. An entry that it cannot use is compiled again."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_dir("programs")))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
    os.environ.setdefault("JTOOL_KEEP_TRACES", "1")
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")

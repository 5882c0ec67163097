"""Runs the cases one after another, and saves the rows as each finishes."""

import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import jax

from jtool.benchmark.case import Case
from jtool.benchmark.process import cache_variables
from jtool.benchmark.rows import Row, case_rows, machine
from jtool.benchmark.timing import FULL, QUICK, measure
from jtool.paths import atomic


@contextmanager
def empty_caches() -> Iterator[None]:
    """Keep programs that an earlier run compiled out of reach, for the rest of this process."""
    jax.config.update("jax_enable_compilation_cache", False)
    with tempfile.TemporaryDirectory(prefix="jtool-benchmark-") as folder:
        # torch keeps its precompiled headers in the temporary folder, wherever its cache is.
        os.environ.update(cache_variables(Path(folder)), TMPDIR=folder)
        tempfile.tempdir = folder
        try:
            yield
        finally:
            tempfile.tempdir = None


def run_cases(cases: Sequence[Case], path: Path, *, quick: bool) -> list[Row]:
    """Measure every case, rewriting the JSON file at `path` after each."""
    context = {"quick": quick, **machine()}
    rows: list[Row] = []
    for number, case in enumerate(cases, 1):
        print(f"[{number}/{len(cases)}] {case.name}: {case.work}", file=sys.stderr)
        start = time.perf_counter()
        _forget_programs()
        finished = case_rows(case, measure(case, QUICK if quick else FULL))
        rows += [row | context for row in finished]
        with atomic(path) as partial:
            partial.write_text(json.dumps(rows, indent=1) + "\n")
        verdicts = ", ".join(
            f"{row['speedup']:.2f}× {row['peer']}" if row["speedup"] else f"FAILED {row['peer']}"
            for row in finished
        )
        print(f"    {verdicts} (took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    return rows


def _forget_programs() -> None:
    """Make each case compile for itself. Otherwise torch also turns to slower dynamic shapes."""
    jax.clear_caches()
    if "torch._dynamo" in sys.modules:
        sys.modules["torch"].compiler.reset()
    gc.collect()

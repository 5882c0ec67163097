"""Compile jtool's programs for an H100, and fail on what would make them slow or inexact there.

`.ci/h100` runs this where JAX's CUDA plugin is installed; docs/gpu.md describes the rules.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from jtool.cores import usable_cores
from tests.gpu.compiled import UNKNOWN, Compiled
from tests.gpu.h100 import compile_for_h100
from tests.gpu.jobs import JOBS, programs_of

BUDGET = Path(__file__).with_name("budget.json")
Costs = dict[str, dict[str, int]]  # for each name of a program, the fields of a `Cost`


def faults(compiled: Compiled) -> Iterator[str]:
    """What no budget allows."""
    for source in compiled.open_loops():
        yield f"the device does not know the count of the loop at {source}"
    for source in compiled.tricks():
        yield f"it holds a CPU trick, from {source}"
    for source in compiled.rounded_products():
        if "jtool/nn/" not in source and source != UNKNOWN:
            yield f"the product at {source} is no layer's, and needs precision='highest'"


def overruns(costs: Costs, budget: Costs) -> Iterator[str]:
    for name, cost in costs.items():
        if name not in budget:
            yield f"{name}: this program has no budget"
            continue
        for unit, count in cost.items():
            if count > budget[name][unit]:
                yield f"{name}: {count} {unit}, over its budget of {budget[name][unit]}"


def examine(job: str) -> tuple[Costs, list[str]]:
    """The costs and faults of a job's programs. Those with the same name are added up."""
    costs: Costs = {}
    found = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["JTOOL_CACHE_DIR"] = str(Path(folder, "cache"))
        for program in programs_of(job, Path(folder)):
            compiled = compile_for_h100(program)
            found += [f"{program.name}: {fault}" for fault in faults(compiled)]
            cost, total = compiled.cost(), costs.setdefault(program.name, {})
            total |= {unit: total.get(unit, 0) + count for unit, count in cost._asdict().items()}
            loop = (
                f", {count} in a round of its loop" if (count := compiled.longest_round()) else ""
            )
            print(f"{job}: {program.name}: {cost.kernels} kernels{loop}", flush=True)
    return costs, list(dict.fromkeys(found))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"some of {', '.join(JOBS)}; by default all")
    parser.add_argument("--write", action="store_true", help="make today's counts the budget")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {min(unknown)}")
    jobs, budget, errors = options.jobs or JOBS, json.loads(BUDGET.read_text()), []
    # A process to each job, since JAX would not lower a program again that an earlier job has run.
    workers = min(usable_cores(), len(jobs))
    with ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=1) as pool:
        for job, (costs, found) in zip(jobs, pool.map(examine, jobs), strict=True):
            if options.write:
                budget[job] = costs
                BUDGET.write_text(json.dumps(budget, indent=1, sort_keys=True) + "\n")
            errors += [f"{job}: {e}" for e in (*found, *overruns(costs, budget.get(job, {})))]
    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())

"""Turns timings into the rows of the JSON file: one per case and peer."""

import platform
import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil

from jtool.benchmark.case import Case
from jtool.benchmark.device import uses_tf32
from jtool.benchmark.timing import Timing
from jtool.cores import usable_cores

Row = dict[str, Any]
PACKAGES = (
    "jtool",
    "jax",
    "flax",
    "numpy",
    "scipy",
    "polars",
    "pandas",
    "torch",
    "torch-geometric",
)


def case_rows(case: Case, timings: Mapping[str, Timing]) -> list[Row]:
    """A row per peer, from its fastest variant. A failed variant leaves its peer no speed-up."""
    sides = {name: _summary(timing) for name, timing in timings.items()}
    errors = {name: f"{name}: {timing.error}" for name, timing in timings.items() if timing.error}

    def against(side: str | None, target: float | None) -> Row:
        ours, theirs = sides["jtool"]["median_s"], side and sides[side]["median_s"]
        speedup = theirs / ours if ours and theirs else None
        met = None if target is None else speedup is not None and speedup >= target
        return {"speedup": speedup, "target": target, "met": met}

    rows = []
    for peer in dict.fromkeys(name.split("/")[0] for name in case.peers):
        variants = [name for name in case.peers if name.split("/")[0] == peer]
        fastest = min(variants, key=lambda name: sides[name]["median_s"] or np.inf)
        failed = any(name in errors for name in variants)
        own_errors = [errors[name] for name in ("jtool", *variants, "floor") if name in errors]
        rows.append(
            {
                "case": case.name,
                "peer": peer,
                **against(None if failed else fastest, case.targets.get(peer)),
                "work": case.work,
                "own_size": case.own_size,
                "variant": fastest,
                "jtool": sides["jtool"],
                "variants": {name: sides[name] for name in variants},
                "floor": sides["floor"] | against("floor", None) if case.floor else None,
                "errors": own_errors,
            }
        )
    return rows


def _summary(timing: Timing) -> Row:
    """Spread is the interquartile range over the median; compiling, the first call's excess."""
    runs = len(timing.samples_s)
    low, median, high = np.percentile(timing.samples_s or [0], [25, 50, 75]).tolist()
    return {
        "median_s": median if runs else None,
        "spread": (high - low) / median if runs > 1 else None,
        "runs": runs,
        "compile_s": max(timing.first_s - median, 0) if runs and timing.first_s else None,
        "peak_bytes": timing.peak_bytes,
    }


def machine() -> Row:
    """The hardware and versions that every row carries."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    device = jax.devices()[0]
    return {
        "hardware": {
            "cpu": model[1] if model else platform.machine(),
            "cores": usable_cores(),
            "memory_bytes": psutil.virtual_memory().total,
            "gpu": device.device_kind if device.platform == "gpu" else None,
            "tf32": uses_tf32(),
            "system": platform.system(),
        },
        "versions": {"python": platform.python_version()}
        | {name: found.version for name in PACKAGES for found in metadata.distributions(name=name)},
    }


def describe(row: Row) -> str:
    """A row's hardware and main versions, in one line."""
    hardware = row["hardware"]
    where = f"{hardware['cpu']}, {hardware['cores']} core" + "s" * (hardware["cores"] > 1)
    if hardware["gpu"]:
        where = f"{hardware['gpu']}, {'TF32' if hardware['tf32'] else 'float32'} products"
    shown = ("jax", "numpy", "torch", "torch-geometric")
    versions = [f"{name} {version}" for name, version in row["versions"].items() if name in shown]
    return " · ".join([where, *versions, *(["quick run"] if row["quick"] else [])])

"""Compiling for an H100 that is only described. It needs JAX's CUDA plugin, and no card."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
from jax._src.interpreters import mlir
from jax.experimental import topologies
from jax.extend.core import jaxpr_as_fun

from tests.gpu.compiled import Compiled

# Nothing is run, so the kernels' machine code need not be fast. Their number stays the same.
_QUICKLY = {"xla_gpu_disable_gpuasm_optimizations": True, "xla_backend_optimization_level": 0}


class Program(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: Any  # arrays, or anything with their shapes and types
    donated: tuple[int, ...] = ()


@contextmanager
def recording() -> Iterator[list[Program]]:
    """Collects every program that JAX lowers meanwhile, whoever traced it and on any thread."""
    programs, lower = [], mlir.lower_jaxpr_to_module

    def record(name, jaxpr, *, donated_args, **options):
        donated = tuple(place for place, given in enumerate(donated_args) if given)
        short = name.removeprefix("jit(").removesuffix(")")
        programs.append(Program(short, jaxpr_as_fun(jaxpr), jaxpr.in_avals, donated))
        return lower(name, jaxpr, donated_args=donated_args, **options)

    with mock.patch.object(mlir, "lower_jaxpr_to_module", record):
        yield programs


def of_export(exported: jax.export.Exported, length: int = 0) -> Program:
    """A call of the exported function, with `length` along any axis that it leaves open."""
    shapes = [
        jax.ShapeDtypeStruct([n if isinstance(n, int) else length for n in a.shape], a.dtype)
        for a in exported.in_avals
    ]
    return Program("export", exported.call, exported.in_tree.unflatten(shapes)[0])


def compile_for_h100(program: Program) -> Compiled:
    def placed(a):
        weak = getattr(a, "weak_type", False)
        return jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=_card(), weak_type=weak)

    function = jax.jit(program.function, donate_argnums=program.donated)
    lowered = function.lower(*jax.tree.map(placed, program.arguments))
    return Compiled(lowered.compile(_QUICKLY).as_text())


@cache
def _card() -> jax.sharding.Sharding:
    jax.devices()  # loads the plugin
    description = Path(__file__).with_name("h100.txtpb").read_text()
    host = topologies.get_topology_desc(
        platform="cuda", target_config=description, topology="1x1x1"
    )
    return jax.sharding.SingleDeviceSharding(host.devices[0])

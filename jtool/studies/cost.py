"""What a network costs: its parameters, and the arithmetic of one prediction."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from jtool.runs.arrays import as_arrays
from jtool.tasks import inference
from jtool.tasks.catalogue import task_of
from jtool.tasks.job import Trained
from jtool.tasks.protocol import CutInput


def network_cost(model: Trained) -> dict[str, Any]:
    """Parameters, FLOPs and seconds per epoch of the whole ensemble; empty without a network."""
    spec, arrays, task = model.spec, as_arrays(model.model), task_of(model.spec)
    if "network" not in arrays:
        return {}
    cut, state = CutInput(np.int32(1), model.model.typical), spec.config.state
    if task.needs_windows:
        sample = np.zeros((1, state.steps, len(spec.sensors), int(state.window)), np.float32)
        cut = cut._replace(samples=sample, filled=np.int32(1))
    traced = jax.jit(partial(inference.step, task)).trace(model.model, task.initial_state(), cut)
    return {
        "parameters": sum(a.size for a in jax.tree.leaves(arrays["network"]["members"]["params"])),
        "flops": product_flops(traced.jaxpr.jaxpr),
        "epoch_seconds": model.epoch_seconds,
    }


def product_flops(jaxpr: Jaxpr) -> int:
    """Multiplications and additions in matrix products and convolutions.

    XLA's own estimate counts a loop's body once, which would hide most of a recurrent layer.
    """
    total = 0
    for equation in jaxpr.eqns:
        shapes = [getattr(v.aval, "shape", ()) for v in (*equation.invars, *equation.outvars)]
        if equation.primitive.name == "dot_general":
            (summed, _), _ = equation.params["dimension_numbers"]
            total += 2 * math.prod(shapes[2]) * math.prod(shapes[0][axis] for axis in summed)
        elif equation.primitive.name == "conv_general_dilated":
            outputs = shapes[1][equation.params["dimension_numbers"].rhs_spec[0]]
            total += 2 * math.prod(shapes[2]) * math.prod(shapes[1]) // outputs
        inner = sum(map(product_flops, jaxprs_in_params(equation.params)))
        total += inner * (equation.params["length"] if equation.primitive.name == "scan" else 1)
    return total

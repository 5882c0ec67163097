"""What a network costs: its parameters, and the arithmetic of one prediction."""

import math
from typing import Any

import jax
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from jtool.tasks import inference
from jtool.tasks.job import Trained


def network_cost(model: Trained) -> dict[str, Any]:
    """Of all members together; nothing for a model without a network."""
    if "network" not in model.params:
        return {}
    spec, settings = model.spec, model.spec.config.state
    cut = inference.CutInput(np.int32(1), model.params["typical"])
    if inference.needs_windows(spec):
        sample = np.zeros((1, settings.steps, len(spec.sensors), int(settings.window)), np.float32)
        cut = cut._replace(samples=sample, filled=np.int32(1))
    traced = inference.step.trace(spec, model.params, inference.initial_state(spec), cut)
    return {
        "parameters": sum(
            a.size for a in jax.tree.leaves(model.params["network"]["members"]["params"])
        ),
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

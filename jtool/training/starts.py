"""Starting a training from variables that another one has left."""

from collections.abc import Mapping

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jtool.errors import JtoolError, unknown
from jtool.training.steps import Variables


def transfer(variables: Variables, *, into: str | None = None, without: str = "") -> Variables:
    """One model's variables as the `start` of another's training.

    `into` names the submodule of the new model that they are for, and `without` a submodule of the
    old one that is left behind.

    >>> transfer({"params": {"conv": 1, "head": 2}}, into="encoder", without="head")
    {'params': {'encoder': {'conv': 1}}}
    """
    if not isinstance(variables, Mapping) or "params" not in variables:
        raise JtoolError("`transfer` takes a model's variables, such as those in `fit.variables`")
    if without and without not in variables["params"]:
        raise unknown("submodule", without, variables["params"])
    kept = {
        collection: {name: part for name, part in parts.items() if name != without}
        for collection, parts in variables.items()
    }
    return {name: {into: parts} if into else parts for name, parts in kept.items() if parts}


def started(fresh: Variables, start: Variables) -> Variables:
    """`fresh [run, ...]`, with the arrays that `start` has for each run, or for all runs alike."""
    own = flatten_dict(fresh, keep_empty_nodes=True)
    for path, given in flatten_dict(start).items():
        shape = own[path].shape if path in own else None
        if shape is None or np.shape(given) not in (shape, shape[1:]):
            has = "no such variable" if shape is None else f"{shape[1:]} in each of {shape[0]} runs"
            raise JtoolError(
                f"the starting value of {'/'.join(path)} has the shape {np.shape(given)}, "
                f"but the model has {has}"
            )
        own[path] = np.array(np.broadcast_to(given, shape), own[path].dtype)
    return unflatten_dict(own)

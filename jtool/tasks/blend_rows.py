"""The training cuts as a blend's estimators see them: each with its tool's history until then."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.estimators.conditions import Encoding, encode, fit_encoding
from jtool.estimators.scaling import Scaler, fit_scaler, scale
from jtool.programs import Program
from jtool.tasks import blend, known
from jtool.tasks.examples import Examples, Target, rows_by_tool
from jtool.tasks.job import Job, tool_groups
from jtool.tasks.protocol import Setting
from jtool.tracking import history
from jtool.training.batches import to_bucket


class Rows(NamedTuple):
    target: Target
    examples: Examples
    inputs: history.Inputs
    folds: list[np.ndarray]  # masks of the groups of labelled tools that are held out in turn
    scaler: Scaler
    encoding: Encoding
    ageing: history.Ageing

    @property
    def subsets(self) -> list[np.ndarray]:
        """Masks of all rows that can be learned from, and then of those without each fold."""
        return [self.examples.usable, *(self.examples.usable & ~fold for fold in self.folds)]

    @property
    def tools(self) -> int:
        """How many have labels."""
        return len(set(self.examples.tools[self.examples.labelled]))


def training_rows(setting: Setting, job: Job, target: Target) -> Rows:
    """The rows of `job`'s table, with the labels of `target`."""
    config, table = setting.config, job.table
    scaling, usable = config.features.scaling, np.isfinite(np.fmax(target.y, target.at_least))
    scaler = fit_scaler(table.values[usable], scaling)
    examples = Examples(scale(scaler, table.values, scaling), table.tools, table.cuts, *target[:2])
    given = known.conditions_of(setting, job.dataset, table)
    encoding = fit_encoding(given[usable], setting.texts)
    tools = [np.flatnonzero(usable)[own] for own in rows_by_tool(table.tools[usable]).values()]
    ageing = history.fit_ageing(examples.x, table.cuts, tools, target.span)
    conditions = encode(encoding, given, setting.texts)
    cuts = history.Cut(table.cuts, examples.x, *conditions, np.ones_like(usable))
    inputs = over_tools(history.update, ageing, blend.init(setting).history, cuts, table.tools)
    names = list(rows_by_tool(table.tools[examples.labelled]))
    folds = [np.isin(table.tools, group) for group in tool_groups(names, config.inference.folds)]
    return Rows(target, examples, inputs, folds, scaler, encoding, ageing)


def over_tools(update: Callable[..., Any], fitted: Any, start: Any, rows: Any, tools: Any) -> Any:
    """What `update(fitted, state, row)` gives for each row, with each tool from `start`."""
    firsts = np.append(True, tools[1:] != tools[:-1])
    results = _scan(update, fitted, start, *jax.tree.map(to_bucket, (rows, firsts)))
    return jax.tree.map(lambda a: np.asarray(a)[: len(tools)], results)


@Program
def _scan(update: Callable[..., Any], fitted: Any, start: Any, rows: Any, firsts: Any) -> Any:
    def step(state: Any, row: tuple[Any, Any]) -> Any:
        state = jax.tree.map(partial(jnp.where, row[1]), start, state)
        after, result = update(fitted, state, row[0])
        return jax.tree.map(lambda new, old: new.astype(old.dtype), after, state), result

    return jax.lax.scan(step, start, (rows, firsts))[1]

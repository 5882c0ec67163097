"""The estimators that a blend weighs, and what each of them learns.

The rule knows only a cut's number and the conditions. The others learn the logarithm of wear, or
the share of life that is left, which the usual life under the conditions turns into cuts. "present"
is ridge regression on the present cut's features. "trend", the trees and the network get smoothed
features, their change, and the conditions. For life, "ridge" learns the cuts left directly from
the present cut, so that it can tell a long life from a short one by a new tool's signals.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.config.schema import Config
from jtool.estimators.pace import Pace, fit_curve, fit_pace, usual_life
from jtool.estimators.ridge import Ridge, apply_ridge, fit_ridge
from jtool.estimators.rule import Rule, apply_rule
from jtool.estimators.trees import Trees, apply_trees, fit_trees
from jtool.estimators.weighing import Network
from jtool.graphs import dense_graphs
from jtool.programs import Program
from jtool.tasks import networks
from jtool.tasks.examples import Examples
from jtool.tasks.protocol import Setting
from jtool.tracking.belief import Estimates
from jtool.tracking.history import Inputs

_LEAVES = 128
_BEYOND = 1.5  # times the most wear of any training tool, which no estimate exceeds


class WearScale(NamedTuple):
    curve: Rule  # over a cut's number divided by the tool's time scale
    offset: Any  # added to the wear before its logarithm is taken
    most: Any


class Experts(NamedTuple):
    pace: Pace
    present: Ridge
    trend: Ridge
    ridge: Ridge | None = None  # only for life
    trees: Trees | None = None
    network: Network | None = None
    wear: WearScale | None = None  # None for life


def names(config: Config) -> tuple[str, ...]:
    """The estimators in the order of their weights."""
    further = sorted(set(config.model.blend), reverse=True)
    return "rule", "present", "trend", *further, *["ridge"] * (config.task == "rul")


def wear_offset(examples: Examples) -> float:
    """Half the usual wear. Errors are about in proportion to the wear plus this."""
    return max(float(np.nanmean(examples.y)) / 2, 1e-6)


def learned_values(config: Config, examples: Examples) -> Examples:
    """`examples` with what the estimators of changes learn in place of the labels."""
    if config.task == "wear":
        return examples.relabelled(lambda y: np.log(y.clip(0) + wear_offset(examples)))
    return examples.relabelled(lambda y: y / np.maximum(y + examples.cuts, 1))


def fit_experts(
    config: Config,
    examples: Examples,
    inputs: Inputs,
    subset: np.ndarray,
    seeds: Sequence[int],
    trees: int,
) -> list[Experts]:
    """All but the network for each seed, from the rows in the mask `subset`."""
    own, learned = examples.take(subset), learned_values(config, examples)
    tools = [np.flatnonzero(subset)[rows] for rows in own.by_tool().values()]
    lasts = np.array([rows[-1] for rows in tools])
    failed, wear = examples.labelled[lasts], None
    if config.task == "wear":
        curve, lives = fit_curve([(examples.cuts[rows], examples.y[rows]) for rows in tools])
        wear = WearScale(curve, np.float32(wear_offset(examples)), np.float32(own.y.max()))
    else:
        lives = (examples.cuts + np.fmax(examples.y, examples.at_least))[lasts].clip(1)
    pace = fit_pace(inputs.usual_conditions[lasts].astype(float), lives, failed)

    rows = np.repeat(np.flatnonzero(subset), examples.repeats[subset])
    seen = jax.tree.map(lambda a: a[rows], inputs)
    changes, labelled = _changes(config, seen), examples.labelled[rows]

    def ridge(x: np.ndarray, of: Examples) -> Ridge:
        penalty = config.model.ridge_penalty * max(np.mean(np.ptp(x, axis=0) > 0), 1e-3)
        return fit_ridge(x, of.y[rows, None], of.at_least[rows, None], penalty)

    direct = ridge(seen.features, examples) if wear is None else None
    common = Experts(
        pace, ridge(seen.features, learned), ridge(changes, learned), direct, wear=wear
    )
    if "trees" not in config.model.blend:
        return [common] * len(seeds)
    x, y = changes[labelled], learned.y[rows[labelled], None]
    return [common._replace(trees=fit_trees(x, y, trees, seed, _LEAVES)) for seed in seeds]


def views(inputs: Inputs) -> Any:
    """The network's nodes `[row, sensor, view × feature]`."""
    xp = inputs.lately.__array_namespace__()
    return xp.concatenate([inputs.lately, inputs.since_new, inputs.above_mean], axis=-1)


@Program
def estimates(setting: Setting, experts: Experts, inputs: Inputs, masked: Any) -> Estimates:
    """Every estimator's value for each row. The network gets zeros for a `masked` sensor."""
    config, sensors = setting.config, setting.sensors
    life, number = usual_life(experts.pace, inputs.usual_conditions), inputs.number
    changes = _changes(config, inputs)
    learned = [apply_ridge(experts.present, inputs.features), apply_ridge(experts.trend, changes)]
    if experts.trees is not None:
        learned.append(apply_trees(experts.trees, changes))
    if (network := experts.network) is not None:
        known = inputs.conditions if inputs.conditions.shape[1] else None
        edges = networks.adjacency(config, sensors)
        graphs = dense_graphs(views(inputs) * ~masked[..., None], edges, globals=known)
        outputs = networks.ensemble(networks.regressor(config), network.members, graphs)
        learned.append(network.centre + network.spread * outputs.mean(0)[:, None])
    stage, values = (number / life).clip(0, 1), jnp.concatenate(learned, axis=1)
    if (wear := experts.wear) is None:
        assert experts.ridge is not None
        cuts = [values * life[:, None], apply_ridge(experts.ridge, inputs.features)]
        return Estimates(life - number, stage, number + 0.5, jnp.concatenate(cuts, axis=1))
    rule = apply_rule(wear.curve, number / life).clip(0, wear.most)
    values = jnp.exp(values.clip(None, jnp.log(_BEYOND * wear.most + wear.offset))) - wear.offset
    return Estimates(rule, stage, jnp.full_like(rule, wear.offset), values.clip(0))


def _changes(config: Config, inputs: Inputs) -> Any:
    """`[row, input]`. Wear goes by how far features have come, and life by how they move now."""
    change = inputs.since_new if config.task == "wear" else inputs.above_mean
    parts: Sequence[Any] = inputs.lately, change, inputs.conditions
    flat = [part.reshape(len(change), part.size // len(change)) for part in parts]
    return change.__array_namespace__().concatenate(flat, axis=1)

"""Following a tool with a blend: several estimators, weighed into one distribution."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.data.quality.references import References
from jtool.estimators.conditions import Encoding, column_count, encode
from jtool.estimators.scaling import Scaler, scale
from jtool.runs.arrays import Inline
from jtool.tasks import experts
from jtool.tasks.protocol import CutInput, Quality, Setting
from jtool.tracking import belief, history, measurements
from jtool.tracking.distribution import Distribution


class Blend(NamedTuple):
    scaler: Scaler
    typical: Any  # [sensor, feature]: the features' usual sizes
    experts: Inline[experts.Experts]
    ageing: history.Ageing
    tracker: belief.Tracker
    encoding: Encoding = Encoding()
    references: References | None = None
    outlook: measurements.Outlook | None = None  # for life, if the training tools were measured
    wander: Any = None  # for wear
    minutes_per_cut: Any = None


class Followed(NamedTuple):
    """What is remembered of a tool's earlier cuts. It is all zeros for a new tool."""

    history: history.History
    belief: belief.Belief
    measured: measurements.Measured


def init(setting: Setting) -> Followed:
    return Followed(
        history.init(len(setting.sensors), len(setting.features), column_count(setting.texts)),
        belief.init(len(experts.names(setting.config)) - 1),
        measurements.init(),
    )


def update(
    setting: Setting, model: Blend, state: Followed, cut: CutInput, quality: Quality, since: Any
) -> tuple[Followed, Distribution]:
    """The tool's state after `cut`, which is `since` cuts after the last, and its distribution."""
    config, familiar = setting.config, quality.sound & ~quality.unfamiliar
    given = np.full(len(setting.texts), np.nan, "f") if cut.conditions is None else cut.conditions
    conditions, known = encode(model.encoding, jnp.asarray(given)[None], setting.texts)
    x = scale(model.scaler, cut.features, config.features.scaling)
    seen = history.Cut(cut.number, x, conditions[0], known[0], familiar)
    past, inputs = history.update(model.ageing, state.history, seen)

    row = jax.tree.map(lambda a: a[None], (inputs, quality.masked))
    found = jax.tree.map(lambda a: a[0], experts.estimates(setting, model.experts, *row))
    trust = familiar * (1 - quality.masked.mean())
    blind = unknown_share(model.encoding, past.known > 0)
    evidence = belief.Evidence(since, found, trust, quality.sound, blind)
    believed, (distribution, values, _) = belief.update(model.tracker, state.belief, evidence)

    last, mm = state.measured, np.float32(np.nan) if cut.measured is None else cut.measured
    if model.wander is not None:
        now = (distribution.median + values[0]) / 2  # the rule's rises are the steadier ones
        last = measurements.noted(last, cut.number, mm, now)
        distribution = measurements.wear_given(distribution, last, cut.number, now, model.wander)
    elif model.outlook is not None:
        last = measurements.noted(last, cut.number, mm, believed.damage)
        distribution = measurements.life_given(
            distribution, last, cut.number, model.outlook, believed.damage
        )
    return Followed(past, believed, last), distribution


def unknown_share(encoding: Encoding, known: Any) -> Any:
    """Of the conditions that varied among the training tools, the share that is not `known`."""
    varied = jnp.broadcast_to(encoding.factor > 0, known.shape)
    return (varied & ~known).sum(-1) / jnp.maximum(varied.sum(-1), 1)

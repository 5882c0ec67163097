"""A blend's tracker: as it is assumed, and as training tools that are held out call for."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jtool.tasks import blend, experts, networks
from jtool.tasks.blend_rows import Rows, over_tools
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.protocol import Setting
from jtool.tracking import belief, calibration, history, measurements
from jtool.tracking.calibration import HeldOut

_SCALES = {"rul": (0.08, 0.16), "wear": (0.15, 0.15)}  # see `Weighing.scales`
_RULE_SCALE = 0.2
_LEAST_JUMP, _ASSUMED_JUMP = 0.25, 0.5  # of the usual life, or of twice the usual wear
_SHORTER = 30  # times: the short memory, beside `inference.memory`


class Calibration(NamedTuple):
    tracker: belief.Tracker
    wander: float = np.inf  # how much the error changes in a cut
    held: HeldOut | None = None  # the cuts with real labels, as their folds saw them


def assumed(setting: Setting, rows: Rows) -> belief.Tracker:
    """The tracker before any tool is held out."""
    config, target, count = setting.config, rows.target, len(experts.names(setting.config))
    weights = np.append(1, np.full(2 * (count - 1), 1 / 2)) / count
    linear = min(config.model.classic_tools / rows.tools, 1) ** 2
    weights += linear * (np.eye(len(weights))[count - 1 if config.task == "rul" else 1] - weights)
    scales = np.outer(_SCALES[config.task], np.ones(2))
    weighing = belief.Weighing(np.array([weights] * 2), scales, np.full(2, _RULE_SCALE))
    memory = config.inference.memory * target.span
    decay = np.exp(-np.array([1, _SHORTER]) / memory) if memory else np.zeros(2)
    floor = target.shortest * max(1 - calibration.PRIOR_TOOLS / rows.tools, 0)
    jump = _ASSUMED_JUMP * (target.slope * target.span or 2 * max(target.level, 1e-6))
    return jax.tree.map(np.float32, belief.Tracker(decay, jump, floor, weighing, weighing))


def calibrated(setting: Setting, rows: Rows, folds: Sequence[experts.Experts]) -> Calibration:
    """From the estimators without each of the rows' folds. With none, all is assumed."""
    prior = assumed(setting, rows)
    if not folds:
        return Calibration(prior)

    def weighing(inputs: history.Inputs) -> tuple[belief.Weighing, HeldOut]:
        held = _held_out(setting, prior._replace(jump=prior.jump * np.inf), rows, folds, inputs)
        weights = calibration.fit_weights(held, prior.informed.weights)
        fit = partial(calibration.fit_weighing, weights=weights, floor=prior.floor)
        estimated = np.isin(rows.examples.tools[held.row], rows.target.estimated)
        found = fit(held.take(~estimated), prior=prior.informed)
        if estimated.any():  # a few labelled tools do not show how much the others differ
            more = fit(held.take(estimated), prior=prior.informed)
            found = found._replace(scales=np.hypot(found.scales, more.scales))
        return found, held.take(~estimated)

    blind, _ = informed, held = weighing(rows.inputs)
    if setting.texts:
        none = 0 * rows.inputs.conditions
        blind, _ = weighing(rows.inputs._replace(conditions=none, usual_conditions=none))
    least = abs(prior.jump) * _LEAST_JUMP / _ASSUMED_JUMP
    jump = np.float32(np.sign(prior.jump) * calibration.fit_jump(held, least))
    errors = held.errors(belief.weighed(informed.weights, held.stage, held.values), 0)
    cuts = rows.examples.cuts[held.row]
    tools = [(cuts[own], errors[own]) for own in rows_by_tool(held.tool).values()]
    tracker = prior._replace(jump=jump, informed=informed, blind=blind)
    return Calibration(tracker, measurements.fit_wander(tools, rows.target.span), held)


def _held_out(
    setting: Setting,
    tracker: belief.Tracker,
    rows: Rows,
    folds: Sequence[experts.Experts],
    inputs: history.Inputs,
) -> HeldOut:
    """What the estimators say of the labelled cuts that they never saw."""
    parts = []
    for fold, own in zip(rows.folds, folds, strict=True):
        seen = jax.tree.map(partial(np.compress, fold, axis=0), inputs)
        apply = partial(experts.estimates, setting, jax.device_put(own))
        parts.append(networks.in_blocks(apply, seen, np.zeros(seen.features.shape[:2], bool)))
    found = jax.tree.map(lambda *each: np.concatenate(each), *parts)
    order = np.concatenate([np.flatnonzero(fold) for fold in rows.folds])
    tool = np.unique(rows.examples.tools[order], return_inverse=True)[1]
    ones, since = np.ones(len(order), "f"), np.diff(inputs.number[order], prepend=0).clip(1)
    evidence = belief.Evidence(since, found, ones, ones > 0, 0 * ones)
    outcome = over_tools(belief.update, tracker, blend.init(setting).belief, evidence, tool)
    true = rows.examples.y[order]
    held = HeldOut(tool, order, true, outcome.values, found.stage, found.offset, outcome.surprise)
    return held.take(np.isfinite(true))

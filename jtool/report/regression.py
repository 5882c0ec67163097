"""The sections of a report on remaining life or wear."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from jtool.report import plots
from jtool.report.page import MOST_TOOLS, Section, as_columns, drawn
from jtool.report.summary import model_name, shown
from jtool.report.verdict import ESTIMATORS
from jtool.runs.folder import Spec
from jtool.tasks.evaluation import Evaluation

_UNITS = {"rul": "cuts left", "wear": "flank wear, mm"}
_RIVALS = {"model": "jtool", "counting": "counting cuts", "conditions": "counting, with conditions"}
_INTERVALS = {
    "held-out tools": "calibrated on training tools that were held out in turn",
    "assumed": "assumed, not calibrated: no training tool was held out for it",
}


def sections(spec: Spec, result: Evaluation) -> Iterator[Section]:
    metrics, task = result.metrics, spec.config.task
    if tools := list(metrics["tools"])[:MOST_TOOLS]:
        yield Section(
            "Predicted against true",
            f"The band is a {spec.config.inference.coverage:.0%} interval, "
            f"{_INTERVALS[metrics['intervals']]}.",
            image=drawn([_against_truth(task, result, tool) for tool in tools]),
        )
    if spec.config.model.kind == "blend":
        yield from _inside(metrics)
    if metrics.get("tool_changes"):
        yield _changes(metrics["tool_changes"])
    yield Section(
        "Which sensors drive the prediction",
        "How far the predictions move when one sensor is held at its training median.",
        image=drawn([partial(plots.influence, _UNITS[task], metrics["sensor_influence"])]),
    )
    if result.indicators:
        yield _pretraining(result)


def _inside(metrics: Mapping[str, Any]) -> Iterator[Section]:
    """The blend's weights, and the tools that the verdict rests on."""
    weights = [[ESTIMATORS[name], f"{share:.0%}"] for name, share in metrics["weights"].items()]
    words = "Their weights are assumed, since no training tool was held out."
    if metrics["intervals"] != "assumed":
        words = "Their weights come from training tools that were held out in turn."
    if estimated := metrics["estimated_labels"]:
        words += f" Labels were estimated for {len(estimated)} tools, from how long they were run."
    yield Section("The estimators", words, [[["estimator", "mean weight"], *weights]])
    if records := metrics["verdict"].get("tools"):
        kinds = [kind for kind in _RIVALS if kind in next(iter(records.values()))]
        rows = [
            [tool, *(shown(metrics["task"], "rmse", record[kind]) for kind in kinds)]
            for tool, record in records.items()
        ]
        header = ["tool", *(_RIVALS[kind] for kind in kinds)]
        yield Section("The tools behind the verdict", "RMSE when held out.", [[header, *rows]])


def _against_truth(task: str, result: Evaluation, tool: str) -> partial[None]:
    values, own = result.predictions.columns[2:6], pl.col("tool") == tool
    rows = as_columns(result.predictions.filter(own).select("cut", *values, "flag"))
    baselines = {
        model_name(task, kind): frame.filter(own)[values[1]].to_numpy()
        for kind, frame in result.baselines.items()
    }
    return partial(plots.against_truth, tool, _UNITS[task], rows, baselines)


def _changes(changes: Mapping[str, Any]) -> Section:
    policies = {"model": "when the model says", "fixed": "at a fixed interval"}
    outcomes = [
        [words, f"{found['life_used']:.0%}", str(found["overruns"]), str(found["cuts_overrun"])]
        for policy, words in policies.items()
        if (found := changes[policy])
    ]
    tools = [[tool, *map(str, cuts.values())] for tool, cuts in changes["tools"].items()]
    return Section(
        "When to change the tool",
        f"At a risk of {changes['risk']:.1%} that a tool wears out first. The model changes a tool "
        "once its advice is 0 more cuts; the fixed interval takes that risk on the training lives.",
        [
            [["changed", "life used", "tools overrun", "cuts overrun"], *outcomes],
            [["tool", "life", "model: after cut", "fixed: after cut"], *tools],
        ],
    )


def _pretraining(result: Evaluation) -> Section:
    found = result.metrics["pretraining"]
    rows = []
    for tool, own in found["indicator"].items():
        cuts = str(found["cuts"].get(tool, ""))
        rows.append([tool, cuts, f"{own['spread']:.3g}", f"{own['rank_correlation']:.2f}"])
    return Section(
        "Health indicator after pre-training",
        f"From epoch {found['best_epoch']}, whose {found['criterion']} loss of {found['loss']:.3g} "
        "was the least. A good indicator has spread, and a rank correlation with the cut near 1.",
        [[["tool", "cuts pre-trained on", "spread", "rank correlation"], *rows]],
        drawn([partial(plots.indicators, result.indicators, list(found["cuts"]))]),
    )

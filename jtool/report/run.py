"""A run's `report.html`."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jtool.config.loading import dotted
from jtool.report import plots, regression, states, summary, verdict
from jtool.report.page import Section, drawn, write_page
from jtool.runs.folder import Spec
from jtool.tasks.evaluation import Evaluation


def write_report(path: Path, spec: Spec, result: Evaluation) -> None:
    metrics = result.metrics
    cuts = ", ".join(f"{tool} ({count} cuts)" for tool, count in metrics["training_cuts"].items())
    lead = verdict.sentences(metrics)
    lead.append(f"Trained on {cuts}. Each prediction uses its own cut and earlier ones only.")
    if metrics["folds"]:
        lead.append(
            "The model has learned from every labelled tool. The scores and predictions here come "
            "from models that were trained in the same way, each without some of the tools."
        )
    if metrics["simulated"]:
        lead.append("This data is simulated: the scores say nothing about accuracy on real tools.")
    write_page(path, summary.title(metrics), lead, list(_sections(spec, result)))


def _sections(spec: Spec, result: Evaluation) -> Iterator[Section]:
    metrics, task = result.metrics, spec.config.task
    if "cuts" in metrics:
        tables = [summary.model_table(metrics)]
        if len(metrics["tools"]) > 1:
            tables.append(summary.score_table(task, "tool", metrics["tools"]))
        yield Section("Scores", f"Over the {metrics['cuts']} held-out cuts with a label.", tables)
    yield from (states if task == "state" else regression).sections(spec, result)
    if result.curves:
        draws = [partial(plots.curve, *curve) for curve in result.curves.items()]
        yield Section("Training curves", image=drawn(draws))
    if metrics["notes"]:
        yield Section("Notes", tables=[[["what jtool noticed"], *([n] for n in metrics["notes"])]])
    settings = [[key, json.dumps(value)] for key, value in dotted(spec.config.model_dump()).items()]
    yield Section("Settings", tables=[[["key", "value"], *settings]])

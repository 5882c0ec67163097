"""The sections of a report on wear state."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jtool.report import plots
from jtool.report.page import MOST_TOOLS, Section, as_columns, drawn
from jtool.report.summary import model_name
from jtool.runs.folder import Spec
from jtool.tasks.evaluation import Evaluation


def sections(spec: Spec, result: Evaluation) -> Iterator[Section]:
    metrics, classes = result.metrics, spec.config.state.classes
    if "cuts" in metrics:
        scores = {**metrics["baselines"], metrics["model"]: metrics}
        draws = [
            partial(
                plots.confusion, model_name("state", kind), classes, np.array(found["confusion"])
            )
            for kind, found in reversed(scores.items())
        ]
        rows = [
            [name, str(s["cuts"]), *(f"{s[key]:.1%}" for key in ("precision", "recall", "f1"))]
            for name, s in metrics["classes"].items()
        ]
        table = [["state", "cuts", "precision", "recall", "F1"], *rows]
        yield Section("Confusion matrices", tables=[table], image=drawn(draws))
    if tools := result.predictions.partition_by("tool")[:MOST_TOOLS]:
        yield Section(
            "State probabilities along each tool's life",
            "The strip on top is the true state.",
            image=drawn(
                [partial(plots.probabilities, classes, as_columns(rows)) for rows in tools]
            ),
        )
    if graphs := metrics.get("graphs"):
        yield Section(
            "The sensor graph per state",
            "Mean edge weight over training samples, from 0 (white) to 1.",
            image=drawn(
                [partial(plots.graph, spec.sensors, *g) for g in graphs.items()], columns=3
            ),
        )
        rows = [
            [name, *(str(counts.get(key, 0)) for key in ("rows", "removed", "made"))]
            for name, counts in metrics["samples"].items()
        ]
        table = [["state", "training samples", "removed as noise", "synthesised"], *rows]
        yield Section(f"Balancing: {spec.config.state.oversampler}", tables=[table])

"""The sections of a report on wear state."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from jtool.report.page import MOST_TOOLS, Section, heat_map, panels
from jtool.report.summary import model_name
from jtool.runs.folder import Spec
from jtool.tasks.evaluation import Evaluation

_COLOURS = {"slight": "C2", "medium": "C0", "severe": "C3"}


def sections(spec: Spec, result: Evaluation) -> Iterator[Section]:
    metrics, classes = result.metrics, spec.config.state.classes
    if "cuts" in metrics:
        scores = {**metrics["baselines"], metrics["model"]: metrics}
        draws = [
            partial(confusion, model_name("state", kind), classes, np.array(found["confusion"]))
            for kind, found in reversed(scores.items())
        ]
        rows = [
            [name, str(s["cuts"]), *(f"{s[key]:.1%}" for key in ("precision", "recall", "f1"))]
            for name, s in metrics["classes"].items()
        ]
        table = [["state", "cuts", "precision", "recall", "F1"], *rows]
        yield Section("Confusion matrices", tables=[table], image=panels(draws))
    if tools := result.predictions.partition_by("tool")[:MOST_TOOLS]:
        yield Section(
            "State probabilities along each tool's life",
            "The strip on top is the true state.",
            image=panels([partial(_probabilities, classes, rows) for rows in tools]),
        )
    if graphs := metrics.get("graphs"):
        yield Section(
            "The sensor graph per state",
            "Mean edge weight over training samples, from 0 (white) to 1.",
            image=panels([partial(_graph, spec.sensors, *g) for g in graphs.items()], columns=3),
        )
        rows = [
            [name, *(str(counts.get(key, 0)) for key in ("rows", "removed", "made"))]
            for name, counts in metrics["samples"].items()
        ]
        table = [["state", "training samples", "removed as noise", "synthesised"], *rows]
        yield Section(f"Balancing: {spec.config.state.oversampler}", tables=[table])


def confusion(title: str, classes: Sequence[str], counts: np.ndarray, axes: Axes) -> None:
    heat_map(axes, counts, classes, top=counts.max(), form="d")
    axes.set(title=title, xlabel="predicted", ylabel="true")


def _probabilities(classes: Sequence[str], rows: pl.DataFrame, axes: Axes) -> None:
    for name in classes:
        axes.plot(rows["cut"], rows[f"p_{name}"], _COLOURS[name], label=name)
        true = rows.filter(pl.col("state_true") == name)["cut"]
        axes.plot(true, [1.08] * len(true), f"{_COLOURS[name]}s", markersize=4)
    axes.set(title=rows["tool"][0], xlabel="cut", ylabel="probability", ylim=(-0.02, 1.12))
    axes.legend(loc="center right")


def _graph(sensors: Sequence[str], state: str, weights: list[list[float]], axes: Axes) -> None:
    heat_map(axes, np.array(weights), sensors, top=1, form=None)
    axes.set(title=state)

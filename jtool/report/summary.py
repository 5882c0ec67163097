"""A run's scores as tables of text, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

Table = list[list[str]]  # the first row is the header

_TITLES = {"rul": "Remaining life in cuts", "wear": "Flank wear in µm", "state": "Wear state"}
_MODELS = {"network": "jtool network", "ridge": "ridge regression", "trees": "extra trees"}
_STATE_SCORES = {
    "accuracy": "accuracy",
    "macro_precision": "precision",
    "macro_recall": "recall",
    "macro_f1": "macro-F1",
    "g_mean": "G-mean",
}


def title(metrics: Mapping[str, Any]) -> str:
    data = metrics["data"]
    data += " (simulated)" if metrics["simulated"] and "simulated" not in data else ""
    return f"{_TITLES[metrics['task']]}: {data}, {', '.join(metrics['split']['test'])} held out"


def model_name(task: str, kind: str) -> str:
    return _MODELS.get(kind, "majority class" if task == "state" else "no sensors")


def model_table(metrics: Mapping[str, Any]) -> Table:
    """The run's model beside the baselines."""
    scores = {metrics["model"]: metrics} | {
        kind: found for kind, found in metrics["baselines"].items() if kind != metrics["model"]
    }
    named = {model_name(metrics["task"], kind): found for kind, found in scores.items()}
    return score_table(metrics["task"], "model", named)


def score_table(task: str, heading: str, scores: Mapping[str, Mapping[str, Any]]) -> Table:
    """A row for each of `scores` that has scored cuts."""
    unit = 1000 if task == "wear" else 1

    def cells(found: Mapping[str, Any]) -> list[str]:
        if task == "state":
            return [f"{found[name]:.1%}" for name in _STATE_SCORES]
        return [
            *(f"{unit * found[name]:.2f}" for name in ("rmse", "mae")),
            "" if found["mape"] is None else f"{found['mape']:.1f}%",
            f"{found['coverage']:.0%}",
            f"{unit * found['interval_width']:.1f}",
        ]

    header = ["RMSE", "MAE", "MAPE", "in interval", "its width"]
    header = [*_STATE_SCORES.values()] if task == "state" else header
    rows = [[name, *cells(found)] for name, found in scores.items() if "cuts" in found]
    return [[heading, *header], *rows]


def summary(metrics: Mapping[str, Any]) -> str:
    """What `jtool train` ends with."""
    if "cuts" not in metrics:
        return f"{title(metrics)}\nNo held-out cut has a label, so nothing was scored."
    lines = [f"{title(metrics)}, {metrics['cuts']} cuts scored", "", aligned(model_table(metrics))]
    if metrics["simulated"]:
        lines += ["", "Simulated data shows that jtool works, not how accurate it is."]
    return "\n".join(lines)


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first flush left, the others flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
    )

"""The figures of docs/results.md that a study's tables lack, for its first variant.

python -m benchmarks.accuracy STUDY_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from jtool.data.labels import STATES
from jtool.studies.plan import BASELINE
from jtool.tasks.metrics import state_scores

FIRST_FULL_HISTORY = 10


def intervals(own: pl.DataFrame, rule: pl.DataFrame) -> tuple[float, float, float]:
    """Coverage over all cuts, mean width, and the no-sensor rule's width at the same coverage."""
    true, _, low, high = own[:, -4:].to_numpy().T
    coverage, width = np.mean((low <= true) & (true <= high)), np.mean(high - low)
    true, predicted, _, high = rule[:, -4:].to_numpy().T
    margin = high - predicted
    margin *= np.quantile(np.abs(true - predicted) / margin, coverage)
    return coverage, width, np.mean(predicted + margin - np.maximum(predicted - margin, 0))


def later_states(own: pl.DataFrame) -> np.ndarray:
    """Accuracy and macro-F1 without the cuts whose history is short, as means over tools."""
    tools = own.filter(pl.col("cut") >= FIRST_FULL_HISTORY).partition_by("tool")
    scores = [
        state_scores(t["state_true"].to_numpy(), t["state_pred"].to_numpy(), STATES) for t in tools
    ]
    return np.mean([[s["accuracy"], s["macro_f1"]] for s in scores], axis=0)


def main(folder: str) -> None:
    rows = pl.read_csv(Path(folder) / "predictions.csv", infer_schema_length=None)
    rows = rows.drop_nulls(pl.selectors.contains("_true"))
    cases = rows.partition_by("case", as_dict=True) if "case" in rows.columns else {("",): rows}
    for (case,), runs in cases.items():
        seeds = runs.filter(variant=runs["variant"][0]).partition_by("seed")
        if "state_true" in runs.columns:
            accuracy, f1 = np.median([later_states(own) for own in seeds], axis=0)
            print(
                f"{case}, from cut {FIRST_FULL_HISTORY}: accuracy {accuracy:.2%}, macro-F1 {f1:.2%}"
            )
            continue
        rule = runs.filter(variant=BASELINE, seed=runs["seed"][0])
        coverage, width, theirs = np.median([intervals(own, rule) for own in seeds], axis=0)
        print(f"coverage {coverage:.1%}, width {width:.3g}; the rule needs {theirs:.3g}")


if __name__ == "__main__":
    main(*sys.argv[1:])

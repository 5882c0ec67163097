"""The `rul` preset for several seeds, with each labelled tool held out in turn, as a process.

CONFIG_JSON DEVICE DATA eager|compiled pyg|dense SEEDS
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads; the processes fill the cores

import json
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jtool.benchmark.peers import blend_classical, blend_data, blend_runs, cores
from jtool.benchmark.peers.blend_data import Config, Split
from jtool.benchmark.peers.tools import read_table

MODEL, BASELINE = "rul", "No sensors"
OUT = Path("run")


def classical(config: Config, split: Split, seeds: range) -> tuple[Any, ...]:
    """The ridge regressions, which all seeds share, and each seed's trees, if the blend has any."""
    forests = [
        [[forest.values for forest in blend_classical.forests(config, split, seed)]]
        if "trees" in config["model"]["blend"]
        else []
        for seed in seeds
    ]
    return blend_classical.ridges(config, split), forests


def main(settings: str, device: str, folder: str, mode: str, library: str, count: str) -> None:
    config, table, seeds = json.loads(settings), read_table(Path(folder)), range(int(count))
    tools = np.unique(table.tools[np.isfinite(table.left)]).tolist()
    splits = [blend_data.split(table, tool) for tool in tools]
    fitted = cores.start([partial(classical, config, split, seeds) for split in splits])
    runs = [
        run for split in splits for seed in seeds for run in blend_runs.runs(config, split, seed)
    ]
    trainer = import_module(f"jtool.benchmark.peers.blend_{library}")
    training = trainer.start(config, device, runs, mode == "compiled")

    from jtool.benchmark.peers.blend_weighing import blended, predictions, scores

    trained, each = training(), len(runs) // (len(splits) * len(seeds))
    size = config["model"]["members"] * sum(a.size for a in trained[0].parameters.values())
    results, frames, curves = [], [], []
    for tool, split, (ridges, trees) in zip(tools, splits, fitted(), strict=True):
        counting = blend_classical.baseline(config, split, "no-sensor")
        for seed in seeds:
            own, trained = trained[:each], trained[each:]
            networks, curve = blend_runs.outcome(config, split, own)
            curves.append(curve)
            values, _ = blended(config, split, ridges, [*trees[seed], networks])
            for variant, found, parameters in ((MODEL, values, size), (BASELINE, counting, None)):
                place, predicted = (
                    {"variant": variant, "tool": tool, "seed": seed},
                    predictions(config, split, found),
                )
                results.append(place | scores(predicted) | {"parameters": parameters})
                frames.append(predicted.with_columns(**{k: pl.lit(v) for k, v in place.items()}))
    _write(pl.DataFrame(results), pl.concat(frames), np.array(curves))


def _write(results: pl.DataFrame, predicted: pl.DataFrame, curves: np.ndarray) -> None:
    from jtool.benchmark.peers import report

    (OUT / "runs").mkdir(parents=True)
    for number, curve in enumerate(curves.tolist()):
        (OUT / "runs" / f"{number}.json").write_text(
            json.dumps({"curves": {"Training RMSE": curve}})
        )
    results.write_csv(OUT / "results.csv")
    predicted.write_csv(OUT / "predictions.csv")
    by_seed = results.group_by("variant", "seed").agg(pl.exclude("tool", "parameters").mean())
    medians = by_seed.drop("seed").group_by("variant").median()

    def dots(axes: Any) -> None:
        axes.plot(by_seed["rmse"], by_seed["variant"].to_list(), "o")
        axes.set(xlabel="RMSE")

    def learning(axes: Any) -> None:
        axes.plot(np.arange(1, curves.shape[1] + 1), np.median(curves, 0), label=MODEL)
        axes.set(title="Training RMSE", xlabel="epoch")
        axes.legend()

    def along(tool: str, error: bool, axes: Any) -> None:
        for variant in (MODEL, BASELINE):
            own = predicted.filter(tool=tool, variant=variant).group_by("cut", maintain_order=True)
            cuts, true, value = own.agg(pl.col("rul_true", "rul_pred").median()).to_numpy().T
            axes.plot(cuts, np.abs(value - true) if error else value, label=variant)
        if not error:
            axes.plot(cuts, true, "k", label="true")
        axes.set(title=tool, xlabel="cut")
        axes.legend()

    tools = results["tool"].unique(maintain_order=True)
    panels = [partial(along, tool, error) for tool in tools for error in (False, True)]
    sections = [
        ("Scores", report.table(medians.rows_by_key("variant", named=True, unique=True))),
        ("Scores by seed", report.plot(dots)),
        ("Learning curves", report.plot(learning)),
        ("Predictions and their errors", report.plot(*panels)),
    ]
    report.write(OUT / "report.html", sections)


if __name__ == "__main__":
    main(*sys.argv[1:])

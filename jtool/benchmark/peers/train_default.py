"""The `rul` preset in PyTorch Geometric and scikit-learn, as a process.

    CONFIG_JSON DEVICE DATA eager|compiled TEST_TOOL

One process fits the classical models while this one imports torch. Then the networks are trained,
a process to a core, while this one imports matplotlib.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads; the processes fill the cores

import json
import pickle
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jtool.benchmark.peers import blend_classical, blend_data, blend_runs, cores
from jtool.benchmark.peers.blend_data import Config, Split
from jtool.benchmark.peers.tools import read_table

BASELINES = ("no-sensor", "ridge", "trees")
OUT = Path("run")


def classical(config: Config, split: Split) -> tuple[Any, ...]:
    ridges, forests = (
        blend_classical.ridges(config, split),
        blend_classical.forests(config, split, 0),
    )
    (OUT / "classical.pickle").write_bytes(
        pickle.dumps([own.model for own in (*ridges[0], forests[0])])
    )
    baselines = {kind: blend_classical.baseline(config, split, kind) for kind in BASELINES}
    return ridges, [forest.values for forest in forests], baselines


def main(settings: str, device: str, folder: str, mode: str, test: str) -> None:
    config, split = (
        json.loads(settings),
        blend_data.split(read_table(Path(folder)), test, probe=True),
    )
    OUT.mkdir()
    fitted = cores.start([partial(classical, config, split)])

    import torch

    from jtool.benchmark.peers import blend_pyg

    training = blend_pyg.start(
        config, device, blend_runs.runs(config, split, 0), mode == "compiled"
    )

    from jtool.benchmark.peers import report
    from jtool.benchmark.peers.blend_weighing import blended, predictions, scores

    ((ridges, trees, baselines),), trained = fitted(), training()
    networks, curve = blend_runs.outcome(config, split, trained)
    values, weights = blended(config, split, ridges, [trees, networks])
    predicted = predictions(config, split, values)
    baselines = {kind: predictions(config, split, own) for kind, own in baselines.items()}
    usual, *probed = values[0][len(predicted) :].reshape(len(split.records) - 1, -1)
    influence = np.sqrt(np.mean((np.array(probed) - usual) ** 2, 1))
    metrics = {kind: scores(own) for kind, own in baselines.items()}

    members = [own.parameters | own.statistics for own in trained[: config["model"]["members"]]]
    torch.save({"members": members, "weights": weights}, OUT / "model.pt")
    pl.DataFrame({"training_rmse": curve}).write_csv(OUT / "history.csv")
    predicted.write_csv(OUT / "predictions.csv")
    (OUT / "metrics.json").write_text(json.dumps(scores(predicted) | {"baselines": metrics}))

    def life(axes: Any) -> None:
        cuts = predicted["cut"]
        axes.fill_between(cuts, predicted["rul_low"], predicted["rul_high"], alpha=0.15)
        for kind, own in baselines.items():
            axes.plot(cuts, own["rul_pred"], "--", label=kind)
        axes.plot(cuts, predicted["rul_true"].to_numpy(), "k", label="true")
        axes.plot(cuts, predicted["rul_pred"], label="predicted")
        axes.set(title=test, xlabel="cut", ylabel="cuts left")
        axes.legend()

    def sensors(axes: Any) -> None:
        axes.barh([f"sensor {number + 1}" for number in range(len(influence))], influence)
        axes.set(xlabel="RMS change, cuts left")

    def learning(axes: Any) -> None:
        axes.plot(np.arange(1, len(curve) + 1), curve, marker=".")
        axes.set(title="Training RMSE", xlabel="epoch")

    sections = [
        ("Scores", report.table({"model": scores(predicted)} | metrics)),
        ("Predicted against true", report.plot(life)),
        ("Which sensors drive the prediction", report.plot(sensors)),
        ("Training curves", report.plot(learning)),
    ]
    report.write(OUT / "report.html", sections)


if __name__ == "__main__":
    main(*sys.argv[1:])

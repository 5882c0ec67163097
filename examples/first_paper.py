"""The first paper from arrays: pre-train on an unlabeled tool, transfer, and learn remaining life.

The tools are simulated and the network is small. The paper has a width of 1,024 and 180 epochs.
"""

import numpy as np

from jtool import features, training
from jtool.data.labels import tool_life
from jtool.data.simulator import simulated_dataset
from jtool.graphs import sensor_graphs
from jtool.models import Regressor, SageEncoder

data = simulated_dataset(cuts=40, samples=4000)
lives = {tool: tool_life(wear, limit_mm=0.16) for tool, wear in data.wear.items()}


def features_of(tool: str) -> np.ndarray:
    """[cut, sensor, feature], up to the end of the tool's life where that is known."""
    signals = [cut.read().values for cut in data.cuts if cut.tool == tool][: lives.get(tool)]
    return np.array([features.of_cut(x, 50_000, whole=True) for x in signals])


x = {tool: features_of(tool) for tool in ("c1", "c2", "c4", "c6")}  # c2 has no labels
seen = np.concatenate([x["c1"], x["c4"]])
left = {tool: np.arange(life, dtype=np.float32)[::-1] for tool, life in lives.items()}


def graphs(values: np.ndarray) -> object:
    return sensor_graphs((values - seen.mean(0)) / (seen.std(0) + 1e-9))


encoder = SageEncoder(width=32, pool="topk")
model = Regressor(encoder, hidden=16)
options = {"optimizer": training.adam(1e-2, weight_decay=1e-5), "epochs": 150, "batch_size": 256}
cuts, criterion = np.arange(len(x["c2"])), training.criteria.monotonicity
early = training.pretrain(encoder, graphs(x["c2"]), cuts, criterion=criterion, **options)
start = training.transfer(early.variables, into="encoder")
fit = training.fit(model, graphs(seen), np.r_[left["c1"], left["c4"]], start=start, **options)

predicted = model.apply(fit.variables, graphs(x["c6"]), train=False)
rmse = np.sqrt(np.mean((predicted - left["c6"]) ** 2))
print(f"RMSE on the simulated tool c6: {rmse:.1f} cuts, of a life of {lives['c6']}")

"""The peers of the whole jobs train jtool's network, and do so without JAX."""

# ruff: noqa: E402
import json
import subprocess
import sys

import jax
import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")

from jtool.benchmark.peers import blend_dense, blend_pyg
from jtool.benchmark.peers.models_weights import parameters, statistics
from jtool.config.loading import load_config
from jtool.graphs import dense_graphs
from jtool.tasks import networks

SENSORS, FEATURES, CUTS = 3, 4, 12


def test_both_peers_have_the_blends_network():
    config = load_config("rul")
    views = torch.randn(6, SENSORS, 3 * FEATURES, generator=torch.manual_seed(0))
    peer = blend_pyg.ContextRegressor(SENSORS, FEATURES, config.model.width, config.model.hidden)
    torch.nn.init.uniform_(peer.gains)
    mixing = {"gains": peer.gains.detach(), "identity": peer.identity.detach()}
    encoder, head = parameters(peer.encoder), parameters(peer.head)
    variables = {
        "params": {"mixing": mixing, "encoder": encoder, "head": head},
        "batch_stats": {"encoder": statistics(peer.encoder)},
    }

    @jax.jit
    def forward(variables, views):
        model = networks.regressor(config)
        return model.apply(variables, dense_graphs(views), train=True, mutable="batch_stats")[0]

    expected = forward(*jax.tree.map(lambda a: a.numpy().copy(), (variables, views)))
    stacked, running = blend_dense.initial(1, SENSORS, FEATURES, 32, 32)
    dense = {name: tensor[0] for name, tensor in mixing.items()}
    dense |= {"hidden": head["hidden"]["kernel"], "hidden_bias": head["hidden"]["bias"]}
    dense |= {"output": head["output"]["kernel"][:, 0], "output_bias": head["output"]["bias"][0]}
    for i in (1, 2):
        dense |= {f"{name}{i}": tensor for name, tensor in encoder[f"conv{i}"].items()}
        dense |= {
            f"scale{i}": encoder[f"norm{i}"]["scale"],
            f"shift{i}": encoder[f"norm{i}"]["bias"],
        }
    assert {k: a.shape for k, a in dense.items()} == {k: a.shape[1:] for k, a in stacked.items()}
    for found in (
        peer(views, blend_pyg.complete_graphs(len(views), SENSORS, "cpu")).detach(),
        blend_dense.network(dense, {k: a[0] for k, a in running.items()}, views, train=True),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)


PEERS = """
import os, sys
from jtool.benchmark.peers import study, train_default, train_pyg

default, paper, data = sys.argv[1:]
for name, run in {
    "default": lambda: train_default.main(default, "cpu", data, "eager", "c6"),
    "study": lambda: study.main(default, "cpu", data, "eager", "dense", "2"),
    "paper": lambda: train_pyg.main(paper, "cpu", data, "c6"),
}.items():
    os.makedirs(f"{data}/{name}")
    os.chdir(f"{data}/{name}")
    run()
assert "jax" not in sys.modules
"""


def test_the_training_peers_run_without_jax(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["tool,cut," + ",".join(f"s{s}.f{f}" for s in range(SENSORS) for f in range(FEATURES))]
    for tool, life in (("c1", 8), ("c2", None), ("c4", 10), ("c6", 9)):
        values = np.arange(CUTS)[:, None] + rng.random((CUTS, SENSORS * FEATURES))
        lines += [",".join(map(str, [tool, cut, *row])) for cut, row in enumerate(values, 1)]
        if life:
            (tmp_path / f"{tool}_wear.csv").write_text(f"cut,wear_mm\n{life + 1},0.2\n")
    (tmp_path / "features.csv").write_text("\n".join(lines))
    (tmp_path / "dataset.toml").write_text("wear_limit_mm = 0.16")
    small = {"train.epochs": 2, "train.steps": 2, "model.width": 4, "model.trees": 3}
    configs = [load_config(preset, small).model_dump_json() for preset in ("rul", "rul-paper")]
    subprocess.run([sys.executable, "-c", PEERS, *configs, tmp_path], check=True)

    metrics = json.loads((tmp_path / "default/run/metrics.json").read_text())
    assert metrics["baselines"]["no-sensor"]["rmse"] == 0 and metrics["rmse"] < 3
    assert (tmp_path / "default/run/report.html").read_text().count("<svg") == 3
    assert len((tmp_path / "study/run/results.csv").read_text().splitlines()) == 1 + 3 * 2 * 2
    assert len((tmp_path / "paper/run/predictions.csv").read_text().splitlines()) == 1 + CUTS

"""The first paper from end to end: a whole `jtool train`, and one prediction from a raw cut."""

import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import jax
import numpy as np
import polars as pl

from benchmarks.case import Case, Side
from benchmarks.cases import steps
from benchmarks.device import torch_device
from benchmarks.process import ROOT, process_side
from jtool import features
from jtool.api.embedding import Model
from jtool.config.loading import load_config
from jtool.data import simulator
from jtool.data.extraction import extract_table
from jtool.data.io.tables import table_frame, write_frame
from jtool.data.milling import SAMPLE_RATE_HZ
from jtool.tasks import networks
from jtool.tasks.experiment import prepare
from jtool.tasks.job import Trained

REAL = ROOT.parent / "shared" / "data" / "phm2010"
EPOCHS, QUICK_EPOCHS = 180, 6
ROWS = 289 + 306 + 278  # that an epoch of pre-training and one of training see
SAMPLES = 219_940  # the median cut of PHM2010


def cases(quick: bool) -> list[Case]:
    epochs = QUICK_EPOCHS if quick else EPOCHS
    data = "PHM2010's 28 third-party features" if REAL.exists() else "simulated features"
    training = Case(
        "train-rul-paper",
        f"{epochs} + {epochs} epochs on {data}",
        jtool=partial(_train, ["jtool", "train", "rul-paper", "--out", "run"], epochs),
        peers={"pyg": partial(_train, ["benchmarks.peers.train_pyg"], epochs)},
        floor=partial(_products, epochs),
        targets={} if quick else {"pyg": 2},  # in a few epochs, start-up is all there is to see
        tolerance=0.3 if quick else 0.1,
        whole_process=True,
    )
    return [training, _prediction(True, quick), *([] if quick else [_prediction(False, quick)])]


def _train(module: list[str], epochs: int) -> Side:
    """Each side has its own random numbers, so they agree on the task and roughly on the fit.

    The step cases check the arithmetic.
    """

    def result(folder: Path) -> dict[str, float]:
        scored = pl.read_csv(folder / "run" / "predictions.csv").drop_nulls("rul_true")
        correlation = scored.select(pl.corr("rul_true", "rul_pred")).item()
        return {"life": scored["rul_true"].max(), "correlation": correlation}

    data = REAL if REAL.exists() else _simulated_table().name
    options = ["--data", data, "--test", "c6", "--set", f"train.epochs={epochs}"]
    arguments = options if module[0] == "jtool" else [data, "c6", str(epochs)]
    return process_side([sys.executable, "-m", *module, *arguments], result)


@cache
def _simulated_table() -> tempfile.TemporaryDirectory:
    scratch = tempfile.TemporaryDirectory()
    folder, dataset = Path(scratch.name), simulator.simulated_dataset(cuts=315, samples=4000)
    write_frame(table_frame(extract_table(dataset)), folder / "features.csv")
    for tool, wear in dataset.wear.items():
        frame = pl.DataFrame({"cut": wear.cuts, "wear_mm": wear.mm.mean(1)})
        frame.write_csv(folder / f"{tool}_wear.csv")
    (folder / "dataset.toml").write_text("simulated = true\nwear_limit_mm = 0.16\n")
    return scratch


def _products(epochs: int) -> Side:
    work = steps.Work("sage-topk", 256)
    step = steps.floor_side(work).run
    return Side(lambda: [step() for _ in range(epochs * ROWS // (steps.BLOCK * work.batch))])


@cache
def _trained(whole: bool) -> Trained:
    """The paper's network after a few steps on simulated cuts; weights do not affect speed."""
    settings = {"features.whole": whole, "train.epochs": 5, "pretrain.criterion": "none"}
    dataset = simulator.simulated_dataset(cuts=8, samples=SAMPLES // 2)
    (trained,) = prepare(load_config("rul-paper", settings), dataset, []).fit([0])
    # Small inputs keep the scores off tanh's plateau, where PyG ranks them as ties.
    trained.model.scaler.factor[:] *= 0.1
    return trained


@cache
def _cut() -> np.ndarray:
    return simulator.SimulatedCut("c6", 1, SAMPLES, (0.05, 0.05, 0.05), 0).read().values


def _prediction(whole: bool, quick: bool) -> Case:
    peers = {"pyg/eager": partial(_torch_side, whole, compiled=False)}
    if not quick:
        peers["pyg/compiled"] = partial(_torch_side, whole, compiled=True)
    return Case(
        "predict-one" if whole else "predict-one/by-frames",
        f"7 × {SAMPLES:,} simulated samples {'whole' if whole else 'by frames'}, width 1024",
        jtool=partial(_jtool_side, whole),
        peers=peers,
        floor=partial(_transform, whole),
        targets={"pyg": 2 if whole else 1},
        tolerance=1e-2,
    )


def _jtool_side(whole: bool) -> Side:
    trained = _trained(whole)
    model = Model(trained, SAMPLE_RATE_HZ)
    state = model.initial_state()

    def run() -> np.ndarray:
        return model.predict_cut(state, _cut())[1]["rul_pred"]

    return Side(run, run)


def _torch_side(whole: bool, *, compiled: bool) -> Side:
    import torch

    from benchmarks.peers import features_torch, models_pyg, models_weights

    model, device = _trained(whole), torch_device()
    sizes, frame = model.spec.config.model, model.spec.config.features.frame
    network = model.model.estimator.network
    peer = models_pyg.Regressor(models_pyg.SageEncoder(30, sizes.width), sizes.hidden)
    peer = models_weights.load(peer, networks.of_runs(network.members, 0)).to(device).eval()
    forward = torch.compile(peer) if compiled else peer
    extract = features_torch.extractor(compiled=compiled)
    complete = 1 - np.eye(7, dtype=np.float32)[None]
    graph = models_pyg.SparseGraphs.of(np.zeros((1, 7, 1)), complete, device)
    scaler = {
        name: torch.tensor(a, device=device) for name, a in model.model.scaler._asdict().items()
    }

    @torch.no_grad()
    def run() -> float:
        if whole:
            x = extract(torch.from_numpy(_cut()).to(device), SAMPLE_RATE_HZ)
        else:
            start, stop = features.cutting_section(_cut())
            count, spare = divmod(stop - start, frame)
            frames = torch.from_numpy(_cut())[:, start + spare // 2 :][:, : count * frame]
            x = extract(frames.to(device).reshape(7, count, frame), SAMPLE_RATE_HZ).mean(1)
        x = (x / scaler["unit"] - scaler["centre"]) * scaler["factor"]
        return max(network.centre + network.spread * forward(graph._replace(x=x)).item(), 0)

    return Side(run, run)


def _transform(whole: bool) -> Side:
    """One real FFT of as many samples, at a convenient length."""
    x = jax.device_put(np.ones((7, 2**18) if whole else (7 * SAMPLES // 1024, 1024), np.float32))
    transform = jax.jit(jax.numpy.fft.rfft)
    return Side(lambda: transform(x).block_until_ready())

"""One prediction of the first paper's network from a raw cut."""

from functools import cache, partial
from typing import NamedTuple

import jax
import numpy as np

from jtool import features
from jtool.api.embedding import Model
from jtool.benchmark import simulated
from jtool.benchmark.case import Case, Side
from jtool.benchmark.device import torch_device
from jtool.benchmark.sizes import SENSORS, Sizes
from jtool.config.loading import load_config
from jtool.data.milling import SAMPLE_RATE_HZ
from jtool.tasks import networks
from jtool.tasks.experiment import prepare
from jtool.tasks.job import Trained

SAMPLES = 219_940  # the median cut of PHM2010
WIDTH = 1024


class Work(NamedTuple):
    whole: bool
    sensors: int
    samples: int
    width: int


def cases(sizes: Sizes) -> list[Case]:
    work = Work(True, sizes.sensors or SENSORS, sizes.samples or SAMPLES, sizes.width or WIDTH)
    by_frames = [] if sizes.quick else [_prediction(Work(False, SENSORS, SAMPLES, WIDTH), False)]
    return [_prediction(work, sizes.quick), *by_frames]


@cache
def _trained(work: Work) -> Trained:
    """The paper's network after a few steps on simulated cuts; weights do not affect speed."""
    settings = {"features.whole": work.whole, "train.epochs": 5, "pretrain.criterion": "none"}
    settings |= {"model.width": work.width, "model.hidden": work.width // 2}
    dataset = simulated.tools(work.sensors, cuts=8, samples=max(work.samples // 2, 64))
    (trained,) = prepare(load_config("rul-paper", settings), dataset, []).fit([0])
    # Small inputs keep the scores off tanh's plateau, where PyG ranks them as ties.
    trained.model.scaler.factor[:] *= 0.1
    return trained


@cache
def _cut(work: Work) -> np.ndarray:
    return simulated.Recording("c6", 1, work.samples, (0.05,) * 3, 0, work.sensors).read().values


def _prediction(work: Work, quick: bool) -> Case:
    peers = {"pyg/eager": partial(_torch_side, work, compiled=False)}
    if not quick:
        peers["pyg/compiled"] = partial(_torch_side, work, compiled=True)
    how = "whole" if work.whole else "by frames"
    return Case(
        "predict-one" if work.whole else "predict-one/by-frames",
        f"{work.sensors} × {work.samples:,} simulated samples {how}, width {work.width}",
        jtool=partial(_jtool_side, work),
        peers=peers,
        floor=partial(_transform, work),
        targets={"pyg": 2 if work.whole else 1},
        tolerance=1e-2,
        bytes_needed=4 * (30 * work.sensors * work.samples + 20 * work.width**2),
    )


def _jtool_side(work: Work) -> Side:
    trained = _trained(work)
    model = Model(trained, SAMPLE_RATE_HZ)
    state = model.initial_state()

    def run() -> np.ndarray:
        return model.predict_cut(state, _cut(work))[1]["rul_pred"]

    return Side(run, run)


def _torch_side(work: Work, *, compiled: bool) -> Side:
    import torch

    from jtool.benchmark.peers import features_torch, models_pyg, models_weights

    model, device = _trained(work), torch_device()
    frame = model.spec.config.features.frame
    network = model.model.estimator.network
    peer = models_pyg.Regressor(models_pyg.SageEncoder(30, work.width), work.width // 2)
    peer = models_weights.load(peer, networks.of_runs(network.members, 0)).to(device).eval()
    forward = torch.compile(peer) if compiled else peer
    extract = features_torch.extractor(compiled=compiled)
    complete = 1 - np.eye(work.sensors, dtype=np.float32)[None]
    graph = models_pyg.SparseGraphs.of(np.zeros((1, work.sensors, 1)), complete, device)
    scaler = {
        name: torch.tensor(a, device=device) for name, a in model.model.scaler._asdict().items()
    }

    @torch.no_grad()
    def run() -> float:
        if work.whole:
            x = extract(torch.from_numpy(_cut(work)).to(device), SAMPLE_RATE_HZ)
        else:
            start, stop = features.cutting_section(_cut(work))
            count, spare = divmod(stop - start, frame)
            frames = torch.from_numpy(_cut(work))[:, start + spare // 2 :][:, : count * frame]
            x = extract(frames.to(device).reshape(-1, count, frame), SAMPLE_RATE_HZ).mean(1)
        x = (x / scaler["unit"] - scaler["centre"]) * scaler["factor"]
        return max(network.centre + network.spread * forward(graph._replace(x=x)).item(), 0)

    return Side(run, run)


def _transform(work: Work) -> Side:
    """One real FFT of as many samples, at a convenient length."""
    length = 2 ** (work.samples - 1).bit_length() if work.whole else 1024
    x = jax.device_put(np.ones((work.sensors * max(work.samples // length, 1), length), np.float32))
    transform = jax.jit(jax.numpy.fft.rfft)
    return Side(lambda: transform(x).block_until_ready())

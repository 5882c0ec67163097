"""POG graphs of scaled raw windows, as the training step builds them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from jtool.benchmark.case import Case, Side
from jtool.benchmark.device import full_precision, synchronize, torch_device
from jtool.benchmark.sizes import Shape, Sizes
from jtool.graphs.distances import sensor_distances
from jtool.graphs.pog import TIE, Thresholds, fit_thresholds, pog_adjacency


def cases(sizes: Sizes) -> list[Case]:
    """The paper's size, then others."""
    others = [
        _case("pog-graphs/one-window", (1, 7, 1024)),
        _case("pog-graphs/3-sensors", (6400, 3, 1024)),
        _case("pog-graphs/32-sensors", (1600, 32, 1024)),
        _case("pog-graphs/256-points", (6400, 7, 256)),
        _case("pog-graphs/ten-times", (64_000, 7, 1024)),
    ]
    headline = _case("pog-graphs", sizes.signals((6400, 7, 1024)), target=2, own=bool(sizes.own))
    return [headline, *(others[:1] if sizes.quick else others)]


def _case(name: str, shape: Shape, target: float = 1, *, own: bool = False) -> Case:
    @functools.cache
    def fitted() -> tuple[Thresholds, np.ndarray]:
        """Thresholds, and the windows in which rounding cannot move a pair across one."""
        thresholds = fit_thresholds(_windows((64, *shape[1:]), seed=1))
        clear = np.ones(shape[0], bool)
        for distance, limits in zip(sensor_distances(_windows(shape)), thresholds, strict=False):
            gaps = np.asarray(distance)[..., None] / np.asarray(limits) - (1 + TIE)
            clear &= np.abs(gaps).min((1, 2, 3)) > 1e-5
        assert own or clear.mean() > 0.5
        return thresholds, clear if clear.any() else ~clear  # two sensors always tie

    def jtool() -> Side:
        x, (thresholds, clear) = jnp.asarray(_windows(shape)), fitted()

        def run() -> jax.Array:
            return pog_adjacency(x, thresholds).block_until_ready()

        return Side(run, lambda: np.asarray(run())[clear])

    def eager() -> Side:
        import torch

        from jtool.benchmark.peers import pog as peer

        x, (thresholds, clear) = torch.from_numpy(_windows(shape)).to(torch_device()), fitted()
        limits = [measure.tolist() for measure in thresholds]

        @torch.inference_mode()
        @full_precision()  # as jtool's distances always are
        def run() -> torch.Tensor:
            return synchronize(peer.pog_adjacency(x, *limits))

        return Side(run, lambda: run().cpu().numpy()[clear])

    def one_pass() -> Side:
        x, total = jnp.asarray(_windows(shape)), jax.jit(lambda x: x.sum(-1))
        return Side(lambda: total(x).block_until_ready())

    work = "{:,} × {} × {:,} values".format(*shape)
    needed = 4 * shape[0] * shape[1] * (5 * shape[2] + 40 * shape[1])
    return Case(
        name, work, jtool, {"torch": eager}, one_pass, {"torch": target}, bytes_needed=needed
    )


def _windows(shape: Shape, seed: int = 0) -> np.ndarray:
    """Noise within [0, 1], whose level and swing differ by window and sensor."""
    rng = np.random.default_rng(seed)
    level, swing = rng.uniform(0.1, 0.5, (2, *shape[:2], 1)).astype(np.float32)
    return level + swing * rng.random(shape, np.float32)

"""Training steps of each model: forward, backward and Adam, with dropout and weight decay.

A timed call is a block of three steps, which jtool scans over as its training loop does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jtool._cpu.compiling import compiled
from jtool.benchmark.case import Case, Side
from jtool.benchmark.device import (
    cuda_graph,
    full_precision,
    has_bfloat16_units,
    on_gpu,
    synchronize,
    torch_device,
)
from jtool.benchmark.sizes import Sizes
from jtool.graphs import dense_graphs
from jtool.models import PognnGru, Regressor, SageEncoder
from jtool.training.steps import TrainState, adam, make_step, scan_steps

LEARNING_RATE = 1e-3
BLOCK = 3  # steps in a call; an epoch of the first paper has as many
STEPS = 10  # graphs in a POGNN-GRU sample
ISOLATED, JOINED = 0.1, 0.5  # shares of sensors and of the others' pairs, as in POG graphs


@dataclass(frozen=True)
class Work:
    """A model and the size of its batch."""

    model: str  # "sage-topk", "sage-edge" or "pognn"
    batch: int
    sensors: int = 7
    width: int = 1024
    sparse: bool = False  # a directed, weighted ring in place of the complete graph
    bfloat16: bool = False

    @property
    def pognn(self) -> bool:
        return self.model == "pognn"

    @property
    def features(self) -> int:
        return self.width if self.pognn else 30

    @property
    def weight_decay(self) -> float:
        return 5e-4 if self.pognn else 1e-5

    @property
    def bytes_needed(self) -> int:
        """PyG keeps a few arrays with a row for each edge; every side, weights and moments."""
        edges = self.batch * (STEPS if self.pognn else 1) * self.sensors**2
        return 4 * self.width * (4 * edges + 60 * self.width)

    def __str__(self) -> str:
        graphs = f"{self.batch} × {STEPS}" if self.pognn else self.batch
        ring = " in a ring" if self.sparse else ""
        return (
            f"{BLOCK} steps of {graphs} graphs of {self.sensors} sensors{ring}, width {self.width}"
        )

    def data(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """Nodes, an adjacency for `dense_graphs`, and targets."""
        rng, size = np.random.default_rng(0), self.sensors
        count = self.batch * STEPS if self.pognn else self.batch
        nodes = rng.standard_normal((count, size, self.features), np.float32)
        if self.pognn:
            shape = (count, size, size)
            linked = rng.random((count, size, 1)) > ISOLATED
            edges = (rng.random(shape) < JOINED) & linked & linked.mT
            upper = np.triu(rng.uniform(0.2, 1, shape) * edges, 1)
            return nodes, (upper + upper.mT).astype(np.float32), rng.integers(3, size=self.batch)
        ring = np.roll(np.eye(size), 1, 0) + 0.5 * np.roll(np.eye(size), -1, 0)
        return nodes, ring if self.sparse else None, rng.standard_normal(count, np.float32)

    def flax_model(self, **options: Any) -> nn.Module:
        dtype, width = jnp.bfloat16 if self.bfloat16 else jnp.float32, self.width
        if self.pognn:
            return PognnGru(width, width // 2, width // 4, product_dtype=dtype, **options)
        encoder = SageEncoder(width, self.model.removeprefix("sage-"), product_dtype=dtype)
        return Regressor(encoder, width // 2, product_dtype=dtype, **options)

    def torch_model(self, *, dense: bool = False, **options: Any) -> Any:
        """The same initial weights at every call."""
        import torch

        from jtool.benchmark.peers import models_dense, models_pyg

        torch.manual_seed(0)
        peer, width = models_dense if dense else models_pyg, self.width
        if self.pognn:
            return peer.PognnGru(width, width, width // 2, width // 4, steps=STEPS, **options)
        pool = self.model.removeprefix("sage-")
        encoder = peer.SageEncoder(self.features, width, pool, weighted=self.sparse)
        return models_pyg.Regressor(encoder, width // 2, **options)

    def compared(self, outputs: np.ndarray, statistics: Any) -> Any:
        """The outputs and running statistics of a first training pass without dropout.

        bfloat16 rounding changes which nodes a few graphs pool, so there only the mean counts.
        """
        return outputs.mean(0) if self.bfloat16 else outputs, statistics


def _from_torch(views: Any) -> Any:
    return jax.tree.map(
        lambda view: np.array(view.detach().float().cpu().numpy(), order="C"), views
    )


def jtool_side(work: Work) -> Side:
    from jtool.benchmark.peers.models_weights import parameters, statistics

    peer = work.torch_model()
    initial = _from_torch({"params": parameters(peer), "batch_stats": statistics(peer)})
    nodes, adjacency, targets = work.data()
    graphs = dense_graphs(nodes, adjacency, np.ones(len(nodes), bool))
    batches = jax.tree.map(lambda a: jnp.asarray(np.stack([a] * BLOCK)), (graphs, targets))
    loss = optax.softmax_cross_entropy_with_integer_labels if work.pognn else optax.squared_error
    optimizer = adam(LEARNING_RATE, work.weight_decay)
    step = make_step(work.flax_model(), optimizer, lambda *pair: loss(*pair).mean())
    jitted = jax.jit(partial(scan_steps, step), donate_argnums=0)
    steps = cache(lambda: compiled(jitted.lower(state, batches)))  # as the training loop does
    params, batch_stats = jax.tree.map(jnp.array, (initial["params"], initial["batch_stats"]))
    state = TrainState(
        params, {"batch_stats": batch_stats}, jax.jit(optimizer.init)(params), jax.random.key(0)
    )

    def run() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(steps()(state, batches))

    def result() -> Any:
        forward = partial(work.flax_model(dropout=0.0).apply, train=True, mutable="batch_stats")
        return work.compared(*jax.device_get(jax.jit(forward)(initial, graphs)))

    return Side(run, full_precision()(result))


def torch_side(work: Work, *, dense: bool = False, compiled: bool = False) -> Side:
    import torch

    from jtool.benchmark.peers.models_dense import Blocks
    from jtool.benchmark.peers.models_pyg import SparseGraphs
    from jtool.benchmark.peers.models_weights import statistics

    device = torch_device()
    nodes, adjacency, targets = work.data()
    weights = np.array(dense_graphs(nodes, adjacency).weights)
    graphs = (Blocks if dense else SparseGraphs).of(nodes, weights, device)
    targets = torch.tensor(targets, device=device)
    loss = torch.nn.functional.cross_entropy if work.pognn else torch.nn.functional.mse_loss
    autocast = partial(torch.autocast, device.type, enabled=work.bfloat16, dtype=torch.bfloat16)
    model = work.torch_model(dense=dense).to(device)
    forward = torch.compile(model, dynamic=True) if compiled else model
    optimizer = torch.optim.Adam(
        model.parameters(),
        LEARNING_RATE,
        weight_decay=work.weight_decay,
        fused=True,
        capturable=dense and on_gpu(),
    )

    def step() -> None:
        optimizer.zero_grad()
        with autocast(cache_enabled=not dense or not on_gpu()):
            value = loss(forward(graphs), targets)
        value.backward()
        optimizer.step()

    def result() -> Any:
        with torch.no_grad(), autocast():
            fresh = work.torch_model(dense=dense, dropout=0.0).to(device)
            return work.compared(*_from_torch((fresh(graphs), {"batch_stats": statistics(fresh)})))

    one = cuda_graph(step) if dense else step
    return Side(lambda: synchronize([one() for _ in range(BLOCK)]), full_precision()(result))


def floor_side(work: Work) -> Side:
    """The large products, forward and for the gradients, of steps that take every shortcut."""
    width, size = work.width, work.sensors
    if work.pognn:  # at best every pair merges, and every node has neighbours
        graphs = work.batch * STEPS
        shapes = [
            (graphs * size, 2 * width, width, 2),
            (graphs * ((size + 1) // 2), 2 * width, width, 3),
            (graphs, width + width // 2, 3 * width // 2, 3),
        ]
    else:
        shapes = [
            (work.batch * size, 2 * work.features, width, 2),
            (work.batch * ((size + 1) // 2), width, width, 3),
            (work.batch, width, width // 2, 3),
        ]
    dtype = jnp.bfloat16 if work.bfloat16 and has_bfloat16_units() else jnp.float32
    factors = [
        (
            jnp.asarray(np.ones((rows, inputs), dtype)),
            jnp.asarray(np.ones((inputs, outputs), dtype)),
        )
        for rows, inputs, outputs, times in shapes
        for _ in range(times)
    ]
    product = jax.jit(partial(jnp.matmul, preferred_element_type=jnp.float32))

    def run() -> None:
        for pair in factors * BLOCK:
            product(*pair).block_until_ready()

    return Side(run)


def _case(work: Work, size: str, peers: list[str], targets: dict[str, float]) -> Case:
    sides: dict[str, Callable[[], Side]] = {
        "pyg/eager": partial(torch_side, work),
        "pyg/compiled": partial(torch_side, work, compiled=True),
        "torch-dense": partial(torch_side, work, dense=True),
    }
    return Case(
        name=f"step-{work.model}/{size}".removesuffix("/"),
        work=str(work),
        jtool=partial(jtool_side, work),
        peers={name: sides[name] for name in peers},
        floor=partial(floor_side, work),
        targets=targets,
        tolerance=5e-2 if work.bfloat16 else 1e-4,
        bytes_needed=work.bytes_needed,
    )


def _other_sizes(work: Work) -> dict[str, Work]:
    # With 32 sensors PyG's edge contraction needs gigabytes for a whole batch's edge features.
    many = work.batch if work.model == "sage-topk" else work.batch // 8
    # Without bfloat16 units some of torch's products run a hundred times slower.
    half = work if has_bfloat16_units() else replace(work, batch=work.batch // 4, width=128)
    sizes = {
        "3-sensors": replace(work, sensors=3),
        "32-sensors": replace(work, sensors=32, batch=many),
        "width-64": replace(work, width=64),
        "width-256": replace(work, width=256),
        "batch-16": replace(work, batch=16),
        "bfloat16": replace(half, bfloat16=True),
    }
    return sizes if work.pognn else sizes | {"sparse-graph": replace(work, sparse=True)}


def cases(sizes: Sizes) -> list[Case]:
    """In a quick run, PyG is not compiled and only the top-k model is timed at other sizes."""
    topk, edge, pognn = Work("sage-topk", 256), Work("sage-edge", 256), Work("pognn", 64)
    targets: dict[Work, dict[str, float]] = {
        topk: {"torch-dense": 1.5},
        edge: {"pyg": 6},
        pognn: {"torch-dense": 1.1},
    }
    peers = ["pyg/eager", *["pyg/compiled"] * (not sizes.quick), "torch-dense"]
    own: dict[str, Any] = {name: size for name, size in sizes.own.items() if name != "samples"}
    return [_case(replace(work, **own), "", peers, goal) for work, goal in targets.items()] + [
        _case(sized, size, ["pyg/eager"], {"pyg": 1})
        for work in ([topk] if sizes.quick else targets)
        for size, sized in _other_sizes(work).items()
    ]

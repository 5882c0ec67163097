"""Arrays on disk, through orbax: a run's parameters, and the state of an unfinished training."""

import shutil
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jtool.console import log

INTERVAL_S = 20.0  # the most work that an interruption costs, beyond the epoch under way

History = dict[str, list[np.ndarray]]  # lists that grow by one entry each epoch


def save_tree(path: Path, tree: Any) -> None:
    """Write nested dicts of arrays to a new folder, which appears whole or not at all.

    A failure of the disk raises `OSError`. Under `jax.distributed` no other process takes part.
    """
    from jtool.training.local_orbax import checkpointer

    with checkpointer(path) as writer:
        writer.save(path.absolute(), jax.tree.map(np.asarray, tree))


def load_tree(path: Path) -> Any:
    """What `save_tree` wrote, as NumPy arrays."""
    from jtool.training.local_orbax import checkpointer

    with checkpointer(path) as reader:
        return reader.restore(path.absolute())


class Checkpoint:
    """The latest state of one call of the training loop, in a subfolder named by its epoch."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved_at = time.monotonic()

    def restore(self, state: Any, history: History) -> tuple[Any, History]:
        """The saved state and history, or the given ones if there are none."""
        if (latest := self._latest()) is None:
            return state, history
        log.info("resuming %s after epoch %s", self._folder.name, latest.name)
        tree = load_tree(latest)
        leaves = [tree[f"state{i}"] for i in range(len(jax.tree.leaves(state)))]
        state = jax.device_put(jax.tree.unflatten(jax.tree.structure(state), leaves))
        return state, {name: list(values) for name, values in tree["history"].items()}

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= INTERVAL_S

    def offer(self, state: Any, history: History) -> None:
        """Save, if the last save is long enough ago. If that fails, the last save remains."""
        if not self.is_due:
            return
        tree = {f"state{i}": leaf for i, leaf in enumerate(jax.tree.leaves(state))}
        tree["history"] = {name: np.array(values) for name, values in history.items()}
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            save_tree(self._folder / str(len(history["loss"])), tree)
        finally:
            for older_or_partial in set(self._folder.iterdir()) - {self._latest()}:
                shutil.rmtree(older_or_partial, ignore_errors=True)
        self._saved_at = time.monotonic()

    def _latest(self) -> Path | None:
        saved = [path for path in self._folder.glob("*") if path.name.isdigit()]
        return max(saved, key=lambda path: int(path.name), default=None)

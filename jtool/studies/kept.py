"""Runs that are kept as files, so that processes can share a study and it can be resumed."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from jtool.console import log, progress
from jtool.errors import JtoolError
from jtool.paths import atomic
from jtool.studies import cluster
from jtool.threads import in_order

Result = dict[str, Any]  # one run's "status", and what it measured or its "error"

_POLL_S = 0.2


class Batch(NamedTuple):
    """Runs that differ only in their seed, and are trained together in one compiled program."""

    label: str  # for messages
    files: dict[int, Path]  # by seed
    run: Callable[[list[int]], list[Result]]  # takes seeds
    at_once: int = 1  # how many batches like it may be made side by side


def complete(batches: Sequence[Batch]) -> None:
    """Make this process's share of the runs that are missing or failed, and wait for the rest."""
    paths = [path for batch in batches for path in batch.files.values()]
    if not cluster.all_agree(" ".join(path.name for path in paths)):
        # Each would wait for ever for files that the others write under other names.
        raise JtoolError(
            "the processes of this study differ in their data, settings, code or library versions; "
            "start them all with the same command, in the same environment"
        )
    own = cluster.own_share(batches)
    files = [path for batch in own for path in batch.files.values()]
    missing = {path for path in files if read(path).get("status") != "ok"}
    for path in missing:
        path.unlink(missing_ok=True)
    cluster.meet("planned")

    log.info("%d runs to do, %d kept from before", len(missing), len(files) - len(missing))

    def make(batch: Batch) -> int:
        seeds = [seed for seed, path in batch.files.items() if path in missing]
        for seed, result in _tried(batch, seeds):
            if result["status"] != "ok":
                log.warning("%s, seed %d: %s", batch.label, seed, result["error"])
            with atomic(batch.files[seed]) as partial:
                partial.write_text(json.dumps(result))
        return len(seeds)

    threads = min((batch.at_once for batch in own), default=1)
    made = in_order(make, own, threads=threads)
    with progress("Study", len(missing)) as advance, closing(made):
        for count in made:
            advance(count)
    for path in paths:
        while not path.exists():  # if its process dies, jax.distributed ends this one too
            time.sleep(_POLL_S)


def read(path: Path) -> Result:
    """The run in a file; empty if the file is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _tried(batch: Batch, seeds: list[int]) -> Iterator[tuple[int, Result]]:
    """Each seed's result. If the seeds fail together, each is tried alone."""
    try:
        results = batch.run(seeds) if seeds else []
    except OSError:
        raise
    except Exception as error:  # a user's encoder may raise anything, and the study must go on
        if len(seeds) == 1:
            yield seeds[0], {"status": "failed", "error": f"{type(error).__name__}: {error}"}
        else:
            for seed in seeds:
                yield from _tried(batch, [seed])
    else:
        yield from zip(seeds, results, strict=True)

"""How a run folder comes into being, without harming another and without being lost."""

import errno
import itertools
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock
import jax

from jtool.console import log
from jtool.errors import JtoolError
from jtool.runs.moving import is_free, move_folder

_IDENTITY = ".identity"  # by this file, the processes of a distributed job know their own run
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POLL_S = 0.2


def require_free(folder: Path) -> None:
    if not is_free(folder):
        raise JtoolError(f"{folder} exists and is not empty; choose another --out, or remove it")


@dataclass
class Draft:
    """A run in the making, hidden beside its place until it is complete."""

    files: Path  # becomes the run folder
    checkpoints: Path
    folder: Path  # where it goes; known for certain once it is there
    complete: bool = False  # if so from the start, there is nothing to train or write


@contextmanager
def drafting(folder: Path, identity: str, *, numbered: bool) -> Iterator[Draft]:
    """Yield a draft, and move it to `folder` (if `numbered`: to the first free `folder-N`).

    The checkpoints of an interrupted draft are kept for the next one with the same `identity`, and
    so is a complete draft that could not be moved. Under `jax.distributed`, the first process to
    ask for a run makes it, and any other waits and is given that run as a complete draft.
    """
    place = folder.resolve()
    work = place.with_name(f".{place.name}.unfinished-{identity[:16]}")
    shared, mark = jax.distributed.is_initialized(), work / "complete"

    def is_ours(candidate: Path) -> bool:
        file = candidate / _IDENTITY
        return shared and file.is_file() and file.read_text() == identity

    def destination() -> Path:
        later = (folder.with_name(f"{folder.name}-{n}") for n in itertools.count(2))
        candidates = itertools.chain([folder], later if numbered else ())
        return next((c for c in candidates if is_free(c) or is_ours(c)), folder)

    with _naming_a_full_disk(folder), _locked(work, folder, wait=shared):
        draft = Draft(work / "files", work / "checkpoints", destination())
        if is_ours(draft.folder):
            yield Draft(draft.files, draft.checkpoints, draft.folder, complete=True)
            return
        draft.complete = mark.exists() and not is_free(draft.files)
        try:
            if not draft.complete:
                require_free(draft.folder)
                _clear(draft, mark)
                draft.files.mkdir()
                if shared:
                    (draft.files / _IDENTITY).write_text(identity)
            yield draft
            draft.complete = True
            with suppress(OSError):
                mark.touch()
            _deliver(draft, destination)
            draft.complete = False
            shutil.rmtree(draft.checkpoints, ignore_errors=True)
        finally:
            if not draft.complete:
                _clear(draft, mark)


def _deliver(draft: Draft, destination: Callable[[], Path]) -> None:
    """Move a complete draft to its destination, or say where it stays."""
    try:
        while True:
            draft.folder = destination()
            try:
                return move_folder(draft.files, draft.folder.resolve(), last="run.json")
            except OSError:
                if destination() == draft.folder:  # else another run has just taken that number
                    raise
    except OSError as error:
        raise JtoolError(
            f"the run is finished, but cannot be moved to {draft.folder} "
            f"({error.strerror or error}). It is kept in {draft.files}: use it from there, or "
            f"make {draft.folder} new or empty and run the same command, which only moves it"
        ) from None


def _clear(draft: Draft, mark: Path) -> None:
    """Remove all of a draft but its checkpoints."""
    mark.unlink(missing_ok=True)
    shutil.rmtree(draft.files, ignore_errors=True)
    if not any(draft.checkpoints.glob("*/*")):
        shutil.rmtree(draft.checkpoints, ignore_errors=True)


@contextmanager
def _locked(work: Path, folder: Path, *, wait: bool) -> Iterator[None]:
    """Have the folder `work` to oneself, and remove it afterwards if nothing is left in it."""
    lock = filelock.FileLock(work / "lock", blocking=False)
    for attempt in itertools.count():
        try:
            work.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            break
        except (filelock.Timeout, FileNotFoundError) as error:
            if isinstance(error, FileNotFoundError) and not attempt:
                raise
            if not wait:
                raise JtoolError(
                    f"another process is training the same run into {folder}"
                ) from None
            if not attempt:
                log.info("waiting for the process that is training this run into %s", folder)
            time.sleep(_POLL_S)  # it removes `work` as it ends, perhaps in the middle of an attempt
    try:
        yield
    finally:
        empty = {path.name for path in work.glob("*")} <= {"lock"}
        lock.release()
        if empty:
            with suppress(OSError):  # a process that was waiting has moved in
                (work / "lock").unlink(missing_ok=True)
                work.rmdir()


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise JtoolError(
            f"the run cannot be written to {folder}: {os.strerror(error.errno)}. Make room and "
            "run the same command again; it goes on from its last checkpoint, if it has one"
        ) from None

"""Telling which cut files of a running tool are complete."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jtool.console import log
from jtool.data.folders import list_cuts
from jtool.errors import JtoolError

_POLL_SECONDS = 0.2
_PATIENCE = 15  # times `settle`: the wait for a file that looks cut off, or holds up later ones
_SHORT = 0.75  # of the size of the file before
_TEXT = (".csv", ".tsv", ".txt", ".lvm")


class File(NamedTuple):
    """One version of a file."""

    path: Path
    size: int
    inode: int
    modified: float
    changed: float

    @classmethod
    def at(cls, path: Path) -> "File | None":
        try:
            stat = path.stat()
        except OSError:
            return None
        return cls(path, stat.st_size, stat.st_ino, stat.st_mtime, stat.st_ctime)

    def is_current(self) -> bool:
        return File.at(self.path) == self


def completed_cuts(folder: Path, settle: float, *, once: bool) -> Iterator[dict[int, File]]:
    """All complete cuts by rising number, each time that they change.

    A file is complete when it has not changed for `settle` seconds and no process that can be
    seen has it open for writing. With `once`, the files that are there now are waited for, unless
    they are being written, and yielded once.
    """
    seen = _Folder(folder, settle)
    if once:
        yield _present_cuts(seen)
        return
    last: dict[int, File] = {}
    trouble = ""
    while True:
        try:
            seen.look()
        except JtoolError as error:  # as when a cut has two files while it is being compressed
            if str(error) != trouble:
                log.warning("waiting: %s", trouble := str(error))
        else:
            if (cuts := seen.in_order()) != last:
                yield (last := cuts)
        time.sleep(_POLL_SECONDS)


def _present_cuts(seen: "_Folder") -> dict[int, File]:
    seen.look()
    waiting = set(seen.cuts.values())
    while waiting := (waiting & set(seen.cuts.values())) - seen.complete - seen.held:
        time.sleep(_POLL_SECONDS)
        seen.look()
    for file in seen.cuts.values():
        if file not in seen.complete:
            log.warning("%s is still being written: left out", file.path)
    return {number: file for number, file in seen.cuts.items() if file in seen.complete}


class _Folder:
    """What has been seen of a tool's folder."""

    def __init__(self, path: Path, settle: float) -> None:
        self.path, self.settle = path, settle
        self.cuts: dict[int, File] = {}
        self.complete: set[File] = set()
        self.held: set[File] = set()  # quiet, but open for writing
        self._since: dict[File, float] = {}

    def look(self) -> None:
        files = {file.path: file for file in map(File.at, self._paths()) if file}
        now = time.monotonic()
        if set(files.values()) != self._since.keys():
            listed = list_cuts(self.path).items()
            self.cuts = {number: files[path] for number, path in listed if path in files}
            self._since = {file: self._since.get(file, now) for file in files.values()}
            self.complete &= self._since.keys()
        quiet = {f for f in self.cuts.values() if now - self._since[f] >= self.settle}
        quiet -= self.complete
        writing = _open_for_writing() if quiet else set()
        self.held = {file for file in quiet if file.path.resolve() in writing}
        if quiet:
            self.complete |= quiet - self.held - {f for f in self._cut_off() if self._is_recent(f)}

    def in_order(self) -> dict[int, File]:
        """The complete cuts, up to the first that is likely to be complete soon."""
        cuts = {}
        for number, file in self.cuts.items():
            if file in self.complete:
                cuts[number] = file
            elif file not in self.held or self._is_recent(file):
                break
        return cuts

    def _paths(self) -> list[Path]:
        nested = self.path / self.path.name
        try:
            return [*self.path.iterdir(), *(nested.iterdir() if nested.is_dir() else ())]
        except OSError as error:
            raise JtoolError(f"{self.path}: {error.strerror}") from None

    def _is_recent(self, file: File) -> bool:
        watched = time.monotonic() - self._since[file]
        age = time.time() - max(file.modified, file.changed)
        return max(watched, age) < _PATIENCE * self.settle

    def _cut_off(self) -> list[File]:
        """The empty files, and the last of the others if it is short or ends within a line."""
        empty = [file for file in self.cuts.values() if not file.size]
        last = [file for file in self.cuts.values() if file.size][-2:]
        if last and (last[-1].size < _SHORT * last[0].size or _ends_within_line(last[-1])):
            return [*empty, last[-1]]
        return empty


def _ends_within_line(file: File) -> bool:
    if file.path.suffix.lower() not in _TEXT:
        return False
    try:
        with file.path.open("rb") as stream:
            stream.seek(file.size - 1)
            return stream.read(1) not in (b"\n", b"\r")
    except OSError:
        return False  # reading the cut will say what is wrong with it


def _open_for_writing() -> set[Path]:
    """Only Linux tells how a file is open; elsewhere, readers count too."""
    import psutil

    return {
        Path(file.path)
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"
    }

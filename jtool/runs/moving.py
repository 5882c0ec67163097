"""Putting a finished folder in its place, on any system, without replacing a file."""

import errno
import os
import shutil
from contextlib import ExitStack
from pathlib import Path


def is_free(place: Path) -> bool:
    """Whether `place` is new, or an empty folder."""
    return not place.exists() or (place.is_dir() and not any(place.iterdir()))


def move_folder(source: Path, place: Path, *, last: str) -> None:
    """Give the free `place` all that `source` holds. After a failure, `source` is still whole.

    This is one rename, unless `place` has to stay, as a mount point or the current folder does.
    Then the entries are copied, the one named `last` after all others, and `source` remains.
    """
    if place.exists() and not _removed(place):  # Windows renames onto no folder, even if empty
        _copy_entries(source, place, last)
    else:
        source.rename(place)


def _removed(folder: Path) -> bool:
    if folder.samefile(os.curdir):  # it would leave the user in a folder that no longer exists
        return False
    try:
        folder.rmdir()
    except OSError:
        return False
    return True


def _copy_entries(source: Path, place: Path, last: str) -> None:
    if not is_free(place):
        raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), str(place))
    with ExitStack() as undo:
        for entry in sorted(source.rglob("*"), key=lambda path: (path == source / last, path)):
            copy = place / entry.relative_to(source)
            if entry.is_dir():
                copy.mkdir()
                undo.callback(copy.rmdir)
            else:
                copy.touch(exist_ok=False)
                undo.callback(copy.unlink)
                shutil.copyfile(entry, copy)
        undo.pop_all()

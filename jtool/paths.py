"""Where jtool keeps its caches, and how it writes a file without risking the old one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from jtool.errors import JtoolError


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached thing: under `JTOOL_CACHE_DIR`, else the user's cache."""
    return Path(os.environ.get("JTOOL_CACHE_DIR") or platformdirs.user_cache_dir("jtool")) / kind


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`atomic` for a file that the user has named, with any failure as a `JtoolError`."""
    try:
        with atomic(path) as partial:
            yield partial
    except OSError as error:
        raise JtoolError(f"{path}: cannot be written ({error.strerror or error})") from None

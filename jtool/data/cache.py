"""Each cut's features on disk, and what else takes a whole file to find out."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtool.errors import JtoolError
from jtool.paths import atomic, cache_dir

VERSION = 5  # raise it with any change to the features' values or to an entry's layout
_DIGEST = hashlib.sha256().digest_size


class CutFeatures(NamedTuple):
    """One cut's features, with the sensors as its file has them."""

    sensors: tuple[str, ...]
    values: np.ndarray  # [sensor, feature], float32
    samples: int
    missing: int  # values that are not finite


def entry(*key: object) -> Path:
    """The file for a key, which holds everything that the features depend on."""
    return cache_dir("features") / hashlib.sha256(ascii((VERSION, *key)).encode()).hexdigest()


def load(path: Path) -> CutFeatures | None:
    """What `store` wrote, or None if the entry is missing or damaged."""
    if (body := _read(path)) is None:
        return None
    line, values = body.split(b"\n", 1)
    sensors, *counts = json.loads(line)
    rows = np.frombuffer(values, "<f4").reshape(len(sensors), -1)
    return CutFeatures(tuple(sensors), rows, *counts)


def store(path: Path, features: CutFeatures) -> None:
    """Write an entry: a line of JSON, then the values."""
    line = json.dumps([features.sensors, features.samples, features.missing])
    _write(path, line.encode() + b"\n" + features.values.astype("<f4").tobytes())


def remembered(compute: Callable[[], Any], *key: object) -> Any:
    """`compute()` as it comes back from JSON, computed only once for this key."""
    if (body := _read(path := entry(*key))) is None:
        _write(path, body := json.dumps(compute()).encode())
    return json.loads(body)


def version_of(path: Path) -> tuple[object, ...]:
    """A part of a key that changes whenever this file does."""
    try:
        stat = path.stat()
    except OSError as error:
        raise JtoolError(f"{path}: {error.strerror}") from None
    return str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, body = stored[:_DIGEST], stored[_DIGEST:]
    return body if hashlib.sha256(body).digest() == digest else None


def _write(path: Path, body: bytes) -> None:
    """Write `body` behind its checksum. A failure only costs time later."""
    with suppress(OSError), atomic(path) as partial:
        partial.write_bytes(hashlib.sha256(body).digest() + body)

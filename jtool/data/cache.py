"""Each cut's features on disk, so that one new cut costs one cut's work."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jtool.features import NAMES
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
    return cache_dir("features") / hashlib.sha256(repr((VERSION, *key)).encode()).hexdigest()


def load(path: Path) -> CutFeatures | None:
    """What `store` wrote, or None if the entry is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, body = stored[:_DIGEST], stored[_DIGEST:]
    if hashlib.sha256(body).digest() != digest:
        return None
    line, values = body.split(b"\n", 1)
    sensors, *counts = json.loads(line)
    return CutFeatures(
        tuple(sensors), np.frombuffer(values, "<f4").reshape(-1, len(NAMES)), *counts
    )


def store(path: Path, features: CutFeatures) -> None:
    """Write an entry: a checksum, a line of JSON, the values. A failure only costs time later."""
    line = json.dumps([features.sensors, features.samples, features.missing])
    body = line.encode() + b"\n" + features.values.astype("<f4").tobytes()
    with suppress(OSError), atomic(path) as partial:
        partial.write_bytes(hashlib.sha256(body).digest() + body)

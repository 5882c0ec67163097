"""A grid of settings: every combination of some values, each with a readable name."""

import itertools
import json
import math
from collections.abc import Mapping
from typing import Any

from jtool.config.loading import Settings
from jtool.errors import JtoolError

MOST_POINTS = 256


def points(grid: Mapping[str, Any], origin: str) -> dict[str, Settings]:
    """Every combination of the values that `grid` lists by config key, by name.

    An error names the grid's `origin`.

    >>> list(points({"model.width": [16, 32], "model.pool": ["topk"]}, "my study"))
    ['width=16, pool=topk', 'width=32, pool=topk']
    """
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise JtoolError(f"{origin}: grid.{key} must list its values in [brackets]")
        if key in ("task", "seed"):
            raise JtoolError(f"{origin}: a grid cannot vary {key}, which is the whole study's")
    if (size := math.prod(map(len, grid.values()))) > MOST_POINTS:
        raise JtoolError(
            f"{origin}: the grid has {size:,} points, and at most {MOST_POINTS} are allowed; "
            "list fewer keys or values"
        )
    endings = [key.rpartition(".")[2] for key in grid]
    axes = []
    for (key, values), ending in zip(grid.items(), endings, strict=True):
        name = ending if endings.count(ending) == 1 else key
        axes.append({f"{name}={_shown(value)}": value for value in values})
        if len(axes[-1]) < len(values):
            raise JtoolError(f"{origin}: grid.{key} lists a value twice")
    return {
        ", ".join(name for name, _ in point): dict(zip(grid, (v for _, v in point), strict=True))
        for point in itertools.product(*(axis.items() for axis in axes))
    }


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)

"""Choosing a grid's point for a held-out tool, from runs that hold out training tools as well."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jtool.studies.kept import Result

# Predictions have one of these scores. Times its sign, less is better.
_SIGNS = {"rmse": 1, "macro_f1": -1}

Trial = tuple[Sequence[str], Result]  # some training tools, and a run that held them out


class Choice(NamedTuple):
    """What the training tools say about a grid's points, for one held-out tool."""

    scores: dict[str, float | None]  # by point; None if one of its runs failed
    best: str | None  # None if no point has a score


def choose(trials: Mapping[str, Sequence[Trial]]) -> Choice:
    """The point whose trials have the best mean score over tools and seeds; the first on a tie.

    >>> def run(**rmse):
    ...     return {"status": "ok", "tools": {t: {"rmse": value} for t, value in rmse.items()}}
    >>> choose({"narrow": [(["b"], run(a=9.0, b=2.0))], "wide": [(["b"], run(a=1.0, b=3.0))]})
    Choice(scores={'narrow': 2.0, 'wide': 3.0}, best='narrow')
    """
    scores, metric = {}, ""
    for point, own in trials.items():
        found = [run.get("tools", {}).get(tool) for tools, run in own for tool in tools]
        if all(found):
            metric = next(name for name in _SIGNS if name in found[0])
            scores[point] = float(np.mean([one[metric] for one in found]))
    return Choice(dict.fromkeys(trials) | scores, best_point(scores, metric) if scores else None)


def best_point(scores: Mapping[str, float], metric: str) -> str:
    """The name with the best of these scores.

    >>> best_point({"narrow": 0.7, "wide": 0.8}, "macro_f1")
    'wide'
    """
    return min(scores, key=lambda point: _SIGNS[metric] * scores[point])

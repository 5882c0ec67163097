"""Whether a data set's cut numbers can be what remaining life needs: counts of a tool's cuts."""

from itertools import pairwise

from jtool.data.dataset import Dataset
from jtool.errors import JtoolError

_LATEST_START = 10_000
_REMEDY = "number each tool's cuts from 1, in the files and in the wear labels"


def require_counts(dataset: Dataset) -> None:
    """Refuse time stamps, one counter for all tools, and files and labels that are one apart."""
    pairs = list(zip(*(column.tolist() for column in dataset.numbering), strict=True))
    last, first = dict(pairs), dict(reversed(pairs))
    for tool in dataset.tools:
        if first[tool] > _LATEST_START:
            raise JtoolError(
                f"{dataset.name}: the first cut of {tool} has the number {first[tool]}, "
                f"which counts no cuts; {_REMEDY}"
            )
        wear = dataset.wear.get(tool)
        if first[tool] == 0 and wear and len(wear.cuts) and wear.cuts[-1] == last[tool] + 1:
            raise JtoolError(
                f"{dataset.name}: the cuts of {tool} run from 0 to {last[tool]}, "
                f"but its wear labels up to {wear.cuts[-1]}; {_REMEDY}"
            )
    from_zero = [
        first[tool] == 1 and wear.cuts.tolist() == list(range(last[tool]))
        for tool, wear in dataset.wear.items()
        if tool in first
    ]
    if len(from_zero) > 1 and all(from_zero):
        raise JtoolError(
            f"{dataset.name}: each tool's cuts run from 1, but its wear labels from 0 to one "
            f"before its last cut; {_REMEDY}"
        )
    labelled = sorted((t for t in dataset.tools if t in dataset.wear), key=first.__getitem__)
    steps = [first[after] - last[before] for before, after in pairwise(labelled)]
    if steps and min(steps) > 0 and last[labelled[0]] > first[labelled[0]]:
        raise JtoolError(
            f"{dataset.name}: the cut numbers run on from tool to tool ({labelled[1]} starts at "
            f"{first[labelled[1]]}), so they do not count a tool's life; {_REMEDY}"
        )

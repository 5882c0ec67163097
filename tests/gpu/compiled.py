"""What the text of an XLA program says about its kernels, loops and sources."""

import re
from collections import Counter
from typing import NamedTuple

from jtool._cpu.switch import SCOPE

# Operations that only name or regroup memory. Any other takes at least one launch.
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all"}
_CALLEES = r"(?:body|to_apply|(?:true|false|branch)_computations?)=(\{[^}]*\}|%[\w.-]+)"
_CHOOSERS = (" in choose", " in Rowwise.__call__")  # the plain forms pass through these too
UNKNOWN = "an unknown line"


class Operation(NamedTuple):
    kind: str
    callees: list[str]  # a loop's body, or a conditional's branches
    rounds: int | None  # of a loop; None if the device learns it only as it goes
    is_trick: bool
    is_rounded: bool  # a float32 product that a GPU may take in TF32
    source: str  # "file:line in function"


class Cost(NamedTuple):
    """Of one call. A loop counts by its rounds, and a conditional by its dearest branch."""

    kernels: int
    branches: int  # conditionals, at which the host may have to wait for the device


class Compiled:
    def __init__(self, text: str):
        sources = _sources(text)
        self._entry = re.search(r"^ENTRY (\S+)", text, re.M)[1]
        self._computations = {
            name: [_operation(line, sources) for line in body.splitlines() if " = " in line]
            for name, body in re.findall(r"^(?:ENTRY )?(\S+) .*\{\n((?: .*\n)+)\}", text, re.M)
        }
        self._operations = [op for ops in self._computations.values() for op in ops]

    def open_loops(self) -> list[str]:
        """The sources of loops without a known count. The host waits in each of their rounds."""
        return sorted({op.source for op in self._operations if op.rounds is None})

    def tricks(self) -> list[str]:
        """The sources of the operations that a CPU trick has made."""
        return sorted({op.source for op in self._operations if op.is_trick})

    def rounded_products(self) -> list[str]:
        """The sources of float32 products that do not ask for full precision."""
        return sorted({op.source for op in self._operations if op.is_rounded})

    def cost(self) -> Cost:
        counts = self._count(self._entry)
        return Cost(counts["kernels"], counts["branches"])

    def longest_round(self) -> int:
        """The kernels in one round of the outer loop that has the most, such as a training step."""
        loops = (op for op in self._computations[self._entry] if op.kind == "while")
        return max((self._count(loop.callees[0])["kernels"] for loop in loops), default=0)

    def _count(self, name: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for op in self._computations[name]:
            if op.kind in ("while", "conditional", "call"):
                inner = max(map(self._count, op.callees), key=lambda counts: counts["kernels"])
                total += {key: count * (op.rounds or 1) for key, count in inner.items()}
                total["branches"] += op.kind == "conditional"
            else:
                total["kernels"] += op.kind not in _FREE and not op.kind.endswith("-done")
        return total


def _operation(line: str, sources: dict[str, str]) -> Operation:
    kind = re.search(r" ([a-z][a-z0-9-]*)\(", line)[1]
    callees = re.findall(r"%[\w.-]+", " ".join(re.findall(_CALLEES, line)))
    count = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
    rounds = int(count[1]) if count else None if kind == "while" else 1
    frame = re.search(r"stack_frame_id=(\d+)", line)
    source = sources[frame[1]] if frame else UNKNOWN  # an export keeps names, but no lines
    is_trick = SCOPE in line or ("jtool/_cpu/" in source and not source.endswith(_CHOOSERS))
    is_rounded = kind == "dot" and " = f32[" in line and "{highest,highest}" not in line
    return Operation(kind, callees, rounds, is_trick and kind not in _FREE, is_rounded, source)


def _sources(text: str) -> dict[str, str]:
    """The line that each stack frame is at, from the tables that open the text."""
    files, _, functions = (
        dict(re.findall(r'^(\d+) "(.*)"$', part, re.M)) for part in text.partition("FunctionNames")
    )
    places = re.findall(r"^(\d+) \{file_name_id=(\d+) \w+=(\d+) line=(\d+)", text, re.M)
    lines = {n: f"{files[file]}:{line} in {functions[name]}" for n, file, name, line in places}
    frames = re.findall(r"^(\d+) \{file_location_id=(\d+)", text, re.M)
    return {number: lines[place] for number, place in frames}

"""The error that jtool raises for bad input, and helpers that word it."""

import difflib
from collections.abc import Iterable


class JtoolError(ValueError):
    """Bad input. The message is complete by itself: the CLI prints it without a traceback."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> JtoolError:
    """The error for a mistyped name, which offers the nearest valid one."""
    names = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)
    hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
    return JtoolError(f"unknown {kind} {name!r}{hint}")

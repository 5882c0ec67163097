"""The error that jtool raises for bad input, and helpers that word it."""

import difflib
import json
from collections.abc import Iterable


class JtoolError(ValueError):
    """Bad input. The message is complete by itself: the CLI prints it without a traceback."""


class Ambiguous(JtoolError):
    """The data can be read in more than one way, and `dataset.toml` has to say which."""


def ambiguous(question: str, *settings: tuple[str, object]) -> Ambiguous:
    """The error that asks `question`, and offers a line of `dataset.toml` for each answer."""
    lines = (f"  {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings)
    which = "this line" if len(settings) == 1 else "one of these lines"
    return Ambiguous("\n".join([f"{question} Say so with {which} in dataset.toml:", *lines]))


def unknown(kind: str, name: str, valid: Iterable[str]) -> JtoolError:
    """The error for a mistyped name, which offers the nearest valid one."""
    names = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)
    hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
    return JtoolError(f"unknown {kind} {name!r}{hint}")

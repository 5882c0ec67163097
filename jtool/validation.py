"""Reading TOML, and checking settings with pydantic, with errors that name the file and the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from jtool.errors import JtoolError, unknown

M = TypeVar("M", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    """The contents of a TOML file, which may start with a byte-order mark."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise JtoolError(f"{path}: not UTF-8 text; save it in UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise JtoolError(f"{path}: not valid TOML: {error}") from None
    except OSError as error:
        raise JtoolError(f"{path}: {error.strerror}") from None


def validated(model: type[M], fields: Any, origin: object) -> M:
    """`fields` as a `model`, or else an error with their `origin`, the first bad key and why."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = error.errors()
    if typos := [problem["loc"] for problem in problems if problem["type"] == "extra_forbidden"]:
        section: Any = model
        for key in (key for key in typos[0][:-1] if key in section.model_fields):
            kind = section.model_fields[key].annotation
            section = next(k for k in (kind, *get_args(kind)) if hasattr(k, "model_fields"))
        raise JtoolError(f"{origin}: {unknown('key', str(typos[0][-1]), section.model_fields)}")
    # Beyond the keys of tables, pydantic's place goes on into a value and the types it may have.
    place, value = list[Any](), fields
    for key in problems[0]["loc"]:
        if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
            value = dict(enumerate(value))
        if not isinstance(value, dict) or not (key in value or problems[0]["type"] == "missing"):
            break
        place, value = [*place, key], value.get(key)
    causes = dict.fromkeys(p["msg"] for p in problems if list(p["loc"][: len(place)]) == place)
    cause = ", or ".join(c[0].lower() + c[1:] for c in causes).removeprefix("value error, ")
    given = ".".join(map(str, place)) + f" = {value!r}" * (not isinstance(value, dict | None))
    cause = cause.replace("a valid tuple", "a list in [brackets]")
    raise JtoolError(f"{origin}: {given}: {cause}" if place else f"{origin}: {cause}")

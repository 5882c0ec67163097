"""A data set's facts: its layout's, overridden by `dataset.toml`, overridden by the flags."""

import math
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, ValidationError, model_validator

from jtool.data.dataset import Facts
from jtool.data.sensors import parse_choices
from jtool.errors import JtoolError, unknown

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
_CutNumber = Annotated[int, Field(ge=0, strict=True)]
_Name = Annotated[str, Field(min_length=1)]
_STATE_KEYS = ("state_last_cuts", "state_wear_limits_mm")


class _DatasetToml(BaseModel):
    sample_rate_hz: _Positive | None = None
    wear_unit: Literal["mm", "um", "µm", "μm"] | None = None
    wear_limit_mm: _Positive | None = None
    sensors: Annotated[tuple[_Name, ...], Field(min_length=1)] | None = None
    state_last_cuts: tuple[_CutNumber, _CutNumber] | None = None
    state_wear_limits_mm: tuple[_Positive, _Positive] | None = None
    simulated: StrictBool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.state_last_cuts and self.state_wear_limits_mm:
            raise ValueError(f"give {' or '.join(_STATE_KEYS)}, not both")
        for key in _STATE_KEYS:
            if (pair := getattr(self, key)) and pair[0] >= pair[1]:
                raise ValueError(f"{key}: the first number must be below the second")
        try:
            parse_choices(self.sensors or ())
        except JtoolError as error:
            raise ValueError(f"sensors: {error}") from None
        if self.wear_unit not in (None, "mm"):
            self.wear_unit = "um"
        return self


def resolve_facts(
    layout: Facts, folders: Iterable[Path], sample_rate: float | None, wear_limit: float | None
) -> tuple[Facts, bool]:
    """The facts, and whether the data is simulated. A later folder's `dataset.toml` wins."""
    facts, simulated = layout, False
    for path in (folder / "dataset.toml" for folder in folders):
        given = _read(path) if path.is_file() else {}
        simulated = given.pop("simulated", simulated)
        # A real data set's state boundaries say nothing about simulated tools in its layout.
        if given.keys() & _STATE_KEYS or (simulated and facts is layout):
            given = dict.fromkeys(_STATE_KEYS) | given
        facts = replace(facts, **given) if given else facts
    for flag, value in (("--sample-rate", sample_rate), ("--wear-limit", wear_limit)):
        if value is not None and not 0 < value < math.inf:
            raise JtoolError(f"{flag} must be a number above 0, not {value}")
    return replace(
        facts,
        sample_rate_hz=sample_rate or facts.sample_rate_hz,
        wear_limit_mm=wear_limit or facts.wear_limit_mm,
    ), simulated


def _read(path: Path) -> dict[str, Any]:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in given:
            if key not in _DatasetToml.model_fields:
                raise unknown("key", key, _DatasetToml.model_fields)
        return _DatasetToml(**given).model_dump(exclude_unset=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = f"{first['loc'][0]}: " if first["loc"] else ""
        raise JtoolError(f"{path}: {place}{first['msg'].removeprefix('Value error, ')}") from None
    except UnicodeError:
        raise JtoolError(f"{path}: not UTF-8 text; save it in UTF-8") from None
    except (OSError, ValueError) as error:
        raise JtoolError(f"{path}: {error}") from None

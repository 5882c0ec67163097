"""How a cut becomes features: the keywords of `of_cut`, and most of a config's `[features]`."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from jtool import user_code
from jtool.errors import JtoolError
from jtool.features import names
from jtool.features.wavelets import require_wavelet
from jtool.provenance import Code
from jtool.validation import validated

FRAME = 1024  # by default, and in every table that `jtool features` writes
OWN_ROLE = "feature function"

Hertz = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class Settings(BaseModel):
    """Immutable and hashable. Making one imports none of the code that `own` names."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    whole: bool = False
    frame: Annotated[int, Field(ge=16, le=2**20)] = FRAME
    bands: Annotated[tuple[tuple[Hertz, Hertz], ...], Field(max_length=256)] = ()
    harmonics: Annotated[int, Field(ge=0, le=64)] = 0
    tooth_passing_hz: Positive | None = None
    spindle_rpm: Positive | None = None
    teeth: Annotated[int, Field(ge=1)] | None = None
    wavelet: str | None = None
    wavelet_level: Annotated[int, Field(ge=1, le=8)] = 3
    own: tuple[str | Callable[..., Any], ...] = ()

    @field_validator("own", mode="before")
    @classmethod
    def _one_or_several(cls, own: Any) -> Any:
        return (own,) if isinstance(own, str) or callable(own) else own

    @field_validator("own")
    @classmethod
    def _found_from_any_folder(cls, own: tuple[Any, ...]) -> tuple[Any, ...]:
        if any(isinstance(path, str) and ":" not in path for path in own):
            raise ValueError('name a function as "file.py:function" or "module:function"')
        return tuple(user_code.absolute(one) if isinstance(one, str) else one for one in own)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if any(low >= high for low, high in self.bands) or len(set(self.bands)) < len(self.bands):
            raise ValueError("bands must be different pairs [low, high] in Hz, with low < high")
        if self.harmonics:
            tooth_passing(self.tooth_passing_hz, self.spindle_rpm, self.teeth)
        if self.wavelet is not None:
            require_wavelet(self.wavelet)
        return self

    @property
    def keywords(self) -> dict[str, Any]:
        """These settings as the keywords of `of_cut`."""
        return {name: getattr(self, name) for name in Settings.model_fields}

    @property
    def tooth_frequency(self) -> float:
        return tooth_passing(self.tooth_passing_hz, self.spindle_rpm, self.teeth)

    @property
    def set_names(self) -> tuple[str, ...]:
        """The columns of the bands, harmonics and wavelet packets. They spell out the settings."""
        found = [names.band(*band) for band in self.bands]
        found += [names.harmonic(i + 1, self.tooth_frequency) for i in range(self.harmonics)]
        if self.wavelet:
            found += names.packets(self.wavelet, self.wavelet_level)
        return tuple(found)

    @property
    def has_further(self) -> bool:
        """Whether there is more to compute than the 30 features."""
        return bool(self.bands or self.harmonics or self.wavelet or self.own)

    def names(self, sample_rate: float | None) -> tuple[str, ...]:
        """All columns, in order. This imports the functions in `own`, and traces them."""
        if not self.own:
            return names.NAMES + self.set_names
        from jtool.features.own import own_names

        return names.NAMES + self.set_names + own_names(self.own, self.frame, sample_rate)

    def gives(self, name: str) -> bool:
        """Whether this is one of the columns, as far as one can tell without running any code."""
        is_own = bool(self.own) and name.startswith(names.OWN)
        return is_own or name in names.NAMES or name in self.set_names

    def own_code(self) -> list[Code]:
        """The code of the functions that `own` names, with all that it imports."""
        return [user_code.code_of(path, OWN_ROLE) for path in self.own if isinstance(path, str)]


def checked_settings(keywords: dict[str, Any]) -> Settings:
    """The settings that a caller's keywords stand for."""
    return validated(Settings, keywords, "feature settings")


def tooth_passing(hertz: Any, spindle_rpm: Any, teeth: Any) -> Any:
    """How many teeth meet the work in a second, from either way of saying it."""
    if hertz is not None and spindle_rpm is None and teeth is None:
        return hertz
    if hertz is None and spindle_rpm is not None and teeth is not None:
        return spindle_rpm * teeth / 60
    raise JtoolError("harmonics need either spindle_rpm and teeth, or tooth_passing_hz alone")

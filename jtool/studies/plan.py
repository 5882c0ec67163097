"""What a study compares, read from its TOML file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from jtool.config.loading import CONFIGS, dotted, find_toml, load_config, overridden, read_toml
from jtool.config.schema import Config
from jtool.errors import JtoolError, unknown
from jtool.tasks.catalogue import checked, require_same_task

STUDIES = CONFIGS / "studies"
BASELINE = "No sensors"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Variant(_Strict):
    name: str  # with `each_unlabeled`, "{tool}" in it stands for the tool pre-trained on
    base: str | None = None  # a preset of its own, which the study's size and --set leave alone
    settings: dict[str, Any] = {}
    against: str | None = None  # what it is paired with; by default the first variant
    each_unlabeled: bool = False
    paper: dict[str, str | list[str]] = {}  # by data set: the paper's figures, or one per case


class Case(_Strict):
    name: str
    settings: dict[str, Any] = {}


class Quick(_Strict):
    seeds: int = Field(default=2, ge=1, le=1000)
    settings: dict[str, Any] = {}


class Study(_Strict):
    title: str
    base: str
    seeds: int = Field(5, ge=1, le=1000)
    settings: dict[str, Any] = {}
    quick: Quick = Quick()
    cases: list[Case] = Field([Case(name="")], min_length=1)  # every variant runs in each
    variants: list[Variant] = Field(min_length=1)


class Arm(NamedTuple):
    """One variant in one case, with all its settings."""

    case: str
    name: str
    against: str
    config: Config
    paper: Mapping[str, str]  # by data set


def load_study(source: str | os.PathLike[str]) -> Study:
    """Read a built-in study or a file. A file that `extends` a study is merged with it."""
    path = find_toml(source, STUDIES, "study")
    fields = read_toml(path)
    if (parent := fields.pop("extends", None)) is not None:
        fields = _merged(read_toml(find_toml(str(parent), STUDIES, "study")), fields)
    try:
        return Study.model_validate(fields)
    except ValidationError as error:
        raise _explained(path, error) from None


def arms(
    study: Study, unlabeled: list[str], *, quick: bool, overrides: Mapping[str, Any]
) -> list[Arm]:
    """The settings of every variant in every case. Each case ends with the no-sensor baseline."""
    common = overridden(load_config(study.base), study.settings, study.title)
    if quick:
        common = overridden(common, study.quick.settings, f"{study.title}, quick")
    common = overridden(common, overrides, "--set")
    # The baseline gets intervals as the default presets do, so that their widths can be compared.
    plain = {"model.kind": "no-sensor", "inference.folds": 5}
    variants = [each for variant in study.variants for each in _expanded(variant, unlabeled)]
    variants.append(Variant(name=BASELINE, settings=plain))
    names, cases = [variant.name for variant in variants], [case.name for case in study.cases]
    if twice := [name for name in cases if cases.count(name) > 1]:
        raise JtoolError(f"{study.title}: two cases are named {twice[0]!r}")

    def arm(number: int, case: Case, variant: Variant) -> Arm:
        origin = f"{study.title}, variant {variant.name!r}"
        if names.count(variant.name) > 1:
            raise JtoolError(f"{origin}: two variants have that name")
        if variant.against not in (None, *names):
            raise JtoolError(f"{origin}: {unknown('variant', str(variant.against), names)}")
        start = common if variant.base is None else load_config(variant.base)
        config = overridden(start, dotted(case.settings) | dotted(variant.settings), origin)
        require_same_task(checked(config, origin), common, origin)
        if variant.base is None and config.seed != common.seed:
            raise JtoolError(f"{origin}: all variants run the same seeds; set `seed` for the study")
        paper = {
            data: figures if isinstance(figures, str) else "".join(figures[number : number + 1])
            for data, figures in variant.paper.items()
        }
        return Arm(case.name, variant.name, variant.against or names[0], config, paper)

    return [arm(n, case, variant) for n, case in enumerate(study.cases) for variant in variants]


def _merged(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, variants are added, and anything else is replaced."""
    merged = inherited | own
    for key in inherited.keys() & own.keys():
        if isinstance(inherited[key], dict) and isinstance(own[key], dict):
            merged[key] = _merged(inherited[key], own[key])
        elif key == "variants" and isinstance(own[key], list):
            merged[key] = inherited[key] + own[key]
    return merged


def _expanded(variant: Variant, unlabeled: list[str]) -> list[Variant]:
    if not variant.each_unlabeled:
        return [variant]
    return [
        variant.model_copy(
            update={
                "name": variant.name.replace("{tool}", tool),
                "settings": variant.settings | {"pretrain.tools": [tool]},
            }
        )
        for tool in unlabeled
    ]


def _explained(path: Path, error: ValidationError) -> JtoolError:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    if problem["type"] == "extra_forbidden":
        sections: dict[Any, type[BaseModel]] = {"variants": Variant, "cases": Case, "quick": Quick}
        keys = sections[place[0]].model_fields if len(place) > 1 else Study.model_fields
        return JtoolError(f"{path}: {unknown('study key', str(place[-1]), keys)}")
    return JtoolError(f"{path}: {'.'.join(map(str, place))}: {problem['msg']}")

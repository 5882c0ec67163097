"""What a study compares, read from its TOML file."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from jtool.config.loading import CONFIGS, Settings, dotted, find_toml, load_config, overridden
from jtool.config.schema import Config
from jtool.errors import JtoolError, unknown
from jtool.studies.grid import points
from jtool.tasks.catalogue import checked, require_same_task
from jtool.validation import read_toml, validated

STUDIES = CONFIGS / "studies"
BASELINE = "No sensors"


class Variant(BaseModel, extra="forbid"):
    name: str  # with `each_unlabeled`, "{tool}" in it stands for the tool pre-trained on
    base: str | None = None  # a preset of its own, which the study's size and --set leave alone
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}  # lists of values by config key, added to the study's
    choose: bool | None = None  # by default as the study says
    against: str | None = None  # what it is paired with; by default the first variant
    each_unlabeled: bool = False
    paper: dict[str, str | list[str]] = {}  # by data set: the paper's figures, or one per case


class Case(BaseModel, extra="forbid"):
    name: str
    settings: dict[str, Any] = {}


class Quick(BaseModel, extra="forbid"):
    seeds: int = Field(default=2, ge=1, le=1000)
    settings: dict[str, Any] = {}


class Study(BaseModel, extra="forbid"):
    title: str
    base: str
    seeds: int = Field(5, ge=1, le=1000)
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}
    choose: bool = False  # whether a grid's point is chosen inside the training tools
    inner_folds: int | None = Field(default=None, ge=2)  # groups of them; by default, each alone
    quick: Quick = Quick()
    cases: list[Case] = Field(default=[Case(name="")], min_length=1)  # each runs all variants
    variants: list[Variant] = Field(min_length=1)


class Arm(NamedTuple):
    """One variant in one case, with all its settings."""

    case: str
    name: str
    against: str
    config: Config
    paper: Mapping[str, str]  # by data set
    grid: str | None = None  # the variant whose grid this arm comes from
    chooses: bool = False  # its runs are those of the grid's chosen points, and none is its own


class _Row(NamedTuple):
    """A variant with its grid expanded: one of its points, the choice among them, or itself."""

    name: str
    variant: Variant
    point: Settings
    chooses: bool = False


def load_study(source: str | os.PathLike[str]) -> Study:
    """Read a built-in study or a file. A file that `extends` a study is merged with it."""
    path = find_toml(source, STUDIES, "study")
    fields = read_toml(path)
    if (parent := fields.pop("extends", None)) is not None:
        fields = _merged(read_toml(find_toml(str(parent), STUDIES, "study")), fields)
    if "grid" in fields and isinstance(fields.get("base"), str):
        fields.setdefault("variants", [{"name": Path(fields["base"]).stem}])
    return validated(Study, fields, path)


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
    rows = [row for variant in variants for row in _rows(study, variant, overrides)]
    if study.choose and not any(row.point for row in rows):
        raise JtoolError(f"{study.title}: `choose` needs a `grid` of settings to choose among")
    rows.append(_Row(BASELINE, Variant(name=BASELINE, settings=plain), {}))
    names, cases = [row.name for row in rows], [case.name for case in study.cases]
    for kind, own in (("variants", names), ("cases", cases)):
        if twice := [name for name, count in Counter(own).items() if count > 1]:
            raise JtoolError(f"{study.title}: two {kind} are named {twice[0]!r}")

    def arm(number: int, case: Case, row: _Row) -> Arm:
        variant, origin = row.variant, f"{study.title}, variant {row.name!r}"
        start = common if variant.base is None else load_config(variant.base)
        settings = dotted(case.settings) | dotted(variant.settings) | row.point
        config = overridden(start, settings, origin)
        require_same_task(checked(config, origin), common, origin)
        if variant.base is None and config.seed != common.seed:
            raise JtoolError(f"{origin}: all variants run the same seeds; set `seed` for the study")
        paper = {
            data: figures if isinstance(figures, str) else "".join(figures[number : number + 1])
            for data, figures in variant.paper.items()
        }
        grid, against = variant.name if row.point else None, _against(row, rows, origin)
        return Arm(case.name, row.name, against, config, paper, grid, row.chooses)

    return [arm(n, case, row) for n, case in enumerate(study.cases) for row in rows]


def _rows(study: Study, variant: Variant, overrides: Mapping[str, Any]) -> list[_Row]:
    """The variant's choice, if it makes one, and then its grid's points."""
    origin, grid = f"{study.title}, variant {variant.name!r}", dotted(variant.grid)
    if variant.base is None:
        fixed = dotted(variant.settings)
        grid = {key: value for key, value in dotted(study.grid).items() if key not in fixed} | grid
        if both := [key for key in overrides if key in grid]:
            raise JtoolError(f"{origin}: --set cannot change {both[0]}, which its grid varies")
    if not grid:
        if variant.choose:
            raise JtoolError(f"{origin}: `choose` needs a `grid` of settings to choose among")
        return [_Row(variant.name, variant, {})]
    rows = [_Row(f"{variant.name} ({n})", variant, p) for n, p in points(grid, origin).items()]
    if study.choose if variant.choose is None else variant.choose:
        rows.insert(0, rows[0]._replace(name=f"{variant.name} (chosen)", chooses=True))
    return rows


def _against(row: _Row, rows: list[_Row], origin: str) -> str:
    """What a row is paired with. Of a variant with a grid, that is the like row, or its first."""
    wanted = row.variant.against or rows[0].name
    found = [other for other in rows if wanted in (other.name, other.variant.name)]
    if not found:
        names = [name for other in rows for name in (other.variant.name, other.name)]
        raise JtoolError(f"{origin}: {unknown('variant', wanted, names)}")
    alike = [other for other in found if (other.point, other.chooses) == (row.point, row.chooses)]
    return (alike or found)[0].name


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

    def of(tool: str) -> Variant:
        name, own = variant.name.replace("{tool}", tool), {"pretrain.tools": [tool]}
        return variant.model_copy(update={"name": name, "settings": variant.settings | own})

    return [of(tool) for tool in unlabeled]

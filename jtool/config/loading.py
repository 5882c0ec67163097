"""From a preset's name or a TOML file, and overrides, to a checked `Config`."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from jtool.config.schema import Config
from jtool.data.dataset import Facts
from jtool.errors import JtoolError, unknown
from jtool.validation import read_toml, validated

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a checkout.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

Settings = dict[str, Any]  # by dotted key

_FACTS = {field.name for field in fields(Facts)}


def load_config(
    source: str | os.PathLike[str] = "rul", overrides: Mapping[str, Any] | None = None
) -> Config:
    """The config of a preset or file, with `overrides` such as `{"train.epochs": 20}`.

    A file starts from the preset that its `base` names, or else from the one named like its task.
    """
    path = find_toml(source, CONFIGS, "preset")
    return overridden(_validated(_with_base(path), str(path)), overrides or {}, "--set")


def own_keys(source: str | os.PathLike[str], overrides: Mapping[str, Any]) -> list[str]:
    """The keys that the user has given, as opposed to a preset."""
    path = find_toml(source, CONFIGS, "preset")
    return list(dotted(overrides) | ({} if path.parent == CONFIGS else dotted(read_toml(path))))


def overridden(config: Config, overrides: Mapping[str, Any], origin: str) -> Config:
    """`config` with other settings, checked; an error names their `origin`."""
    return _validated(dotted(config.model_dump()) | dotted(overrides), origin)


def parse_overrides(assignments: Iterable[str]) -> Settings:
    """`KEY=VALUE` strings as settings. A value is TOML, or else a bare string."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise JtoolError(f"--set takes KEY=VALUE, such as train.epochs=20, not {assignment!r}")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = text.strip()
    return settings


def find_toml(source: str | os.PathLike[str], folder: Path, kind: str) -> Path:
    """The file of that name in `folder`, or else `source` itself."""
    built_in = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if str(source) in built_in:
        return built_in[str(source)]
    if Path(source).is_file():
        return Path(source)
    if Path(source).is_dir():
        raise JtoolError(f"{source} is a folder, not a {kind}; for data, write --data {source}")
    if Path(source).suffix or len(Path(source).parts) > 1:
        raise JtoolError(f"{source}: no such file")
    raise unknown(kind, str(source), built_in)


def dotted(table: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested tables as one level of dotted keys."""
    settings: Settings = {}
    for key, value in table.items():
        is_table = isinstance(value, Mapping)
        settings |= dotted(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return settings


def _with_base(path: Path) -> Settings:
    settings = dotted(read_toml(path))
    base = settings.pop("base", None if path.parent == CONFIGS else settings.get("task", "rul"))
    if base is None:
        return settings
    presets = [preset.stem for preset in CONFIGS.glob("*.toml")]
    if base not in presets:
        raise JtoolError(f"{path}: {unknown('preset or task', str(base), presets)}")
    return _with_base(CONFIGS / f"{base}.toml") | settings


def _validated(settings: Settings, origin: str) -> Config:
    valid = list(dotted(Config().model_dump()))
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        if key in _FACTS:
            raise JtoolError(
                f"{origin}: {key} is a fact about the data: put it in its dataset.toml"
            )
        if key not in valid:
            in_a_section = [name for name in valid if name.split(".")[-1] == key.split(".")[-1]]
            raise JtoolError(f"{origin}: {unknown('config key', key, in_a_section or valid)}")
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return validated(Config, nested, origin)

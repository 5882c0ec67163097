"""The study that a name or file asks for. A preset or config is a study of that one model."""

import difflib
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jtool.config.loading import CONFIGS, find_toml
from jtool.config.schema import Config
from jtool.errors import JtoolError, unknown
from jtool.studies.plan import STUDIES, Quick, Study, Variant, load_study
from jtool.tasks.catalogue import settings_for
from jtool.validation import read_toml

_QUICK_WIDTH = 32


class Source(NamedTuple):
    name: str  # of the default folder
    study: Study


def find_study(source: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Source:
    """The study for a built-in study, a preset, or a TOML file of either kind.

    >>> name, study = find_study("wear", {})
    >>> name, study.seeds, [variant.name for variant in study.variants]
    ('wear-compare', 1, ['wear'])
    """
    path = _located(source)
    if _is_study(path):
        return Source(path.stem, load_study(source))
    study = Study(
        title=f"{path.stem}, with one tool held out at a time",
        base=os.fspath(source),
        seeds=1,
        quick=Quick(settings=_smaller(settings_for(source, overrides))),
        variants=[Variant(name=path.stem)],
    )
    return Source(f"{path.stem}-compare", study)  # `jtool train` takes the plain name


def _located(source: str | os.PathLike[str]) -> Path:
    kinds = {"study": STUDIES, "preset": CONFIGS}
    names = {kind: [path.stem for path in folder.glob("*.toml")] for kind, folder in kinds.items()}
    path, name = Path(source), os.fspath(source)
    if name in names["preset"]:
        return find_toml(source, CONFIGS, "preset")
    if name in names["study"] or path.exists() or path.suffix or len(path.parts) > 1:
        return find_toml(source, STUDIES, "study or config")
    nearest = [f"the {kind} {_nearest(name, names[kind])!r}" for kind in kinds]
    raise JtoolError(f"unknown study or preset {name!r}; did you mean {' or '.join(nearest)}?")


def _nearest(name: str, names: list[str]) -> str:
    return difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]


def _is_study(path: Path) -> bool:
    """Told by the file's top-level keys: `base` is the only one that both kinds have."""
    keys = [key for key in read_toml(path) if key != "base"]
    study_keys = ["extends", *Study.model_fields]
    of_study = [key for key in keys if key in study_keys]
    of_config = [key for key in keys if key in Config.model_fields]
    if of_study and of_config:
        raise JtoolError(
            f"{path} has keys of a study ({', '.join(of_study)}) and of a config "
            f"({', '.join(of_config)}); in a study, a config's keys go under `settings`"
        )
    if keys and not of_study and not of_config:
        valid = [*study_keys, *Config.model_fields]
        raise JtoolError(f"{path}: {unknown('study or config key', keys[0], valid)}")
    return bool(of_study)


def _smaller(config: Config) -> dict[str, Any]:
    """The settings of `--quick`: one narrow network, and a quarter of the epochs."""
    sizes = {"model.width": config.model.width, "model.hidden": config.model.hidden}
    narrow = {k: _QUICK_WIDTH if n == "window" else min(n, _QUICK_WIDTH) for k, n in sizes.items()}
    return narrow | {"model.members": 1, "train.epochs": math.ceil(config.train.epochs / 4)}

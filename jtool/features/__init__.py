"""Features of sensor signals. JAX and scikit-learn are loaded by the names that need them.

`of_cut` gives a cut's features as a model sees them. `extract` and the optional sets describe
exactly the samples that they are given.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jtool.features.names import NAMES
from jtool.features.passes import find_passes
from jtool.features.section import cutting_section

if TYPE_CHECKING:
    from jtool.features.cuts import feature_names, of_cut
    from jtool.features.sets import band_energies, tooth_harmonics, wavelet_energies
    from jtool.features.transformer import CutFeatures
    from jtool.features.windows import extract

_MODULES = {
    "CutFeatures": "transformer",
    "band_energies": "sets",
    "extract": "windows",
    "feature_names": "cuts",
    "of_cut": "cuts",
    "tooth_harmonics": "sets",
    "wavelet_energies": "sets",
}

__all__ = [
    "NAMES",
    "CutFeatures",
    "band_energies",
    "cutting_section",
    "extract",
    "feature_names",
    "find_passes",
    "of_cut",
    "tooth_harmonics",
    "wavelet_energies",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

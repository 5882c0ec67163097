"""Remaining life and wear of milling tools from sensor signals. Names are loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jtool.errors import JtoolError

if TYPE_CHECKING:
    from jtool.api.data import feature_table, inspect, simulate
    from jtool.api.prediction import predict
    from jtool.api.studies import Comparison, compare
    from jtool.api.training import Run, train

_MODULES = {
    "Comparison": "studies",
    "Run": "training",
    "compare": "studies",
    "feature_table": "data",
    "inspect": "data",
    "predict": "prediction",
    "simulate": "data",
    "train": "training",
}

__all__ = [
    "Comparison",
    "JtoolError",
    "Run",
    "compare",
    "feature_table",
    "inspect",
    "predict",
    "simulate",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "features":
        return import_module("jtool.features")
    if name not in _MODULES:
        raise AttributeError(f"module 'jtool' has no attribute {name!r}")
    return getattr(import_module(f"jtool.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "features"]

"""Features of sensor signals. JAX is loaded when `extract` is first asked for."""

from typing import TYPE_CHECKING, Any

from jtool.features.names import NAMES
from jtool.features.passes import find_passes
from jtool.features.section import cutting_section

if TYPE_CHECKING:
    from jtool.features.windows import extract

__all__ = ["NAMES", "cutting_section", "extract", "find_passes"]


def __getattr__(name: str) -> Any:
    if name != "extract":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from jtool.features.windows import extract

    return extract


def __dir__() -> list[str]:
    return __all__

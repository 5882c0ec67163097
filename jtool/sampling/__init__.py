"""Oversamplers that balance classes: IMWMOTE and the methods it is compared with."""

from jtool.sampling.base import ClassReport, Oversampler, Plan
from jtool.sampling.classic import ADASYN, SMOTE
from jtool.sampling.imwmote import IMWMOTE
from jtool.sampling.mwmote import MWMOTE

SAMPLERS: dict[str, type[Oversampler]] = {
    "imwmote": IMWMOTE,
    "mwmote": MWMOTE,
    "smote": SMOTE,
    "adasyn": ADASYN,
}

__all__ = ["ADASYN", "IMWMOTE", "MWMOTE", "SAMPLERS", "SMOTE", "ClassReport", "Oversampler", "Plan"]

"""The two papers' networks, as Flax modules that take a GraphsTuple or `DenseGraphs`."""

from jtool.models.heads import Head, Regressor
from jtool.models.pognn import PognnGru
from jtool.models.sage import POOLS, SageEncoder

__all__ = ["POOLS", "Head", "PognnGru", "Regressor", "SageEncoder"]

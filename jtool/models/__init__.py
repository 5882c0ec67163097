"""The two papers' networks, as Flax modules that take a GraphsTuple or `DenseGraphs`."""

from jtool.models.classifier import SequenceClassifier
from jtool.models.heads import Head, Regressor
from jtool.models.sage import POOLS, SageEncoder

PognnGru = SequenceClassifier  # whose defaults are that network

__all__ = ["POOLS", "Head", "PognnGru", "Regressor", "SageEncoder"]

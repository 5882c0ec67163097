"""Flax layers on dense graph blocks."""

from jtool.nn.contraction import EdgePool
from jtool.nn.convolution import ChebConv, SageConv
from jtool.nn.linear import Linear
from jtool.nn.normalization import MaskedBatchNorm
from jtool.nn.pooling import SagPool, TopKPool, mean_readout, sum_readout
from jtool.nn.recurrent import GruStates, LstmStates

__all__ = [
    "ChebConv",
    "EdgePool",
    "GruStates",
    "Linear",
    "LstmStates",
    "MaskedBatchNorm",
    "SagPool",
    "SageConv",
    "TopKPool",
    "mean_readout",
    "sum_readout",
]

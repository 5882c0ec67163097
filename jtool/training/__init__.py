"""Training any Flax model with any optax optimiser, in the loop that `jtool train` runs."""

from jtool.training import criteria
from jtool.training.fitting import fit, pretrain
from jtool.training.loop import Epoch, Fit
from jtool.training.starts import transfer
from jtool.training.steps import adam

__all__ = ["Epoch", "Fit", "adam", "criteria", "fit", "pretrain", "transfer"]

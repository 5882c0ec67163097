"""Models by name."""

import dataclasses
from typing import Any

import flax.linen as nn

from jtool.errors import JtoolError, unknown
from jtool.models import baselines
from jtool.models.own import import_encoder
from jtool.models.sage import SageEncoder
from jtool.nn import ChebConv
from jtool.nn.baseline_convolutions import GatConv, GcnConv, GraphConv, MrfConv

ENCODERS: dict[str, type[nn.Module]] = {
    "sage": SageEncoder,
    "cnn": baselines.CnnEncoder,
    "mlp": baselines.MlpEncoder,
    "transformer": baselines.TransformerEncoder,
    "gan": baselines.GanEncoder,
    "autoencoder": baselines.Autoencoder,
    "lstm": baselines.LstmEncoder,
}

# The parts of a state classifier: its graph convolution, and what joins a sample's steps.
SPATIAL: dict[str, type[nn.Module] | None] = {
    "cheb": ChebConv,
    "gcn": GcnConv,
    "gat": GatConv,
    "hognn": GraphConv,
    "mrf-gcn": MrfConv,
    "none": None,
}
TEMPORAL = ("gru", "lstm", "mean", "a3t")


def encoder_class(name: str) -> type[nn.Module]:
    """A built-in encoder, or a user's at "package.module:Class" or "path/to/file.py:Class"."""
    if name in ENCODERS:
        return ENCODERS[name]
    if ":" in name:
        return import_encoder(name)
    if "." in name:
        raise JtoolError(f"the encoder {name} lacks its class: write it as {name}:Class")
    raise unknown("encoder", name, ENCODERS)


def build_encoder(name: str, /, **settings: Any) -> nn.Module:
    """The encoder of that name, given those of the settings that it has as fields.

    >>> build_encoder("mlp", width=8, pool="topk").width
    8
    """
    cls = encoder_class(name)
    try:
        return configured(cls, **settings)
    except TypeError as error:  # a field without a default that is no setting
        raise JtoolError(f"the encoder {name} cannot be built: {error}") from error


def configured(cls: type[nn.Module], /, **settings: Any) -> nn.Module:
    """The module with those of the settings that it has as fields."""
    fields = {field.name for field in dataclasses.fields(cls)}
    return cls(**{key: value for key, value in settings.items() if key in fields})

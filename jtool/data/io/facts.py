"""A data set's facts: its layout's, overridden by `dataset.toml`, overridden by the flags."""

import math
from dataclasses import fields, replace

from jtool.data.dataset import Facts
from jtool.data.io.description import STATE_KEYS, Description
from jtool.errors import JtoolError


def described(layout: Facts, description: Description) -> Facts:
    """The layout's facts, with those that `dataset.toml` gives in their place."""
    given = description.model_dump(include={f.name for f in fields(Facts)}, exclude_unset=True)
    # A real data set's state boundaries say nothing about simulated tools in its layout.
    return replace(layout, **dict.fromkeys(STATE_KEYS if description.simulated else ()) | given)


def with_flags(facts: Facts, sample_rate: float | None, wear_limit: float | None = None) -> Facts:
    """`facts`, with the values of `--sample-rate` and `--wear-limit` where they are given."""
    for flag, value in (("--sample-rate", sample_rate), ("--wear-limit", wear_limit)):
        if value is not None and not 0 < value < math.inf:
            raise JtoolError(f"{flag} must be a number above 0, not {value}")
    return replace(
        facts,
        sample_rate_hz=sample_rate or facts.sample_rate_hz,
        wear_limit_mm=wear_limit or facts.wear_limit_mm,
    )

"""The samples that wear state is learned from: sequences of windows, or of cuts' features."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jtool import features
from jtool.data.labels import STATES
from jtool.data.windows import LONGEST_WINDOW, Samples, Sections
from jtool.runs.folder import Params, Spec
from jtool.tasks import networks
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.job import Job
from jtool.tasks.scaling import fit_scaler, scale
from jtool.tasks.votes import cast_votes, fit_votes

_TABLE_WIDTH = 256  # stands in for the window where the widths follow it and there is none
_MOST_HIDDEN = 256


@dataclass(frozen=True)
class Sequences:
    """Labelled samples `[sample, step, sensor, value]`, which `encoded` makes network inputs."""

    spec: Spec  # with the input, the window and the widths resolved
    samples: Samples | np.ndarray
    classes: np.ndarray  # [sample]: places in `state.classes`
    summary: np.ndarray  # [sample, sensor, feature], scaled: what neighbours are searched on
    history: np.ndarray  # [sample]: how many of the steps are not repeats
    encoding: Params  # a "range" of raw values per sensor, "votes", or nothing


def encoded(samples: jax.Array, encoding: Params) -> jax.Array:
    if "votes" in encoding:
        return cast_votes(samples, encoding["votes"])
    if "range" not in encoding:
        return samples
    per_sensor = {name: array[None, None, :, None] for name, array in encoding["range"].items()}
    scaled = (samples - per_sensor["low"]) * per_sensor["factor"]
    # A lost sensor reads as its training mean, or as mid-range in a run that stores none.
    return jnp.where(jnp.isfinite(scaled), scaled, per_sensor.get("neutral", 0.5))


def recent_rows(tools: np.ndarray, steps: int) -> np.ndarray:
    """`[row, step]`: each row and those before it. A short history repeats its tool's first."""
    first = np.concatenate([np.full(len(rows), rows[0]) for rows in rows_by_tool(tools).values()])
    return np.maximum(np.arange(len(tools))[:, None] + np.arange(1 - steps, 1), first[:, None])


def build_sequences(job: Job, x: np.ndarray, classes: np.ndarray) -> Sequences:
    """From the scaled rows `x` of the job's table and their classes, which are -1 if unknown."""
    if job.spec.config.state.input == "windows" and job.dataset.cuts:
        return _from_windows(job, classes)
    rows = np.flatnonzero(classes >= 0)
    earlier = recent_rows(job.table.tools, job.spec.config.state.steps)[rows]
    ranks = np.array([STATES.index(name) for name in job.spec.config.state.classes])[classes[rows]]
    return Sequences(
        spec=_resolved(job.spec, _TABLE_WIDTH, input="features"),
        samples=x[earlier],
        classes=classes[rows],
        summary=x[rows],
        history=rows - earlier[:, 0] + 1,
        encoding={"votes": fit_votes(x[earlier], ranks)} if job.spec.config.state.votes else {},
    )


def _from_windows(job: Job, classes: np.ndarray) -> Sequences:
    settings, rows = job.spec.config.state, np.flatnonzero(classes >= 0)
    window = LONGEST_WINDOW if settings.window == "auto" else settings.window
    sections = Sections([job.dataset.cuts[row] for row in rows], job.spec.sensors, window)
    if settings.window == "auto":
        window = sections.longest_window(settings.steps)
    samples = Samples(sections, settings.steps, window)
    summary = networks.in_blocks(
        lambda chosen: np.asarray(_mean_features(samples[chosen])), np.arange(len(samples)), 32
    )
    span = sections.high - sections.low
    factor = np.float32(1 / np.where(span > 0, span, np.inf))
    neutral = np.nan_to_num((sections.mean - sections.low) * factor).astype(np.float32)
    return Sequences(
        spec=_resolved(job.spec, window, window=window),
        samples=samples,
        classes=classes[rows][samples.cut],
        summary=scale(fit_scaler(summary, "log"), summary, "log"),
        history=np.full(len(samples), settings.steps),
        encoding={"range": {"low": sections.low, "factor": factor, "neutral": neutral}},
    )


@jax.jit
def _mean_features(samples: jax.Array) -> jax.Array:
    return features.extract(samples, sample_rate=1.0).mean(1)  # scaling removes the rate


def _resolved(spec: Spec, size: int, **state: Any) -> Spec:
    model = spec.config.model
    width = size if model.width == "window" else model.width
    hidden = min(max(width // 2, 1), _MOST_HIDDEN) if model.hidden == "window" else model.hidden
    config = spec.config.changed("state", **state).changed("model", width=width, hidden=hidden)
    return replace(spec, config=config)

"""The samples that wear state is learned from: sequences of windows, or of cuts' features."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool import features
from jtool.data.labels import STATES
from jtool.data.windows import LONGEST_WINDOW, Samples, Sections
from jtool.estimators.scaling import fit_scaler, scale
from jtool.estimators.votes import Votes, cast_votes, fit_votes
from jtool.runs.folder import Spec
from jtool.tasks import networks
from jtool.tasks.examples import rows_by_tool
from jtool.tasks.job import Job

_TABLE_WIDTH = 256  # stands in for the window where the widths follow it and there is none
_MOST_HIDDEN = 256


class Range(NamedTuple):
    """How each sensor's raw values are brought to between 0 and 1."""

    low: Any
    factor: Any
    neutral: Any = None  # what a lost sensor reads as: its training mean, or else the middle


class Encoding(NamedTuple):
    """What makes samples a network's inputs. With neither part, they are taken as they are."""

    range: Range | None = None
    votes: Votes | None = None


@dataclass(frozen=True)
class Sequences:
    """Labelled samples `[sample, step, sensor, value]`, which `encoded` makes network inputs."""

    spec: Spec  # with the input, the window and the widths resolved
    samples: Samples | np.ndarray
    classes: np.ndarray  # [sample]: places in `state.classes`
    summary: np.ndarray  # [sample, sensor, feature], scaled: what neighbours are searched on
    history: np.ndarray  # [sample]: how many of the steps are not repeats
    encoding: Encoding


def encoded(samples: jax.Array, encoding: Encoding) -> jax.Array:
    if encoding.votes is not None:
        return cast_votes(samples, encoding.votes)
    if encoding.range is None:
        return samples
    low, factor, neutral = jax.tree.map(lambda a: a[None, None, :, None], encoding.range)
    scaled = (samples - low) * factor
    return jnp.where(jnp.isfinite(scaled), scaled, 0.5 if neutral is None else neutral)


def recent_rows(tools: np.ndarray, steps: int) -> np.ndarray:
    """`[row, step]`: each row and those before it. A short history repeats its tool's first."""
    first = np.concatenate([np.full(len(rows), rows[0]) for rows in rows_by_tool(tools).values()])
    return np.maximum(np.arange(len(tools))[:, None] + np.arange(1 - steps, 1), first[:, None])


def build_sequences(job: Job, x: np.ndarray, classes: np.ndarray) -> Sequences:
    """From the scaled rows `x` of the job's table and their classes, which are -1 if unknown."""
    settings = job.spec.config.state
    if settings.input == "windows" and job.dataset.cuts:
        return _from_windows(job, classes)
    rows = np.flatnonzero(classes >= 0)
    earlier = recent_rows(job.table.tools, settings.steps)[rows]
    ranks = np.array([STATES.index(name) for name in settings.classes])[classes[rows]]
    return Sequences(
        spec=_resolved(job.spec, _TABLE_WIDTH, input="features"),
        samples=x[earlier],
        classes=classes[rows],
        summary=x[rows],
        history=rows - earlier[:, 0] + 1,
        encoding=Encoding(votes=fit_votes(x[earlier], ranks) if settings.votes else None),
    )


def _from_windows(job: Job, classes: np.ndarray) -> Sequences:
    settings, rows = job.spec.config.state, np.flatnonzero(classes >= 0)
    window = LONGEST_WINDOW if settings.window == "auto" else settings.window
    sections = Sections([job.dataset.cuts[row] for row in rows], job.spec.sensors, window)
    if settings.window == "auto":
        window = sections.longest_window(settings.steps)
    samples = Samples(sections, settings.steps, window)
    summary = networks.in_blocks(
        lambda chosen: np.asarray(_mean_features(samples[chosen])), np.arange(len(samples)), size=32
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
        encoding=Encoding(Range(sections.low, factor, neutral)),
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

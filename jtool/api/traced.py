"""`extraction.cut_features` and `inference.cut_input` under `jit`, where no shape may vary.

Signals are `[sensor, sample]`. The number of samples may be symbolic, as `jax.export` has it.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jtool.data.windows import as_samples
from jtool.features import extract, prefix
from jtool.features.dropouts import if_gaps, missing
from jtool.features.mending import stand_ins
from jtool.features.section import ALL_BLOCKS_FROM, section_bounds, shortest_section
from jtool.tasks.protocol import CutInput, Task

_FRAME_BATCH = 16  # at a symbolic length; `extract` needs to know how many frames it gets


def traced_input(task: Task, sample_rate: float, number: Array, signals: Array) -> CutInput:
    """What `inference.step` needs of a cut, with all 30 features."""
    start, stop = section_bounds(signals)
    signals = _mended(signals, start, stop)
    settings, length = task.config.features, stop - start
    if settings.whole:
        features = extract(signals, sample_rate=sample_rate)
    else:
        features = _framed_features(signals, start, length, sample_rate, settings.frame)
    if not task.needs_windows:
        return CutInput(number, features)
    size = _sample_size(task)
    section = signals[:, start + jnp.arange(max(signals.shape[1] // size, 1) * size) % length]
    samples = as_samples(section, task.config.state.steps, int(task.config.state.window))
    return CutInput(number, features, samples, jnp.maximum(length // size, 1))


def symbolic_length(task: Task) -> object:
    """Any number of samples from the least that `traced_input` can take without knowing it."""
    window = 2 * _sample_size(task) if task.needs_windows else 0
    least = max(ALL_BLOCKS_FROM, task.config.features.frame, window)
    return jax.export.symbolic_shape("samples", constraints=[f"samples >= {least}"])[0]


def _sample_size(task: Task) -> int:
    return task.config.state.steps * int(task.config.state.window)


def _mended(signals: Array, start: Array, stop: Array) -> Array:
    """`mending.mended`, whose work only a cut with gaps pays for."""

    def of_sensor(pair: tuple[Array, Array]) -> Array:
        signal, gap = pair
        values, lost = stand_ins(signal, gap, jnp.arange(signal.shape[0]), start, stop)
        return jnp.where(lost, jnp.nan, jnp.where(gap, values, signal))

    def of_all() -> Array:
        return lax.map(of_sensor, (signals, missing(signals)))

    return if_gaps(signals, of_all, lambda: signals)


def _framed_features(signals: Array, start: Array, length: Array, rate: float, frame: int) -> Array:
    samples, count = signals.shape[1], length // frame
    symbolic = jax.export.is_symbolic_dim(samples)

    def of_short_section() -> Array:
        place = jnp.arange(prefix.capacity(min(frame, samples)))
        padded = signals[:, start + jnp.where(place < length, place, 0)]
        return prefix.extract_prefix(padded, length, jnp.float32(rate))

    def of_batch(numbers: Array) -> Array:
        """These frames' part of the mean."""
        firsts = start + length % frame // 2 + jnp.minimum(numbers, count - 1) * frame
        frames = jax.vmap(lambda first: lax.dynamic_slice_in_dim(signals, first, frame, 1))(firsts)
        features = extract(frames, sample_rate=rate)
        return jnp.where((numbers < count)[:, None, None], features / count, 0).sum(0)

    def of_frames() -> Array:
        most = samples // frame
        if not symbolic:
            return of_batch(jnp.arange(most))
        batches = jnp.arange((most + _FRAME_BATCH - 1) // _FRAME_BATCH)
        numbers = batches[:, None] * _FRAME_BATCH + jnp.arange(_FRAME_BATCH)[None]
        return lax.map(of_batch, numbers).sum(0)

    if samples < frame:
        return of_short_section()
    if not symbolic and shortest_section(samples) >= frame:
        return of_frames()
    return lax.cond(count > 0, of_frames, of_short_section)

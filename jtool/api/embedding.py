"""A stored run as a pure function: inside the caller's JAX program, or in a file of its own."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jtool.api.arguments import PathLike, as_conditions, new_file
from jtool.console import without_repeats
from jtool.data.io.facts import with_flags
from jtool.data.io.limits import MAX_VALUES
from jtool.data.labels import STATES
from jtool.errors import JtoolError
from jtool.features.cuts import of_cut, stretch_features
from jtool.features.framing import steady
from jtool.features.section import ALL_BLOCKS_FROM
from jtool.paths import writing
from jtool.tasks import inference, known, reuse
from jtool.tasks.catalogue import task_of
from jtool.tasks.job import Trained
from jtool.tasks.protocol import CutInput, Prediction, Task

State = tuple[Any, ...]  # arrays: the last cut's number, then what the task remembers


class Known(TypedDict, total=False):
    """What is known of a cut besides its signals. Numbers may be traced, and NaN means none."""

    conditions: Mapping[str, Any]  # an array for a text is its index in `Model.conditions`
    measured: ArrayLike | None  # wear in mm: the flutes' mean, or what a `wear` run predicts
    minutes: ArrayLike | None  # of cutting so far


class Model:
    """A trained run as `(state, cut) → (state, prediction)`, for one tool's cuts in order.

    A prediction holds a scalar for each predicted column of `predictions.csv`. Its "flag" is an
    index into `flags`, and its "state_pred" one into `states`. A cut's number is by default one
    more than that of the cut before, starting at 1. Bit `i` of "masked" is for sensor `i`.

    Every way of giving a cut also takes the keywords of `Known`.
    """

    flags = inference.FLAGS
    states = STATES

    def __init__(
        self,
        trained: Trained,
        sample_rate: float | None,
        conditions: Mapping[str, Any] | None = None,
    ) -> None:
        spec, self._task = trained.spec, task_of(trained.spec)
        self.spec, self.sample_rate = spec, sample_rate
        self.sensors, self.features = spec.sensors, spec.features
        self.conditions = {condition.name: condition.texts for condition in spec.conditions}
        self._said: set[object] = set()
        self._usual = known.as_numbers(
            self._task, conditions or {}, [np.nan] * len(spec.conditions)
        )
        self._model = jax.device_put(trained.model)
        self._initial, self._structure = jax.tree.flatten(self._task.initial_state())

    def initial_state(self) -> State:
        """The state of a tool before its first cut."""
        return (np.int32(0), *map(np.array, self._initial))

    def __call__(
        self,
        state: State,
        signals: ArrayLike,
        cut_number: ArrayLike | None = None,
        **given: Unpack[Known],
    ) -> tuple[State, Prediction]:
        """From `signals [sensor, sample]`, under `jit`, `vmap` or `scan`. Each length compiles."""
        signals = jnp.asarray(signals, jnp.float32)
        rate = self._rate_for(signals.shape)
        cut = traced_input(self._task, rate, _number(jnp, state, cut_number), signals)
        return self._step(state, cut._replace(features=cut.features[:, self._columns]), **given)

    def features_of(self, signals: ArrayLike) -> Any:
        """What `from_features` takes, for the cut `signals [sensor, sample]`.

        This is `jtool.features.of_cut` under the run's own settings, with the columns `features`.
        """
        rate = self._rate_for(np.shape(signals))
        return of_cut(signals, rate, **self.spec.config.features.keywords)[:, self._columns]

    def from_features(
        self,
        state: State,
        features: ArrayLike,
        cut_number: ArrayLike | None = None,
        **given: Unpack[Known],
    ) -> tuple[State, Prediction]:
        """The same from `features [sensor, feature]`, in the order of `sensors` and `features`.

        They come from `features_of`, or a feature table. `jtool.features.extract` of the whole
        record gives other values, and so a wrong prediction.
        """
        if self._task.needs_windows:
            raise JtoolError("this run reads raw signals, not features")
        features = jnp.asarray(features, jnp.float32)
        if features.shape != (shape := (len(self.sensors), len(self.features))):
            raise JtoolError(f"features need the shape {shape}, not {features.shape}")
        return self._step(state, CutInput(_number(jnp, state, cut_number), features), **given)

    def predict_cut(
        self,
        state: State,
        signals: np.ndarray,
        cut_number: int | None = None,
        **given: Unpack[Known],
    ) -> tuple[State, Prediction]:
        """The same for NumPy `signals`, outside `jit`. A few programs serve all lengths."""
        signals = np.asarray(signals, np.float32)
        features = self.features_of(signals)
        cut = inference.cut_input(self._task, _number(np, state, cut_number), features, signals)
        state, prediction = self._step(state, cut, **given)
        return state, {name: np.asarray(value)[()] for name, value in prediction.items()}

    @cached_property
    def _columns(self) -> np.ndarray:
        """Where the run's features are among those that its settings give."""
        names = self.spec.config.features.names(self.sample_rate and float(self.sample_rate))
        source = "what [features] now computes"
        return np.array(reuse.places(self.features, names, "feature", source))

    def _step(
        self,
        state: State,
        cut: CutInput,
        *,
        conditions: Mapping[str, Any] | None = None,
        measured: Any = None,
        minutes: Any = None,
    ) -> tuple[State, Prediction]:
        with without_repeats(self._said):
            numbers = known.as_numbers(self._task, conditions or {}, self._usual, complete=True)
        values = {"conditions": numbers, "measured": np.nan if measured is None else measured}
        values |= {} if minutes is None else {"minutes": minutes}
        xp = jnp if any(isinstance(a, jax.Array) for a in jax.tree.leaves(values)) else np
        cut = cut._replace(**{name: xp.asarray(own, np.float32) for name, own in values.items()})
        before = jax.tree.unflatten(self._structure, state[1:])
        after, prediction = inference.step(self._task, self._model, before, cut)
        if "masked" in prediction:
            prediction["masked"] = _as_bits(prediction["masked"])
        return (cut.number, *jax.tree.leaves(after)), prediction

    def _rate_for(self, shape: tuple[int, ...]) -> float:
        """The sample rate, once it is known that the run takes signals of this shape."""
        reuse.require_raw_signals(self.spec)
        if len(shape) != 2 or shape[0] != len(self.sensors) or shape[1] == 0:
            raise JtoolError(
                f"signals need the shape [sensor, sample], with a row for each of "
                f"{', '.join(self.sensors)}, not {shape}"
            )
        if self.sample_rate is None:
            raise JtoolError(
                "this run does not know its signals' sample rate; give --sample-rate (sample_rate=)"
            )
        return float(self.sample_rate)


@partial(jax.jit, static_argnums=(0, 1))
def traced_input(task: Task, sample_rate: float, number: Any, signals: jax.Array) -> CutInput:
    """`inference.cut_input` under `jit`, with all features. The length may be symbolic."""
    cut, settings, state = steady(signals), task.config.features, task.config.state
    features = stretch_features(cut, sample_rate, settings)
    samples = cut.samples(state.steps, int(state.window)) if task.needs_windows else ()
    return CutInput(number, features, *samples)


def symbolic_length(task: Task) -> object:
    """Any number of samples from the least that `traced_input` can take without knowing it."""
    state = task.config.state
    window = 2 * state.steps * int(state.window) if task.needs_windows else 0
    least = max(ALL_BLOCKS_FROM, task.config.features.frame, window)
    return jax.export.symbolic_shape("samples", constraints=[f"samples >= {least}"])[0]


@jax.jit
def _as_bits(masked: jax.Array) -> jax.Array:
    """One number, whose last bit stands for all sensors from the 32nd on."""
    bits = np.uint32(1) << np.arange(len(masked), dtype=np.uint32).clip(max=31)
    return masked.__array_namespace__().bitwise_or.reduce(masked * bits)


def _number(xp: Any, state: State, given: ArrayLike | None) -> Any:
    return xp.asarray(state[0], np.int32) + 1 if given is None else xp.asarray(given, np.int32)


def load(
    run: PathLike,
    *,
    risk: float | None = None,
    horizon: int | None = None,
    conditions: Mapping[str, float | str] | None = None,
    sample_rate: float | None = None,
    trust_code: bool = False,
) -> Model:
    """The model in a run folder. `risk`, `horizon` and `trust_code` are those of `predict`.

    `conditions` hold for every cut that is not given its own.

    `sample_rate` must be the run's, and is needed only if the run learned from a feature table.

    >>> model = load("runs/rul")
    >>> cut = np.random.default_rng(0).normal(size=(len(model.sensors), 4200))
    >>> state, prediction = model.predict_cut(model.initial_state(), cut)
    >>> sorted(prediction)
    ['change_within', 'flag', 'masked', 'rul_high', 'rul_low', 'rul_pred']
    """
    trained = reuse.stored(Path(run), risk, horizon, trust_code=trust_code)
    spec = trained.spec
    reuse.require_same_rate(spec, with_flags(spec.facts, sample_rate), "the data")
    return Model(trained, spec.facts.sample_rate_hz or sample_rate, as_conditions(conditions))


def export(
    run: PathLike,
    out: PathLike,
    *,
    samples: int | None = None,
    risk: float | None = None,
    horizon: int | None = None,
    conditions: Mapping[str, float | str] | None = None,
    sample_rate: float | None = None,
    known: bool = False,
    replace: bool = False,
    trust_code: bool = False,
) -> jax.export.Exported:
    """Write `load(run)` for CPU and CUDA, as a file that `jax.export.deserialize` reads.

    The function takes `(state, signals, cut_number)`, and a new tool's state is all zeros. Signals
    have any length from a few thousand samples, or exactly `samples`. A run on third-party
    features takes those in their place. `out` must be new unless `replace`.

    `conditions` are compiled in. With `known` there is a fourth argument, `[2 + condition]`: the
    measured wear in mm, the minutes so far, and the run's conditions, with NaN for none.

    >>> export("runs/rul", "life.jax", samples=4200).in_avals[-2].shape
    (7, 4200)
    """
    target = new_file(out, replace=replace)
    model = load(
        run,
        risk=risk,
        horizon=horizon,
        conditions=conditions,
        sample_rate=sample_rate,
        trust_code=trust_code,
    )
    sensors = len(model.sensors)
    function: Any = model.__call__
    width: Any = samples
    if samples is not None:
        most = MAX_VALUES // sensors
        if not 1 <= samples <= most:
            raise JtoolError(f"--samples must be from 1 to {most:,}, not {samples}")
    elif reuse.table_only_features(model.spec):
        function, width = model.from_features, len(model.features)
    elif model.spec.config.features.whole:
        raise JtoolError(
            "this run takes the spectrum of a whole cut, which is compiled for one length; "
            "give --samples N"
        )
    else:
        width = symbolic_length(task_of(model.spec))
    cut = jax.ShapeDtypeStruct((sensors, width), np.float32)
    arguments = [model.initial_state(), cut, np.int32(1)]
    if known:
        function = partial(_with_known, function, list(model.conditions))
        arguments.append(np.zeros(2 + len(model.conditions), np.float32))
    exported = jax.export.export(jax.jit(function), platforms=("cpu", "cuda"))(*arguments)
    with writing(target) as file:
        file.write_bytes(exported.serialize())
    return exported


def _with_known(
    step: Any, names: list[str], state: State, cut: Any, number: Any, known: Any
) -> Any:
    conditions = dict(zip(names, known[2:], strict=True))
    return step(state, cut, number, measured=known[0], minutes=known[1], conditions=conditions)

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.programs import Program, traces

X = np.arange(3, dtype=np.float32)


class Pair(NamedTuple):
    scaled: Any
    rest: Any


@dataclass(frozen=True)
class Scaling:
    factor: float
    identity: str | None


@pytest.fixture
def scaled(monkeypatch, tmp_path):
    """Calls a program that is new each time, as in another process, and tells if it was traced."""
    monkeypatch.setenv("JTOOL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("JTOOL_KEEP_TRACES", "1")

    def call(factor, x=X, *, named=True):
        traced = []

        def scale(recipe, x):
            traced.append(1)
            return Pair(recipe.factor * x, {"b": [x.sum(), None], "a": (x.max(),)})

        found = Program(scale)(Scaling(factor, str(factor) if named else None), x)
        expected = Pair(factor * x, {"b": [x.sum(), None], "a": (x.max(),)})
        jax.tree.map(np.testing.assert_array_equal, found, expected)
        return bool(traced)

    return call


def test_a_trace_is_kept_for_the_same_recipe_shapes_settings_and_code(scaled, monkeypatch):
    assert [scaled(2), scaled(2), scaled(3), scaled(2, X[:2])] == [True, False, True, True]
    with jax.default_matmul_precision("bfloat16"):
        assert scaled(2)
    monkeypatch.setattr(traces, "_code", lambda: "another version")
    assert scaled(2)


def test_nothing_is_kept_without_an_identity(scaled, tmp_path):
    assert scaled(2, named=False) and scaled(2, named=False)
    assert not any(tmp_path.iterdir())


def test_a_damaged_file_or_a_folder_that_cannot_be_written_costs_only_time(scaled, tmp_path):
    scaled(2)
    (file,) = (tmp_path / "traces").iterdir()
    file.write_bytes(file.read_bytes()[:-40])
    assert [scaled(2), scaled(2)] == [True, False]
    file.unlink()
    file.parent.rmdir()
    file.parent.touch()
    assert scaled(2) and scaled(2)


def test_old_traces_make_room(scaled, monkeypatch, tmp_path):
    monkeypatch.setattr(traces, "MOST_FILES", 2)
    assert all(map(scaled, (1, 2, 3)))
    assert len([*(tmp_path / "traces").iterdir()]) == 1


def test_inside_a_callers_transformation_it_is_a_plain_function():
    square = Program(lambda recipe, x: recipe.factor * x**2)
    recipe = Scaling(3.0, "three")
    assert jax.jit(lambda: square(recipe, X))().tolist() == [0, 3, 12]
    assert jax.vmap(jax.grad(lambda x: square(recipe, x)))(jnp.asarray(X)).tolist() == [0, 6, 12]


def test_a_kept_programs_results_go_back_in_without_compiling_again(scaled):
    halve, recipe, compiled = Program(lambda _, x: x / 2), Scaling(0.5, "half"), []

    def listen(event, *_, **__):
        compiled.append(event.endswith("backend_compile_duration"))

    first = halve(recipe, X)
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        assert halve(recipe, first).tolist() == [0, 0.25, 0.5]
        assert not any(compiled)
        halve(recipe, X[:2])
        assert any(compiled)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)

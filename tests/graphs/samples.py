"""Random graphs and variables for the tests of graphs, layers and models."""

from functools import partial

import jax
import numpy as np

# XLA's own passes all run, but not LLVM's, which take longer than these tiny programs do.
quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def random_nodes(count, size, features, seed=0):
    return np.random.default_rng(seed).standard_normal((count, size, features), np.float32)


def random_weights(count, size, *, loops=False, seed=1):
    """Directed, weighted graphs. The first has no edges and the second an isolated node."""
    rng = np.random.default_rng(seed)
    shape = (count, size, size)
    weights = rng.uniform(0.2, 2, shape) * (rng.random(shape) < 0.4)
    weights[0] = weights[1, 0] = weights[1, :, 0] = 0
    return np.float32(weights if loops else weights * (1 - np.eye(size)))


def random_variables(model, *inputs, seed=2, **options):
    """Variables of the right shapes, none at its initial value, without compiling `init`."""
    rng = np.random.default_rng(seed)

    def draw(path, leaf):
        positive = path[-1].key in ("scale", "var")
        spread = leaf.shape[0] ** -0.5 if leaf.shape else 1
        return np.float32(positive + spread * rng.uniform(-0.9, 0.9, leaf.shape))

    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), *inputs, **options))
    return jax.tree.map_with_path(draw, shapes)


def training_pass(model, variables, graphs, cotangent):
    """Outputs, gradients and new running statistics. Rows past the cotangent's are ignored."""

    def loss(params, graphs):
        outputs, changed = model.apply(
            {**variables, "params": params}, graphs, train=True, mutable="batch_stats"
        )
        outputs = outputs[: len(cotangent)]
        return (outputs * cotangent).sum(), (outputs, changed["batch_stats"])

    gradients, (outputs, stats) = quick_jit(jax.grad(loss, has_aux=True))(
        variables["params"], graphs
    )
    return {"outputs": outputs, "gradients": gradients, "statistics": stats}


def assert_close(ours, expected, tolerance=1e-4):
    """Each array within `tolerance` of its counterpart's largest value, or of 1 if that is less."""

    def check(path, a, b):
        assert np.shape(a) == np.shape(b)
        assert np.isfinite(a).all()
        bound = tolerance * np.abs(b).max(initial=1)
        np.testing.assert_allclose(a, b, rtol=0, atol=bound, err_msg=jax.tree_util.keystr(path))

    jax.tree.map_with_path(check, ours, expected)

"""Under every transformation, a `Rowwise` gives what its plain form does."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool._cpu.rowwise import Rowwise


def plain(x):
    return jnp.stack([(x**3).sum(1), jnp.sin(x).sum(1)])


def gradient(x, _values, by):
    return 3 * x**2 * by[0, :, None] + jnp.cos(x) * by[1, :, None]


def loss(f):
    return lambda x: (f(x) ** 2).sum()


def transposed_twice(f):
    return lambda x: jax.linear_transpose(jax.vjp(f, x)[1], f(x))((x,))[0]


TRANSFORMATIONS = {
    "vmap": lambda f: lambda x: jax.vmap(f, 2, 1)(jnp.stack([x, 2 * x], 2)),
    "jacfwd": jax.jacfwd,
    "jacrev": jax.jacrev,
    "hessian": lambda f: jax.hessian(loss(f)),
    "reverse over forward": lambda f: jax.jacrev(jax.jacfwd(loss(f))),
    "reverse over reverse": lambda f: jax.grad(loss(jax.grad(loss(f)))),
    "vmap of grad": lambda f: lambda x: jax.vmap(jax.grad(loss(f)), 1)(jnp.stack([x, -x], 1)),
    "grad of vmap": lambda f: jax.grad(loss(lambda x: jax.vmap(jax.jit(f))(jnp.stack([x, -x])))),
    "vmap of jvp": lambda f: (
        lambda x: jax.vmap(lambda y: jax.jvp(f, (y,), (x,))[1])(x[:, None] * x)
    ),
    "checkpoint": lambda f: jax.grad(loss(jax.checkpoint(f))),
    "transposed twice": transposed_twice,
}


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_transformations_see_the_plain_form(name):
    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    function = Rowwise(plain, plain, gradient, 2)
    found, expected = (jax.jit(TRANSFORMATIONS[name](f))(x) for f in (function, plain))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_only_a_cpu_gets_the_fast_forms(platform):
    function = Rowwise(plain, lambda x: jnp.tanh(plain(x)), lambda x, *_: jnp.exp(x), 2)
    traced = jax.jit(jax.value_and_grad(loss(function))).trace(np.ones((3, 4), np.float32))
    program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert [word in program for word in ("tanh", "exponential")] == [platform == "cpu"] * 2

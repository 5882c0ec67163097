"""Use jtool's features inside your own loss: fit a tone in noise to a recording's features."""

import jax
import jax.numpy as jnp
import optax

from jtool import features

RATE = 50_000
TIME = jnp.arange(2048) / RATE
MATCHED = jnp.array([features.NAMES.index(name) for name in ("rms", "kurtosis", "spectral_mean")])


def described(log_sizes: jax.Array, key: jax.Array) -> jax.Array:
    """The log features of a 520 Hz tone in noise."""
    tone, noise = jnp.exp(log_sizes)
    signal = tone * jnp.sin(2 * jnp.pi * 520 * TIME) + noise * jax.random.normal(key, TIME.shape)
    return jnp.log(features.extract(signal, sample_rate=RATE)[MATCHED])


@jax.jit
def fit(key: jax.Array) -> jax.Array:
    target = described(jnp.log(jnp.array([3.0, 0.5])), key)  # stands in for a recording
    optimiser = optax.adam(0.05)

    def loss(log_sizes: jax.Array, key: jax.Array) -> jax.Array:
        return jnp.mean((described(log_sizes, key) - target) ** 2)

    def step(carry: tuple, key: jax.Array) -> tuple[tuple, None]:
        log_sizes, moments = carry
        updates, moments = optimiser.update(jax.grad(loss)(log_sizes, key), moments)
        return (log_sizes + updates, moments), None

    start = jnp.zeros(2)
    (log_sizes, _), _ = jax.lax.scan(
        step, (start, optimiser.init(start)), jax.random.split(key, 200)
    )
    return jnp.exp(log_sizes)


tone, noise = fit(jax.random.key(0))
print(f"tone {tone:.1f} (true 3.0), noise {noise:.1f} (true 0.5)")

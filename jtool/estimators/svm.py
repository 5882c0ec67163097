"""Support-vector machines: fitted by scikit-learn, kept as arrays and applied in JAX."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtool.estimators.ridge import Ridge, apply_ridge
from jtool.training.batches import to_bucket


class Svm(NamedTuple):
    support: np.ndarray  # [vector, input]
    weights: np.ndarray  # [vector, class]
    bias: np.ndarray  # [class]
    gamma: Any


def fit_svm(x: np.ndarray, classes: np.ndarray, count: int) -> Svm:
    """A machine with an RBF kernel for each of `count` classes against the rest."""
    from sklearn.svm import SVC

    x = x.reshape(len(x), -1)
    gamma = 1 / (x.shape[1] * (x.var() or 1))
    weights, bias = np.zeros((len(x), count)), np.full(count, -1e3)  # an absent class never wins
    for number in np.unique(classes):
        machine = SVC(gamma=gamma).fit(x, classes == number)
        weights[machine.support_, number] = machine.dual_coef_[0]
        bias[number] = machine.intercept_[0]
    used = weights.any(1)
    return jax.tree.map(np.float32, Svm(to_bucket(x[used]), to_bucket(weights[used]), bias, gamma))


def apply_svm(svm: Svm, x: jax.Array) -> jax.Array:
    """The decision values `[row, class]`."""
    squared = jnp.sum((x.reshape(len(x), 1, -1) - svm.support[None]) ** 2, axis=-1)
    return apply_ridge(Ridge(svm.weights, svm.bias), jnp.exp(-svm.gamma * squared))

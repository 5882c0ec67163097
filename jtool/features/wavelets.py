"""Orthogonal wavelets' filters, computed as in Daubechies' "Ten Lectures on Wavelets"."""

from functools import cache
from math import comb

import numpy as np
from numpy.polynomial.polynomial import polypow

from jtool.errors import JtoolError

# A symlet is a Daubechies filter with some zeros mirrored to outside the unit circle. Which ones is
# a convention. These are PyWavelets', by order, with the zeros counted by rising angle.
_MIRRORED = {
    2: (),
    3: (),
    4: (1,),
    5: (0,),
    6: (0, 2),
    7: (0,),
    8: (1, 3),
    9: (1, 2),
    10: (0, 2, 4),
}
_ORDERS = {"db": range(1, 21), "sym": range(2, 11), "coif": range(1, 6)}
WAVELETS = ("haar", *(f"{family}{n}" for family, orders in _ORDERS.items() for n in orders))


def require_wavelet(name: str) -> None:
    if name not in WAVELETS:
        known = ", ".join(f"{family}{n[0]} to {family}{n[-1]}" for family, n in _ORDERS.items())
        raise JtoolError(f"unknown wavelet {name!r}; there are haar, {known}")


@cache
def filters(name: str) -> np.ndarray:
    """The low-pass and the high-pass filter `[2, tap]`, to be correlated with a signal."""
    require_wavelet(name)
    name = "db1" if name == "haar" else name
    family = name.rstrip("0123456789")
    order = int(name.removeprefix(family))
    if family == "coif":
        low = _coiflet(order)
    else:
        low = _daubechies(order, _MIRRORED[order] if family == "sym" else ())
    low = low * np.sqrt(2) / low.sum()
    return np.stack([low, low[::-1] * (-1) ** np.arange(len(low))])


def _flat_terms(order: int) -> list[int]:
    """The coefficients of the P for which (1 − y)ⁿ P(y) + yⁿ P(1 − y) = 1, from y⁰ up."""
    return [comb(order - 1 + k, k) for k in range(order)]


def _daubechies(order: int, mirrored: tuple[int, ...]) -> np.ndarray:
    """The filter whose squared gain is cos²ⁿ(ω/2) P(sin²(ω/2)), from its zeros."""
    y = np.roots(_flat_terms(order)[::-1]).astype(complex)
    middle = 1 - 2 * y[y.imag >= 0]  # (z + 1/z) / 2, for one of each conjugate pair
    z = middle - np.sqrt(middle**2 - 1)
    z = np.where(np.abs(z) < 1, z, 1 / z)
    z = z[np.argsort(np.abs(np.angle(z)))]
    z[list(mirrored)] **= -1
    return np.poly([*z, *z[np.abs(z.imag) > 1e-9].conj(), *[-1] * order]).real


def _coiflet(order: int) -> np.ndarray:
    """The filter cos²ⁿ(ω/2) (P(sin²(ω/2)) + sin²ⁿ(ω/2) f(ω)), with the f that makes it orthogonal.

    Newton's method finds the 2n coefficients of f, starting from zero.
    """
    cosine, sine = polypow([0.25, 0.5, 0.25], order), [-0.25, 0.5, -0.25]

    def term(power: int, delay: int = 0) -> np.ndarray:
        taps, before = np.convolve(cosine, polypow(sine, power)), order - power + delay
        return np.pad(taps, (before, 6 * order - before - len(taps)))

    def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """At the even shifts. An orthogonal filter's with itself are 1, 0, 0, …"""
        return (np.correlate(a, b, "full") + np.correlate(b, a, "full"))[6 * order - 1 :: 2]

    low = np.dot(_flat_terms(order), [term(power) for power in range(order)])
    free = np.array([term(order, delay) for delay in range(2 * order)])
    for _ in range(30):
        slopes = 2 * np.array([overlaps(low, direction) for direction in free]).T
        low -= np.linalg.lstsq(slopes, overlaps(low, low) - np.eye(3 * order)[0])[0] @ free
    return low

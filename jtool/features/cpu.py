"""Forms of the sums and the FFT that give the plain ones' results, and that suit XLA on a CPU."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax

from jtool.features.moments import Terms, plain_rfft, plain_sums

_STRIPS = 8
_BYSTANDERS = 10  # XLA hands work to another thread only when over nine operations are ready


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def strip_sums(terms: Terms, x: Array) -> Array:
    """`plain_sums`, with the columns first folded elementwise onto a strip an eighth as wide.

    XLA writes out every product that two reductions share, and does not vectorise a reduction with
    several results. Folded and stacked, the terms are one vectorised kernel and one short sum.
    """
    width = x.shape[1] // _STRIPS
    if not width:
        return plain_sums(terms, x)
    strips = [
        terms(x[:, start : start + width], jnp.arange(width)[None] + start)
        for start in range(0, _STRIPS * width, width)
    ]
    total = jnp.stack([sum(rest, first) for first, *rest in zip(*strips, strict=True)]).sum(-1)
    return total + plain_sums(terms, x, _STRIPS * width) if x.shape[1] % _STRIPS else total


def paired_rfft(x: Array) -> Sequence[Array]:
    """The real FFT of each half of the rows, on two threads.

    Inside a program XLA runs an FFT on one thread, and two FFTs in turn, to reuse their buffers.
    A conditional keeps the buffers apart, and a few FFTs of two samples fill the queue until it is
    shared out. The condition always holds. Should XLA see through that, only time is lost.
    """
    if len(x) < 2 or x.shape[1] < 2 * _BYSTANDERS:
        return plain_rfft(x)
    upper, lower = jnp.array_split(x, 2)
    bystanders = [x[0, i : i + 2] for i in range(_BYSTANDERS)]
    always = (x[0, 0] == x[0, 0]) | jnp.isnan(x[0, 0])

    def transforms(parts: list[Array]) -> list[Array]:
        return [jnp.fft.rfft(part) for part in parts]

    upper, *spare, lower = lax.cond(always, transforms, transforms, [upper, *bystanders, lower])
    return [jnp.where(always, upper, sum(part[0] for part in spare)), lower]

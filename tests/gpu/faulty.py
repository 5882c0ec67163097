"""Each rule of the check fails a program that breaks it, and passes its sound twin.

`.ci/h100` runs this first: were XLA's text to change, the rules might otherwise pass everything.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jtool._cpu.products import written_out
from jtool._cpu.switch import SCOPE
from jtool.nn.products import mix
from tests.gpu.check import faults, overruns
from tests.gpu.h100 import Program, compile_for_h100, of_export

X = np.zeros((2, 4, 16), np.float32)


def compiled(function):
    return compile_for_h100(Program("", function, [X]))


def exported(function):
    export = jax.export.export(jax.jit(function), platforms=("cpu", "cuda"))
    return compile_for_h100(of_export(export(X)))


def rounds(x, count):
    return lax.fori_loop(0, count, lambda _, x: jnp.sin(x), x)


def mixed(x):
    return mix(x[..., :4], x)


def leaking(x):
    """As if the form had been chosen while tracing."""
    with jax.named_scope(SCOPE):
        return written_out(x[..., :4], x)


def assert_fails(found, words):
    assert len(found := list(found)) and all(words in fault for fault in found), (words, found)


def main():
    five, six = (compiled(lambda x, n=n: rounds(x, n)) for n in (5, 6))
    full = compiled(lambda x: jnp.matmul(x.mT, x, precision="highest"))
    for sound in (five, full, compiled(mixed), exported(mixed)):
        assert not [*faults(sound)], [*faults(sound)]
    assert_fails(faults(compiled(lambda x: rounds(x, x.argmax()))), "count of the loop")
    assert_fails(faults(compiled(lambda x: written_out(x[..., :4], x))), "CPU trick")
    assert_fails(faults(exported(leaking)), "CPU trick")
    assert_fails(faults(compiled(lambda x: x.mT @ x)), "precision='highest'")

    branching = compiled(lambda x: lax.cond(x[0, 0, 0] > 0, jnp.sort, jnp.sin, x))
    fewer, more, waiting = ({"loop": own.cost()._asdict()} for own in (five, six, branching))
    assert not [*overruns(fewer, fewer), *overruns(fewer, more)]
    assert_fails(overruns(more, fewer), "kernels, over its budget")
    assert_fails(overruns(waiting, fewer), "branches, over its budget")
    assert_fails(overruns(fewer, {}), "no budget")
    print("every rule fails a program that breaks it")


if __name__ == "__main__":
    main()

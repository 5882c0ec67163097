import jax
import numpy as np
import pytest

from jtool._cpu.spectra import Chirp, Split, Whole, transform_for

TRANSFORMS = [(Whole(8), 2), (Whole(7), 2), (Chirp(211), 2), (Chirp(192), 1)]
TRANSFORMS += [(Split(n, parts), 1) for n, parts in [(48, 6), (42, 6), (42, 7), (63, 7)]]


@pytest.mark.parametrize(("dft", "rows"), TRANSFORMS)
def test_a_transform_has_each_line_once_and_an_adjoint(dft, rows):
    x = np.random.default_rng(0).normal(size=(rows, dft.n))
    lines = np.arange(dft.n // 2 + 1) if dft.lines is None else dft.lines[0]
    weights = np.sqrt(np.arange(dft.n // 2 + 1))

    def there_and_back(x):
        found = dft.forward(lambda value: value, x)
        weighed = found * weights[None, lines]
        return found, dft.adjoint(lambda value: value, weighed.real, weighed.imag)

    with jax.enable_x64():
        found, back = map(np.asarray, jax.jit(there_and_back)(x))
    expected = np.fft.rfft(x)
    waves = np.exp(2j * np.pi / dft.n * np.outer(range(len(weights)), range(dft.n)))
    assert sorted(lines[dft.distinct]) == list(range(1, dft.n // 2 + 1))
    np.testing.assert_allclose(found[:, 0], expected[:, 0], atol=1e-10)
    np.testing.assert_allclose(abs(found[:, dft.distinct]), abs(expected[:, lines[dft.distinct]]))
    np.testing.assert_allclose(back, (expected * weights @ waves).real / dft.n, atol=1e-10)


def test_the_length_and_the_rows_decide_on_the_transform():
    shapes = [(99, 1024), (99, 1009), (99, 9000), (2, 9000), (99, 2**17), (99, 10_007), (1, 2**23)]
    kinds = [type(transform_for(*shape)) for shape in shapes]
    assert kinds == [Whole, Whole, Whole, Split, Split, Chirp, Whole]

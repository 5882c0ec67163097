"""The features and their gradient at 20 drawn shapes, on which nothing is to be tuned."""

from dataclasses import replace

import numpy as np

from jtool.benchmark.case import Case
from jtool.benchmark.cases import features, gradient
from jtool.benchmark.sizes import Shape, Sizes

SEED, COUNT, TARGET = 2718, 20, 1.2
SENSORS, SAMPLES, VALUES = (1, 32), (200, 250_000), (250_000, 16_000_000)  # ranges


def cases(sizes: Sizes) -> list[Case]:
    """They run only on request, since torch compiles anew for each."""
    found = []
    for number, shape in enumerate(drawn(), 1):
        found += [
            features.case(f"shapes/features-{number:02}", shape, target=TARGET, eager=False),
            gradient.case(f"shapes/gradient-{number:02}", shape, TARGET),
        ]
    return [replace(case, floor=None, budget_s=1.5, by_default=False) for case in found]


def drawn() -> list[Shape]:
    """Sizes are even in their logarithms. Lengths are powers of two, round, any and odd in turn."""
    rng, shapes = np.random.default_rng(SEED), []
    for number in range(COUNT):
        sensors, n, values = (
            round(np.exp(rng.uniform(*np.log(ends)))) for ends in (SENSORS, SAMPLES, VALUES)
        )
        samples = (2 ** round(np.log2(n)), round(n, 2 - len(str(n))), n, n | 1)[number % 4]
        shapes.append((max(round(values / (sensors * samples)), 1), sensors, samples))
    return shapes

"""The sizes at which the cases are run."""

from dataclasses import dataclass

from jtool.errors import JtoolError

SENSORS = 7
RANGES = {
    "sensors": (2, 256),
    "width": (4, 8192),
    "batch": (2, 65_536),
    "samples": (64, 10_000_000),
}

Shape = tuple[int, int, int]  # batch, sensors, samples


@dataclass(frozen=True)
class Sizes:
    """The user's own sizes. None leaves each case its standard one."""

    quick: bool = False
    sensors: int | None = None
    width: int | None = None
    batch: int | None = None
    samples: int | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise JtoolError(f"--{name} must be from {low:,} to {high:,}, not {value:,}")

    @property
    def own(self) -> dict[str, int]:
        return {name: value for name in RANGES if (value := getattr(self, name)) is not None}

    def signals(self, standard: Shape) -> Shape:
        """A batch of signals. Unless the batch is given, it keeps the standard amount of data."""
        sensors, samples = self.sensors or standard[1], self.samples or standard[2]
        batch = round(standard[0] * standard[1] * standard[2] / (sensors * samples))
        return self.batch or max(batch, 1), sensors, samples

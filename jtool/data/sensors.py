"""Picking and renaming sensors, each given as `NAME` or `NAME=NEW`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from jtool.data.dataset import Reading, Sensor
from jtool.data.names import find_name
from jtool.errors import JtoolError, unknown


def parse_choices(choices: Sequence[str]) -> dict[str, str]:
    """Each chosen sensor's new name → the name that it has in the data."""
    pairs = []
    for choice in choices:
        old, _, new = (part.strip() for part in choice.rpartition("="))
        if not new:
            raise JtoolError(f"{choice!r} names no sensor; write NAME or NAME=NEW")
        pairs.append((new, old) if old else (choice.strip(),) * 2)
    for names in zip(*pairs, strict=True):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise JtoolError(f"{name!r} is given twice")
    return dict(pairs)


@dataclass(frozen=True)
class Wishes:
    """Which sensors are asked for. `picked` wins, and may use the names that `declared` gives."""

    declared: tuple[str, ...] = ()  # by `dataset.toml` or the layout
    picked: tuple[str, ...] = ()  # by `--sensor`
    earlier: Reading = field(default_factory=Reading)  # by the run that is to predict
    cutting_column: str | None = None  # which is no sensor

    def among(self, columns: Sequence[str]) -> tuple[Sensor, ...] | None:
        """The sensors that are asked for, if all of them are among `columns` by name."""
        try:
            return self.resolve(columns, parse_choices(self.declared)) or None
        except JtoolError:
            return None

    def resolve(self, columns: Sequence[str], declared: Mapping[str, str]) -> tuple[Sensor, ...]:
        """The sensors that are asked for, if any. `declared` maps names to their columns."""
        known = list(declared)
        picked = parse_choices(self.picked) or self._recalled(known or columns, bool(known))
        sensors: list[Sensor] = []
        for new, old in (picked or {name: name for name in known}).items():
            given = None if (i := find_name(old, known)) is None else known[i]
            source = old if given is None else declared[given]
            if (place := find_name(source, columns)) is None:
                raise unknown("sensor", source, filter(None, columns))
            if any(sensor.column == columns[place] for sensor in sensors):
                raise JtoolError(f"the sensor {columns[place]!r} is picked twice")
            sensors.append(Sensor(columns[place], given or columns[place], new))
        return tuple(sensors)

    def _recalled(self, names: Sequence[str], are_declared: bool) -> dict[str, str]:
        """The run's sensors, under the earliest of their names that the data has for all."""
        for stage in ("column", "declared", "name")[are_declared:]:
            former = {sensor.name: getattr(sensor, stage) for sensor in self.earlier.sensors}
            if all(find_name(name, names) is not None for name in former.values()):
                return former
        return {}


def unchanged(names: Iterable[str]) -> tuple[Sensor, ...]:
    """Sensors that keep their columns' names."""
    return tuple(Sensor(name, name, name) for name in names)

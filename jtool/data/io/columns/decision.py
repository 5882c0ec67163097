"""Which columns of a data set's signal files are its sensors, decided once for all files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from jtool.console import log
from jtool.data.dataset import Reading, Sensor
from jtool.data.io.columns.behaviour import at_first_sight
from jtool.data.io.columns.roles import Role, mixed_clock, place_of, role_by_name, roles_of
from jtool.data.io.columns.timing import rate_of
from jtool.data.io.formats import Recording, open_recording
from jtool.data.io.limits import check_sensors
from jtool.data.names import find_name, form, without_stamp
from jtool.data.quality.omissions import LeftOut
from jtool.data.sensors import Wishes, parse_choices, unchanged
from jtool.errors import JtoolError, ambiguous


@dataclass(frozen=True)
class Columns:
    """Which columns are the sensors, as decided on the file at `path`."""

    path: Path = field(compare=False)
    wishes: Wishes
    header: tuple[str, ...]  # that file's own names, empty where it has none
    labels: tuple[str, ...]  # the same, with `sensor_1` and so on for those that are no clock
    is_stamped: bool  # whether each file puts a number of its own into its names, which these lack
    sensors: tuple[Sensor, ...]
    chosen: bool  # by the user or the run, so that no other column matters
    flat: tuple[int, ...]  # the columns that were left out for their values, or for having none
    units: tuple[str, ...]
    rate: float | None
    left_out: tuple[LeftOut, ...] = field(compare=False)
    _named: set[str] = field(default_factory=set, compare=False)  # strays in other files

    @property
    def key(self) -> tuple[object, ...]:
        """All that a cut's signals depend on besides its file."""
        return tuple(getattr(self, own.name) for own in fields(self) if own.compare)

    @property
    def reading(self) -> Reading:
        return Reading(self.sensors, () if self.labels == self.header else self.labels)

    def within(self, recording: Recording, path: Path) -> dict[str, int]:
        """Each sensor's column in a file of the data set."""
        places = {sensor.name: self.labels.index(sensor.column) for sensor in self.sensors}
        if recording.names == self.header or (
            self.is_stamped and without_stamp(recording.names) == self.header
        ):
            self._check_clocks(recording, path)
            self._check_others(recording, path)
            return places
        moved = {name: place_of(self.header[place], recording) for name, place in places.items()}
        found = {name: place for name, place in moved.items() if place is not None}
        if not found or (self.chosen and len(found) < len(places)):
            return decide(recording, path, self.wishes).within(recording, path)
        return found if self.chosen else found | self._strays(recording, path)

    def _check_clocks(self, recording: Recording, path: Path) -> None:
        """Unnamed columns are matched by place, so every file must agree on which is the clock."""
        first = next((i for i in recording.numeric if not self.header[i]), None)
        if first is None or path == self.path:
            return
        seen = at_first_sight(recording, first)
        if self.labels[first] and seen == "even":
            raise mixed_clock(first, path, self.path)
        if not self.labels[first] and seen == "signal":
            raise mixed_clock(first, self.path, path)

    def _check_others(self, recording: Recording, path: Path) -> None:
        """No sensor may have another unit here, and no column that was left out a signal."""
        for sensor in self.sensors:
            place = self.labels.index(sensor.column)
            own, first = recording.units[place], self.units[place]
            if own and first and own.strip("[]()").lower() != first.strip("[]()").lower():
                raise JtoolError(f"has {sensor.column} in {own}, but {self.path} in {first}")
        for i in () if self.chosen else set(self.flat) & set(recording.numeric):
            if at_first_sight(recording, i) == "signal":
                label, names = self.labels[i], [sensor.column for sensor in self.sensors]
                raise ambiguous(
                    f"{label or f'column {i + 1}'} holds a signal, but not in {self.path}. Is it a "
                    "sensor?",
                    *[("sensors", names + more) for more in ([], [label])][: 1 + bool(label)],
                )

    def _strays(self, recording: Recording, path: Path) -> dict[str, int]:
        """The sensors that only this file has. They are read, so its cut is reported as odd."""
        known = {place_of(name, recording) for name in self.header}
        columns = [i for i in recording.numeric if i not in known]
        roles = roles_of(recording, path, columns)
        for i, role in roles.items():
            if role != Role.SENSOR and form(name := recording.names[i]) not in self._named:
                self._named.add(form(name))
                log.warning("left out %s, as in %s: %s", name, path, role.value)
        return {recording.names[i]: i for i, role in roles.items() if role == Role.SENSOR}


def columns_of(path: Path, wishes: Wishes, others: Sequence[Path] = ()) -> Columns:
    """The decision for the file at `path`, with a look at `others` where it leaves doubt."""
    with open_recording(path) as recording:
        return decide(recording, path, wishes, others)


def decide(
    recording: Recording, path: Path, wishes: Wishes, others: Sequence[Path] = ()
) -> Columns:
    """`columns_of` for a file that is open."""
    is_stamped = _is_stamped(recording.names, wishes, others)
    header = labels = without_stamp(recording.names) if is_stamped else recording.names
    roles: dict[int, Role] = {}
    if (sensors := wishes.among(header)) is None:
        check_sensors(len(recording.numeric) * (not (wishes.declared or wishes.picked)))
        marking = find_name(wishes.cutting_column, header) if wishes.cutting_column else None
        roles = roles_of(recording, path, [i for i in recording.numeric if i != marking], others)
        roles |= {} if marking is None else {marking: Role.LABEL}
        if Role.SENSOR not in roles.values():  # then the flat columns are dead sensors
            roles = {i: Role.SENSOR if role == Role.SETTING else role for i, role in roles.items()}
        labels = _labels(header, roles, wishes.earlier)
        sensors = _wished_for(header, labels, roles, wishes)
    chosen = bool(sensors)
    sensors = sensors or unchanged(labels[i] for i in roles if roles[i] == Role.SENSOR)
    if not sensors:
        raise JtoolError("no column holds a sensor's numbers")
    check_sensors(len(sensors))
    counts = Counter(labels)
    if twice := next((sensor.column for sensor in sensors if counts[sensor.column] > 1), None):
        raise JtoolError(f"{counts[twice]} columns are named {twice!r}")
    places = [labels.index(sensor.column) for sensor in sensors]
    left_out = _left_out(recording, labels, roles, places)
    rate = rate_of(recording, places, brief=False)
    flat = tuple(i for i in range(len(header)) if roles.get(i, Role.SETTING) == Role.SETTING)
    decision = labels, is_stamped, sensors, chosen, flat, recording.units
    return Columns(path, wishes, header, *decision, rate, left_out)


def _is_stamped(names: tuple[str, ...], wishes: Wishes, others: Sequence[Path]) -> bool:
    """Whether `X201_Fx` is `Fx`: since that is asked for, or the next file has `X202_Fx`."""
    if (bare := without_stamp(names)) == names or wishes.among(names):
        return False
    headers = [names]
    for path in others:
        with suppress(JtoolError), open_recording(path) as other:
            headers.append(other.names)
    differ = len(set(headers)) == len(headers) > 1 and {*map(without_stamp, headers)} == {bare}
    return differ or wishes.among(bare) is not None


def _labels(
    header: tuple[str, ...], roles: Mapping[int, Role], earlier: Reading
) -> tuple[str, ...]:
    """Number the columns without names: as the run did, if its files were as wide."""
    if not any(header) and len(earlier.columns) == len(header):
        return earlier.columns
    kept = [i for i, role in roles.items() if role in (Role.SENSOR, Role.SETTING)]
    numbered = {i: f"sensor_{number}" for number, i in enumerate(kept, 1)}
    return tuple(name or numbered.get(i, "") for i, name in enumerate(header))


def _wished_for(
    header: tuple[str, ...], labels: tuple[str, ...], roles: Mapping[int, Role], wishes: Wishes
) -> tuple[Sensor, ...]:
    """The sensors that are asked for, where the file's own names do not give them."""
    declared = parse_choices(wishes.declared)
    if list(declared) == list(declared.values()) and any(
        find_name(name, labels) is None for name in declared
    ):
        declared = _in_order(list(declared), header, labels, roles)
    earlier = wishes.earlier
    count = sum(map(bool, earlier.columns)) or len(earlier.sensors)
    if not declared and not any(header) and count != sum(map(bool, labels)):
        wishes = replace(wishes, earlier=Reading())  # other columns, so `sensor_2` is another one
    return wishes.resolve(labels, declared)


def _in_order(
    given: list[str], header: tuple[str, ...], labels: tuple[str, ...], roles: Mapping[int, Role]
) -> dict[str, str]:
    """Names that the file lacks name all its sensors in order, with or without the flat ones."""
    sensors = [i for i in roles if roles[i] == Role.SENSOR and labels[i]]
    with_flat = [i for i in roles if roles[i] in (Role.SENSOR, Role.SETTING) and labels[i]]
    for columns in (sensors, with_flat):
        if len(columns) == len(given) and all(
            find_name(header[i], given) in (place, None) for place, i in enumerate(columns)
        ):
            return {name: labels[i] for name, i in zip(given, columns, strict=True)}
    found = [header[i] for i in sensors]
    has = f"the sensors {', '.join(found)}" if any(found) else f"{len(found)} sensor columns"
    raise JtoolError(
        f"has {has}, but the data set's {len(given)} sensors are "
        f"{', '.join(given)}; `sensors` in dataset.toml sets them"
    )


def _left_out(
    recording: Recording, labels: tuple[str, ...], roles: Mapping[int, Role], used: list[int]
) -> tuple[LeftOut, ...]:
    found = [
        LeftOut(name, "channels that are copies or hold no signal")
        for name in recording.skipped
        if name not in labels
    ]
    for i, label in enumerate(labels):
        role = roles.get(i) or role_by_name(label)
        role = role or (Role.SENSOR if i in recording.numeric else Role.TEXT)
        if i not in used and (label or i in recording.numeric):
            routine = role in (Role.CLOCK, Role.SENSOR, Role.TEXT)
            found.append(LeftOut(label or f"column {i + 1}", role.value, routine))
    return tuple(found)

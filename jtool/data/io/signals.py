"""A cut in a file of its own."""

from dataclasses import dataclass
from pathlib import Path

from jtool.data import cache
from jtool.data.dataset import Signals
from jtool.data.io.columns.decision import Columns, columns_of
from jtool.data.io.columns.rates import same_rate
from jtool.data.io.columns.timing import rate_of
from jtool.data.io.formats import Recording, open_recording
from jtool.data.sensors import Wishes
from jtool.errors import JtoolError

READER_VERSION = 3  # raise it when the same file would give other signals


@dataclass(frozen=True)
class FileCut:
    """A `Cut` in a file.

    `sensors` and `picked` hold `NAME` or `NAME=NEW`. `sensors` picks columns by their names, or
    else names them all in order; `picked` then chooses among them. `columns` is what the data set
    has made of that; without it, this file decides for itself.
    """

    path: Path
    tool: str
    number: int
    sensors: tuple[str, ...] | None = None
    picked: tuple[str, ...] = ()
    columns: Columns | None = None

    @property
    def label(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        choices = self.columns.key if self.columns else (self.sensors, self.picked)
        return ascii((READER_VERSION, cache.version_of(self.path), choices))

    def stored_bytes(self) -> int:
        """The file's size, or 0 if it is gone, which `read` will tell."""
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def header(self) -> Columns:
        """Which of its columns are sensors, and at which rate."""
        return self.columns or columns_of(self.path, Wishes(self.sensors or (), self.picked))

    def read(self) -> Signals:
        columns = self.header()
        with open_recording(self.path) as recording:
            places = sensor_places(recording, self.path, columns)
            return Signals(tuple(places), recording.read(list(places.values())))


def sensor_places(recording: Recording, path: Path, columns: Columns) -> dict[str, int]:
    """Each sensor's column in a file, whose rate must be that of the data set's first."""
    places = columns.within(recording, path)
    if columns.rate is None:
        return places
    for brief in (True, False):  # a longer look only to confirm a difference
        rate = rate_of(recording, list(places.values()), brief=brief)
        if rate is None or same_rate(rate, columns.rate):
            return places
    raise JtoolError(
        f"is sampled at {rate:g} Hz, but {columns.path} at {columns.rate:g} Hz; "
        "all cuts need one sample rate"
    )

"""How much one file may hold."""

from jtool.errors import JtoolError

MAX_VALUES = 1_000_000_000  # 20 minutes of 16 channels at 50 kHz
MAX_STREAMED_VALUES = 20_000_000_000  # read in blocks: a day of 23 channels at 10 kHz
MAX_SENSORS = 256
MAX_WEAR_VALUES = 5_000_000
MAX_WORKBOOK_BYTES = 32 << 20  # unzipped


def check_size(count: float, limit: int | None = None, unit: str = "values") -> None:
    """Refuse more than `limit`, which is `MAX_VALUES` unless given."""
    limit = limit or MAX_VALUES
    if count > limit:
        raise JtoolError(
            f"holds about {count:.2g} {unit}, and the limit is {limit:,}; "
            "split it, or keep less in it"
        )


def check_sensors(count: int) -> None:
    if count > MAX_SENSORS:
        raise JtoolError(
            f"has {count:,} sensors, and the limit is {MAX_SENSORS}; a sensor must be a column, "
            "not a row, and --sensor NAME picks some of them"
        )

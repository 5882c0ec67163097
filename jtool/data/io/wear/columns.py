"""Which columns of a wear table hold the wear. Only edges of one measure are taken together."""

from collections.abc import Collection, Sequence

from jtool.data.io.text.dialect import Dialect, is_note_column
from jtool.data.io.text.keyed import column_at, column_name
from jtool.data.io.wear.names import PER_MM, Measure, measure_of
from jtool.data.names import is_time_or_index
from jtool.errors import JtoolError, ambiguous


def wear_columns(
    dialect: Dialect, keys: Collection[int | None], given: Sequence[str | int], *, all_edges: bool
) -> list[int]:
    """The columns `given`, or else those of the one measure that is surely the flank wear.

    With `all_edges`, the layout says that the columns of a table without names are edges.
    """
    if given:
        return list(dict.fromkeys(column_at(dialect, column) for column in given))
    has_header = any(dialect.names)
    measures = {
        i: _measure(dialect, i)
        for i, (name, cells) in enumerate(zip(dialect.names, dialect.sample, strict=True))
        if i not in keys and (name if has_header else any(cells)) and not is_time_or_index(name)
        if _measure(dialect, i).per_mm or not is_note_column(cells)
    }
    if all_edges and measures and not has_header:
        return list(measures)
    choices = _choices(measures)
    filled = [columns for columns in choices if any(any(dialect.sample[i]) for i in columns)]
    if len(choices := filled or choices) == 1:
        return choices[0]
    if not choices:
        raise JtoolError(
            "no column holds wear; name one like wear_mm, or give `wear_columns` in dataset.toml"
        )
    if all(len(columns) == 1 for columns in choices):  # edges may have names instead of numbers
        choices.append([columns[0] for columns in choices])
    lines = [("wear_columns", [column_name(dialect, i) for i in columns]) for columns in choices]
    raise ambiguous("which columns are the wear? Several are averaged, as a tool's edges.", *lines)


def per_mm(dialect: Dialect, column: int, unit: str | None) -> float:
    """How many of a column's units make a millimetre. `unit` stands in where it names none."""
    named = _measure(dialect, column).per_mm or PER_MM.get(unit or "")
    if named is None:
        raise JtoolError(
            f"the unit of column {column_name(dialect, column)!r} is not known; end "
            'its name in _mm or _um, or put wear_unit = "mm" or "um" in dataset.toml'
        )
    return named


def _measure(dialect: Dialect, column: int) -> Measure:
    return measure_of(f"{dialect.names[column]} {dialect.units[column]}")


def _choices(measures: dict[int, Measure]) -> list[list[int]]:
    """The sets of columns that may be the wear, among those that are named most like it."""
    for kinds in (("flank", "like wear"), ("other wear", "unknown")):
        groups: dict[tuple[object, ...], list[int]] = {}
        for i, measure in measures.items():
            if measure.kind in kinds:
                alike = [measures[j] for j in measures if j < i]
                # A column without an edge stands alone, and so does an edge's second column.
                again = sum(other[:3] == measure[:3] for other in alike) if measure.edge else i
                groups.setdefault((measure.name, bool(measure.edge), again), []).append(i)
        choices = list(groups.values())
        edges = {measures[columns[0]].name for columns in choices if len(columns) > 1}
        choices = [  # a mean or maximum of the edges is no rival to them
            columns
            for columns in choices
            if not (measures[columns[0]].is_summary and edges & {"", measures[columns[0]].name})
        ]
        if choices:
            return choices
    return []

"""A profile as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from sparkdq_engine.checks.values import counted
from sparkdq_engine.profiling.model import ColumnProfile, Profile
from sparkdq_engine.reporting.figures import number, percent

_VALUES_SHOWN = 4


def profile_text(profile: Profile) -> str:
    """A line of statistics for each column. ``~`` marks an estimate."""
    rows = profile.row_count
    keys = [", ".join(printable(name, 40) for name in key) for key in profile.keys]
    table = [("column", "type", "nulls", "distinct", "values")]
    for column in profile.columns:
        is_exact = column.value_counts or not column.present or (column.name,) in profile.keys
        distinct = "" if column.distinct is None else f"{'' if is_exact else '~'}{column.distinct:,}"
        nulls = percent((rows - column.present) / rows) if rows else ""
        table.append(
            (printable(column.name, 40), printable(column.type, 20), nulls, distinct, "; ".join(_values(column)))
        )

    widths = [max(len(row[index]) for row in table) for index in range(4)]
    lines = [
        f"{name:<{widths[0]}}  {kind:<{widths[1]}}  {nulls:>{widths[2]}}  {distinct:>{widths[3]}}  {values}".rstrip()
        for name, kind, nulls, distinct, values in table
    ]
    size = f"{counted(rows, 'row')}, {counted(sum(not column.is_nested for column in profile.columns), 'column')}."
    heading = size + (f" Unique: {'; '.join(keys)}." if keys else "")
    return "\n".join([heading, "", *lines])


def summary(column: ColumnProfile, rows: int) -> str:
    nulls = f"{percent((rows - column.present) / rows)} null" if column.present < rows else "no nulls"
    return "; ".join([printable(column.type, 30), nulls, *_values(column)])


def printable(text: str, length: int) -> str:
    """One line of at most ``length``, with nothing that a terminal or a YAML reader would act on."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[: length + 1])
    return shown if len(shown) <= length else shown[: length - 3] + "..."


def _values(column: ColumnProfile) -> Iterator[str]:
    if column.lowest is not None:
        ends = [column.lowest, column.highest or ""]
        lowest, highest = [f"{float(end):.7g}" for end in ends] if column.type in ("float", "double") else ends
        yield f"{lowest} to {highest}" if column.lowest != column.highest else f"always {lowest}"
    elif column.value_counts:
        counts = list(column.value_counts.items())
        shown = [f"{printable(value, 20) or '(empty)'} {percent(count / column.present)}" for value, count in counts]
        more = f", and {len(shown) - _VALUES_SHOWN} more" if len(shown) > _VALUES_SHOWN else ""
        yield ", ".join(shown[:_VALUES_SHOWN]) + more
    elif column.shortest is not None:
        yield f"length {column.shortest:,}" + (f" to {column.longest:,}" if column.shortest != column.longest else "")
    if column.mean is not None and column.stddev:
        yield f"mean {number(column.mean)}, stddev {number(column.stddev)}"
    if column.not_finite:
        yield f"{column.not_finite:,} NaN or infinite"
    if column.empty and not column.value_counts:
        yield f"{column.empty:,} empty"
    if column.format:
        yield f"{percent(1 - column.off_format / column.filled)} {column.format}"

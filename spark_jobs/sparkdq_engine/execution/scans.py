"""Takes the cheap measurements in as few scans as is fastest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sparkdq_engine.checks.assessment import Aggregate, Count
from sparkdq_engine.execution.table import Lookup, Table, aggregate

NULL_TEST = re.compile(r"(`[^`]*`) IS (NOT )?NULL")
Item = TypeVar("Item")

# Past about 100 fields Spark stops generating code, and the JVM is slow to compile a long method. The sources that
# reach here are columnar or cached, so a further scan reads only its own columns.
_ONE_SCAN_COLUMNS, _ONE_SCAN_AGGREGATES = 32, 80
_COLUMNS_A_SCAN, _AGGREGATES_A_SCAN = 20, 60
#: From here on, matching each value once saves more than a query of its own costs.
ROWS_TO_GROUP = 3_000_000
_COLUMN = re.compile(r"`[^`]*`")

Scan = list[Aggregate | Count]


def as_sql(measurement: Aggregate | Count) -> str:
    if isinstance(measurement, Aggregate):
        return measurement.sql
    if measurement.predicate == "true":
        return "count(*)"
    if found := NULL_TEST.fullmatch(measurement.predicate):
        return f"count({found[1]})" if found[2] else f"count(*) - count({found[1]})"
    # count_if means the same, but costs the optimiser several rewrites.
    return f"count(IF({measurement.predicate}, 1, NULL))"


def plan(table: Table, measurements: Sequence[Aggregate | Count]) -> list[Scan]:
    """What needs a join is scanned apart, so that the rest does not pass through a shuffle."""
    by_joins: dict[frozenset[str], Scan] = defaultdict(list)
    for measurement in measurements:
        helpers = table.needed([as_sql(measurement)])
        by_joins[frozenset(name for name in helpers if isinstance(helpers[name], Lookup))].append(measurement)
    return [scan for group in by_joins.values() for scan in _split(table, group)]


def _split(table: Table, measurements: Scan) -> list[Scan]:
    by_columns: dict[tuple[str, ...], Scan] = defaultdict(list)
    for measurement in measurements:
        by_columns[tuple(sorted(set(_COLUMN.findall(as_sql(measurement)))))].append(measurement)
    if len(set().union(*by_columns)) <= _ONE_SCAN_COLUMNS and len(measurements) <= _ONE_SCAN_AGGREGATES:
        return [measurements]
    known = {term.sql: (term.type, position) for position, term in enumerate(table.columns)}

    def shape(columns: tuple[str, ...]) -> tuple[Any, ...]:
        """Scans of one shape give the same generated code, which is then compiled once for all of them."""
        types, positions = zip(*(known.get(column, ("", 0)) for column in columns), strict=True)
        return types, [_COLUMN.sub("", as_sql(each)) for each in by_columns[columns]], positions

    scans: list[Scan] = []
    read: set[str] = set()
    for columns in [*sorted(filter(None, by_columns), key=shape), ()]:
        for measurement in by_columns[columns]:
            is_full = bool(scans) and (
                len(read.union(columns)) > _COLUMNS_A_SCAN or len(scans[-1]) >= _AGGREGATES_A_SCAN
            )
            # What names no column, such as the row count, would give the last scan a shape of its own.
            if is_full or not scans or (read and not columns):
                scans.append([])
                read = set()
            scans[-1].append(measurement)
            read.update(columns)
    return scans


def scan(table: Table, measurements: Sequence[Aggregate | Count]) -> list[Any]:
    fields = ", ".join(f"{as_sql(each)} AS m{index}" for index, each in enumerate(measurements))
    # One struct is one call to the JVM, where a list is one for each item.
    # The count makes it an aggregate query of one row, even when every measurement is a constant.
    *found, _ = table.select([f"struct({fields}, count(*)) AS measured"]).collect()[0][0]
    return [value or 0 if isinstance(each, Count) else value for each, value in zip(measurements, found, strict=True)]


def scan_values(table: Table, column: str, counts: Sequence[Count]) -> list[Any]:
    """Tests each different value once."""
    values = aggregate(table.frame, [column], {(copies := table.add(None)): "count(*)"})
    totals = ", ".join(f"coalesce(sum(IF({each.predicate}, {copies}, 0)), 0)" for each in counts)
    return list(values.selectExpr(f"array({totals})").collect()[0][0])


def isolating(
    take: Callable[[Sequence[Item]], Sequence[Any]], items: Sequence[Item], blame: Callable[[Exception], None]
) -> dict[Item, Any]:
    """Takes the items together. When that throws, it halves them until the culprits stand alone with their errors.

    ``blame`` raises when an error is not one that a rule could have caused.
    """
    try:
        return dict(zip(items, take(items), strict=True))
    except Exception as error:
        blame(error)
        if len(items) == 1:
            return {items[0]: error}
    middle = len(items) // 2
    return isolating(take, items[:middle], blame) | isolating(take, items[middle:], blame)

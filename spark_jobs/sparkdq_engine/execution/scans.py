"""Takes the cheap measurements in as few scans as is fastest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sparkdq_engine.checks.assessment import Aggregate, Count
from sparkdq_engine.execution.table import Lookup, Table

Item = TypeVar("Item")

# Past about 100 fields Spark stops generating code, and a scan gets several times slower. The sources that reach
# here are columnar or cached, so a further scan reads only its own columns.
_COLUMNS_A_SCAN = 40
_AGGREGATES_A_SCAN = 80
_COLUMN = re.compile(r"`[^`]*`")


def as_sql(measurement: Aggregate | Count) -> str:
    if isinstance(measurement, Aggregate):
        return measurement.sql
    return "count(*)" if measurement.predicate == "true" else f"count_if({measurement.predicate})"


def plan(table: Table, measurements: Sequence[Aggregate | Count]) -> list[list[Aggregate | Count]]:
    """What needs a join is scanned apart, so that the rest does not pass through a shuffle."""
    by_joins = defaultdict(list)
    for measurement in measurements:
        text = as_sql(measurement)
        joins = frozenset(name for name, helper in table.needed([text]).items() if isinstance(helper, Lookup))
        by_joins[joins].append((sorted(set(_COLUMN.findall(text))), measurement))
    scans: list[list[Aggregate | Count]] = []
    for group in by_joins.values():
        scans.append([])
        read: set[str] = set()
        for columns, measurement in sorted(group, key=lambda each: each[0]):
            if scans[-1] and (len(read.union(columns)) > _COLUMNS_A_SCAN or len(scans[-1]) >= _AGGREGATES_A_SCAN):
                scans.append([])
                read = set()
            scans[-1].append(measurement)
            read.update(columns)
    return scans


def scan(table: Table, measurements: Sequence[Aggregate | Count]) -> list[Any]:
    fields = ", ".join(f"{as_sql(each)} AS m{index}" for index, each in enumerate(measurements))
    # One struct is one call to the JVM, where a list is one for each item.
    found = table.select([f"struct({fields}) AS measured"]).collect()[0][0]
    return [value or 0 if isinstance(each, Count) else value for each, value in zip(measurements, found, strict=True)]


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

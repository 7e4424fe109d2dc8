"""Takes counts, aggregates and sums over groups in as few queries as is fastest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Aggregate, Count, GroupSum, Measurement
from sparkdq_engine.execution.helpers import Needs, groups, helpers_of
from sparkdq_engine.execution.table import Table

# Past about 100 fields Spark stops generating code, and the JVM is slow to compile a long method. The sources that
# reach here are columnar or cached, so a further scan reads only its own columns.
_ONE_SCAN_COLUMNS, _ONE_SCAN_AGGREGATES = 32, 80
_COLUMNS_A_SCAN, _AGGREGATES_A_SCAN = 20, 60

Wanted = Mapping[Measurement, Needs]
Scan = list[Aggregate | Count]


def plan_scans(wanted: Wanted, types: Mapping[str, str] | None = None) -> list[Scan]:
    """Sorts the counts and aggregates into scans. What needs a join is scanned apart, to spare the rest its shuffle.

    :param types: each column's type, in the order of the columns.
    """
    by_joins: dict[object, Scan] = defaultdict(list)
    for measurement, needs in wanted.items():
        if isinstance(measurement, Aggregate | Count):
            by_joins[needs.joins].append(measurement)
    return [scan for alike in by_joins.values() for scan in _narrow(alike, wanted, types or {})]


def plan_groupings(wanted: Wanted) -> list[list[GroupSum]]:
    """Sorts the sums over groups by their keys, since each set of keys costs a shuffle."""
    by_keys: dict[object, list[GroupSum]] = defaultdict(list)
    for measurement in wanted:
        if isinstance(measurement, GroupSum):
            by_keys[measurement.keys].append(measurement)
    return list(by_keys.values())


def count_queries(wanted: Wanted) -> int:
    others = sum(not isinstance(each, Aggregate | Count | GroupSum) for each in wanted)
    return len(plan_scans(wanted)) + len(plan_groupings(wanted)) + others


def _narrow(measurements: Scan, wanted: Wanted, types: Mapping[str, str]) -> list[Scan]:
    """Cuts a wide scan into narrow ones. Columns of one type with as many measurements are put together: such scans
    tend to generate the same code, which is then compiled once for all of them."""
    by_columns: dict[frozenset[str], Scan] = defaultdict(list)
    for measurement in measurements:
        by_columns[wanted[measurement].columns].append(measurement)
    if len(frozenset().union(*by_columns)) <= _ONE_SCAN_COLUMNS and len(measurements) <= _ONE_SCAN_AGGREGATES:
        return [measurements]
    positions = {name: position for position, name in enumerate(types)}

    def shape(columns: frozenset[str]) -> tuple[Any, ...]:
        kinds = sorted(types.get(name, "") for name in columns)
        return not columns, kinds, len(by_columns[columns]), sorted(positions.get(name, 0) for name in columns)

    scans: list[Scan] = [[]]
    read: frozenset[str] = frozenset()
    for columns in sorted(by_columns, key=shape):
        for measurement in by_columns[columns]:
            is_full = len(read | columns) > _COLUMNS_A_SCAN or len(scans[-1]) >= _AGGREGATES_A_SCAN
            # What names no column, such as the row count, would give the last scan a shape of its own.
            if scans[-1] and (is_full or (read and not columns)):
                scans.append([])
                read = frozenset()
            scans[-1].append(measurement)
            read |= columns
    return scans


def scan(table: Table, wanted: Wanted, measurements: Sequence[Aggregate | Count]) -> list[Any]:
    fields = ", ".join(f"{_as_sql(each)} AS m{index}" for index, each in enumerate(measurements))
    rows = table.rows(helpers_of(wanted[each] for each in measurements))
    # One struct is one call to the JVM, where a list is one for each item.
    # The count makes it an aggregate query of one row, even when every measurement is a constant.
    *found, _ = rows.selectExpr(f"struct({fields}, count(*)) AS measured").collect()[0][0]
    return [value or 0 if isinstance(each, Count) else value for each, value in zip(measurements, found, strict=True)]


def _as_sql(measurement: Aggregate | Count) -> str:
    if isinstance(measurement, Aggregate):
        return measurement.sql
    # count_if means the same, but costs the optimiser several rewrites.
    return f"count({sql.only_if(measurement.predicate, 1)})"


def sum_over_groups(table: Table, wanted: Wanted, sums: Sequence[GroupSum]) -> list[int]:
    """:param sums: all with the same keys."""
    in_any_scope = sql.any_of(dict.fromkeys(each.scope for each in sums))
    rows = table.rows(helpers_of(wanted[each] for each in sums), in_any_scope)
    amounts = {f"m{index}": each.sql for index, each in enumerate(sums)}
    totals = ", ".join(f"coalesce(sum({name}), 0)" for name in amounts)
    return list(groups(rows, sums[0].keys, amounts).selectExpr(f"array({totals})").collect()[0][0])

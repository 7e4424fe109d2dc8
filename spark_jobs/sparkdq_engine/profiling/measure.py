"""The scans behind a profile: statistics first, then a closer look at what they single out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from pyspark.sql import DataFrame
from pyspark.sql.functions import expr

from sparkdq_engine.api.validation import validate
from sparkdq_engine.checks.formats import FORMATS, matches_format, read_instant
from sparkdq_engine.profiling import keys
from sparkdq_engine.profiling.columns import Column, columns_of, positional_names
from sparkdq_engine.profiling.model import ColumnProfile, Profile
from sparkdq_engine.profiling.names import words

#: Spark's generated code slows down sharply as an aggregate grows.
_COLUMNS_PER_SCAN = 32
#: This many columns of one type and format get a scan of their own, with their values stacked in one column.
_WORTH_STACKING = 12
_STACKED_COLUMNS_PER_SCAN = 256
#: A column with no more values than this has each of them counted.
SHORT_LIST = 20
#: Every format is tried on this many rows, and only the best on all of them.
FORMAT_TRIAL_ROWS = 1_000

#: Formats that fit equally well are preferred in this order. Digits are a number before they are a phone or a card.
_PREFERRED_FORMATS = ("uuid", "email", "date", "timestamp", "ipv4", "ipv6", "ip", "integer", "decimal", "number")

#: SQL aggregates, by the field of ``ColumnProfile`` that each fills.
Aggregates = dict[str, str]


def profile(df: DataFrame, now: datetime) -> Profile:
    """Measure every row of ``df``. Nothing is cached, and the session is left as it was."""
    schema = df.schema
    columns = columns_of(schema)
    table = df.toDF(*positional_names(schema))
    texts = [column for column in columns if column.found.kind == "text"]

    _guess_formats(table, texts)
    rows = _measure_statistics(table, columns)
    for found in (column.found for column in columns):
        found.distinct = None if found.kind == "other" else min(found.distinct or 0, found.present)
        if found.off_format * 2 > found.filled:
            found.format, found.off_format, found.oldest, found.newest = None, 0, None, None
    _count_values(table, [column for column in columns if _has_few_values(column.found)])
    return Profile(now, rows, [column.found for column in columns], _find_keys(table, columns, rows))


def _measure_statistics(table: DataFrame, columns: Sequence[Column]) -> int:
    """Fills in the columns' profiles, and returns the number of rows."""
    alike: dict[tuple[str, str | None], list[Column]] = defaultdict(list)
    for column in columns:
        alike[column.found.type, column.found.format].append(column)
    side_by_side = []
    for group in alike.values():
        if len(group) < _WORTH_STACKING or group[0].found.kind == "other":
            side_by_side += group
        else:
            for batch in _batches(group, _STACKED_COLUMNS_PER_SCAN):
                _measure_stacked(table, batch)
    counts = [_measure_side_by_side(table, batch) for batch in _batches(side_by_side, _COLUMNS_PER_SCAN)]
    return counts[0] if counts else table.count()


def _measure_side_by_side(table: DataFrame, columns: Sequence[Column]) -> int:
    asked = [(column.found, name, sql) for column in columns for name, sql in _statistics(column).items()]
    rows, *values = table.selectExpr("count(*)", *(sql for _, _, sql in asked)).collect()[0]
    for (found, name, _), value in zip(asked, values, strict=True):
        setattr(found, name, value)
    return int(rows)


def _measure_stacked(table: DataFrame, columns: Sequence[Column]) -> None:
    """Columns of one type share one set of aggregates, so Spark has little to plan and compile."""
    asked = _statistics(Column("value", columns[0].found))
    by_column = _stacked(table, [column.sql for column in columns]).groupBy("place")
    for place, *values in by_column.agg(*map(expr, asked.values())).collect():
        for name, value in zip(asked, values, strict=True):
            setattr(columns[place].found, name, value)


def _statistics(column: Column) -> Aggregates:
    sql, kind = column.sql, column.found.kind
    aggregates = {"present": f"count({sql})"}
    if kind != "other":
        aggregates["distinct"] = f"approx_count_distinct({sql})"
    if kind in ("integer", "fraction"):
        aggregates |= _number_statistics(sql, column.found.type)
    elif kind == "time":
        aggregates |= _extremes(sql) | _instants(sql)
    elif kind == "text":
        aggregates |= _text_statistics(sql, column.found.format)
    return aggregates


def _number_statistics(sql: str, type_name: str) -> Aggregates:
    aggregates = {}
    if type_name in ("float", "double"):
        # Spark sorts NaN above infinity.
        is_finite = f"abs({sql}) < double('inf')"
        aggregates["not_finite"] = f"count_if(NOT {is_finite})"
        sql = f"if({is_finite}, {sql}, NULL)"
    return aggregates | _extremes(sql) | {"mean": f"avg(double({sql}))", "stddev": f"stddev(double({sql}))"}


def _text_statistics(sql: str, format_name: str | None) -> Aggregates:
    aggregates = {
        "empty": f"count_if({sql} = '')",
        "shortest": f"min(nullif(length({sql}), 0))",
        "longest": f"max(length({sql}))",
    }
    if format_name:
        aggregates["off_format"] = f"count_if({sql} <> '' AND NOT ({matches_format(format_name, sql)}))"
    if format_name in ("date", "timestamp"):
        aggregates |= _instants(read_instant(sql))
    return aggregates


def _extremes(sql: str) -> Aggregates:
    return {"lowest": f"string(min({sql}))", "highest": f"string(max({sql}))"}


def _instants(sql: str) -> Aggregates:
    """As numbers, because Python has no datetime for some of Spark's and reads the rest in the driver's zone."""
    return {
        name: f"double(try_cast({extreme}({sql}) AS TIMESTAMP))"
        for name, extreme in (("oldest", "min"), ("newest", "max"))
    }


def _guess_formats(table: DataFrame, texts: Sequence[Column]) -> None:
    if not texts:
        return
    formats = [*_PREFERRED_FORMATS, *sorted(set(FORMATS) - {*_PREFERRED_FORMATS, "alphanumeric"})]
    # With the values stacked, there is one test for each format however many columns there are.
    values = _stacked(table.limit(FORMAT_TRIAL_ROWS), [column.sql for column in texts]).where("value <> ''")
    fits = values.selectExpr("place", *(f"int({matches_format(name, 'value')}) AS `{name}`" for name in formats))
    for place, *shares in fits.groupBy("place").avg(*formats).collect():
        found = texts[place].found
        best = [name for name, share in zip(formats, shares, strict=True) if share == max(shares) >= 0.5]
        found.format = next((name for name in best if name in words(found.name)), best[0] if best else None)


def _has_few_values(found: ColumnProfile) -> bool:
    # The estimate is close for so few values, and the margin keeps a list of exactly SHORT_LIST from being missed.
    few = 0 < (found.distinct or 0) <= SHORT_LIST * 1.25
    return few and found.kind in ("integer", "text", "boolean") and (found.longest or 0) <= 100


def _count_values(table: DataFrame, columns: Sequence[Column]) -> None:
    for batch in _batches(columns, _STACKED_COLUMNS_PER_SCAN):
        cells = _stacked(table, [f"string({column.sql})" for column in batch])
        counted = cells.where("value IS NOT NULL").groupBy("place", "value").count().collect()
        for place, value, count in sorted(counted, key=lambda row: (-row[2], row[1])):
            batch[place].found.value_counts[value] = count
    for found in (column.found for column in columns):
        found.distinct = len(found.value_counts)
        if found.distinct > SHORT_LIST:
            found.value_counts = {}


def _find_keys(table: DataFrame, columns: Sequence[Column], rows: int) -> list[tuple[str, ...]]:
    profiles = [column.found for column in columns]
    sql_of = {column.found.name: column.sql for column in columns}

    def unique_among(candidates: Sequence[keys.Candidate]) -> list[keys.Candidate]:
        if not candidates:
            return []
        used = list(dict.fromkeys(sql_of[found.name] for key in candidates for found in key))
        frame = table.selectExpr(*(f"{sql} AS k{index}" for index, sql in enumerate(used)))
        aliases = [[f"k{used.index(sql_of[found.name])}" for found in key] for key in candidates]
        with validate(frame, [{"type": "duplicate_count", "columns": key, "must_be": 0} for key in aliases]) as run:
            return [key for key, result in zip(candidates, run.validation_results, strict=True) if result.passed]

    singles = unique_among(keys.single_candidates(profiles, rows))
    for (found,) in singles:
        found.distinct = rows
    unique = singles or unique_among(keys.pair_candidates(profiles, rows))
    return [tuple(found.name for found in key) for key in unique]


def _stacked(table: DataFrame, cells: Sequence[str]) -> DataFrame:
    """A row for each cell: its ``place`` in ``cells``, and its ``value``."""
    return table.selectExpr(f"posexplode(array({', '.join(cells)})) AS (place, value)")


def _batches(columns: Sequence[Column], size: int) -> Iterator[Sequence[Column]]:
    return (columns[start : start + size] for start in range(0, len(columns), size))

"""Metrics: exact quantities of the rows in scope, as a whole or by group. Both rule forms judge these."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from sparkdq_engine.checks import comparisons, sql, values
from sparkdq_engine.checks.assessment import (
    Aggregate,
    Count,
    Distinct,
    FirstRows,
    Key,
    Measured,
    Measurement,
    Offenders,
)
from sparkdq_engine.checks.comparisons import number_literal, widened
from sparkdq_engine.checks.rows import Rows, key_names
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.values import MetricValue, Point

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_PIECE_BITS = 22
_HALF_DECIMAL = 10**19


@dataclass(frozen=True)
class NoValue:
    why: str


_EMPTY = NoValue("no value, as there are no values in scope, or too few")


@dataclass(frozen=True)
class Metric:
    measurements: tuple[Measurement, ...]
    read: Callable[[Measured], MetricValue | NoValue]
    #: One row a group, with its ``value``. A ratio has a divisor ``per``, and ``blamed`` counts offending rows.
    by_group: Callable[[Sequence[Term]], DataFrame]
    describe: Callable[[Any], str] = values.readable
    blamed: Callable[[Measured], int] = lambda _: 0
    offenders: Offenders | None = None


def holds_in_group(groups: DataFrame, threshold: Threshold) -> str:
    """Whether a row of ``Metric.by_group`` meets the threshold. A group without a value does not."""
    value = Term("value", groups.schema["value"].dataType.simpleString(), "the metric")

    def compare(op: str, bound: Point) -> str:
        if "per" in groups.columns and isinstance(bound, Fraction):
            # Multiplying out keeps the comparison exact.
            return f"{widened(value)} {op} {number_literal(bound)} * CAST(per AS DECIMAL(15,0))"
        return comparisons.compare(value, op, bound)

    return f"coalesce({threshold.as_sql(compare)}, false)"


def portable(term: Term) -> str:
    """An expression whose value reaches Python unchanged, whatever the driver's time zone."""
    if term.type == "timestamp":
        return f"date_format({term}, 'yyyy-MM-dd HH:mm:ss.SSSSSSxxx')"
    return f"CAST({term} AS STRING)" if term.is_instant or term.type == "float" else term.sql


def reading(value: Any, term: Term) -> MetricValue | NoValue:
    """The inverse of ``portable``."""
    if value is None:
        return _EMPTY
    if term.is_instant:
        return values.instant(value) or NoValue("a date outside the years 1 to 9999")
    if isinstance(value, bool) or term.family == "text":
        return value if isinstance(value, bool) else str(value)
    if (amount := values.number(value)) is not None:
        return amount
    return NoValue("NaN, as a value in scope is NaN") if math.isnan(float(value)) else float(value)


def _of_aggregate(rows: Rows, term: Term) -> Metric:
    measurement = Aggregate(portable(term))
    return Metric(
        (measurement,),
        lambda measured: reading(measured[measurement], term),
        lambda keys: rows.groups(keys, {"value": term.sql}),
    )


def count(rows: Rows, predicate: str = "true") -> Metric:
    counter = Count(rows.within(predicate))
    return Metric(
        (counter,),
        lambda measured: Fraction(measured[counter]),
        lambda keys: rows.groups(keys, {"value": f"count_if({predicate})"}),
    )


def offending(rows: Rows, predicate: str, adjective: str, reason: str) -> Metric:
    """The number of rows for which the predicate is true. They are flagged, whatever the threshold says."""
    offenders = Offenders(rows.within(predicate), reason=reason)
    return replace(
        count(rows, predicate),
        by_group=lambda keys: rows.groups(keys, dict.fromkeys(("value", "blamed"), f"count_if({predicate})")),
        describe=lambda value: f"{values.counted(int(value))} {adjective}",
        blamed=lambda measured: int(measured[offenders.count]),
        offenders=offenders,
    )


def _distinct_sql(terms: Sequence[Term]) -> str:
    return f"count(DISTINCT struct({', '.join(f'{term} AS c{index}' for index, term in enumerate(terms))}))"


def key_of(rows: Rows, terms: Sequence[Term], *, skip_nulls: bool = False) -> Key:
    present = sql.all_of(f"{term} IS NOT NULL" for term in terms) if skip_nulls else "true"
    return Key(tuple(replace(sql.groupable(term), name="") for term in terms), rows.within(present))


def distinct(rows: Rows, terms: Sequence[Term], *, skip_nulls: bool = False) -> Metric:
    key = key_of(rows, terms, skip_nulls=skip_nulls)
    in_group = f"count(DISTINCT {key.terms[0]})" if skip_nulls else _distinct_sql(key.terms)
    return Metric(
        (Distinct(key),),
        lambda measured: Fraction(measured[Distinct(key)]),
        lambda keys: rows.groups(keys, {"value": in_group}),
        describe=lambda value: values.counted(int(value), "distinct value"),
    )


def surplus(rows: Rows, terms: Sequence[Term]) -> Metric:
    """Rows minus distinct keys."""
    key = key_of(rows, terms)

    def extra(measured: Measured) -> int:
        return int(measured[rows.count] - measured[Distinct(key)])

    in_group = dict.fromkeys(("value", "blamed"), f"count(*) - {_distinct_sql(key.terms)}")
    return Metric(
        (rows.count, Distinct(key)),
        lambda measured: Fraction(extra(measured)),
        lambda keys: rows.groups(keys, in_group),
        describe=lambda value: values.counted(int(value), "duplicate"),
        blamed=extra,
    )


def as_percent(rows: Rows, metric: Metric, adjective: str) -> Metric:
    """A metric that counts blamed rows, as a percentage of all rows in scope."""

    def by_group(keys: Sequence[Term]) -> DataFrame:
        groups = metric.by_group(keys)
        return groups.selectExpr(*key_names(len(keys)), "100 * value AS value", "size AS per", "blamed", "size")

    return replace(
        metric,
        measurements=(*metric.measurements, rows.count),
        read=lambda measured: Fraction(100 * metric.blamed(measured), measured[rows.count] or 1),
        by_group=by_group,
        describe=lambda value: f"{values.percent(value)} {adjective}",
    )


def _readable(rows: Rows, term: Term, typed: Term, build: Callable[[Term], Metric]) -> Metric:
    """Builds a metric over text that is read as numbers or dates. Text that is neither leaves it without a value."""
    metric = build(typed)
    if typed is term:
        return metric
    unreadable = f"{term} IS NOT NULL AND {typed} IS NULL"
    counter = Count(rows.within(unreadable))
    noun = "date" if typed.is_instant else "number"

    def read(measured: Measured) -> MetricValue | NoValue:
        if measured[counter]:
            return NoValue(f"no value, as the text in {values.counted(measured[counter])} is not a {noun}")
        return metric.read(measured)

    def by_group(keys: Sequence[Term]) -> DataFrame:
        groups, names = metric.by_group(keys), key_names(len(keys))
        spoilt = rows.groups(keys, {"spoilt": f"count_if({unreadable})"})
        others = {name: f"max({name})" for name in groups.columns if name not in names}
        merged = groups.unionByName(spoilt, allowMissingColumns=True)
        return rows.aggregate(merged, names, others | {"value": "IF(max(spoilt) = 0, max(value), NULL)"})

    return replace(metric, measurements=(*metric.measurements, counter), read=read, by_group=by_group)


def over_numbers(rows: Rows, term: Term, build: Callable[[Term], Metric]) -> Metric:
    return _readable(rows, term, comparisons.as_number(term), build)


def extreme(rows: Rows, function: str, term: Term, *, of_dates: bool = False) -> Metric:
    """``min`` or ``max``."""

    def build(typed: Term) -> Metric:
        value = sql.only_if(rows.scope, typed)
        aggregate = f"{function}({value})"
        if typed.family == "float" and function == "min":
            # NaN sorts above every number, so the minimum alone would hide it.
            aggregate = f"IF(isnan(max({value})), max({value}), {aggregate})"
        return _of_aggregate(rows, Term(aggregate, typed.type))

    if term.is_instant or of_dates:
        return _readable(rows, term, comparisons.as_instant(term), build)
    return over_numbers(rows, term, build)


def _pieces(term: Term) -> list[tuple[str, int]]:
    """Splits a number into weighted pieces that can each be summed over 10 billion rows without overflow."""
    if bits := INTEGER_BITS.get(term.type):
        *low, top = range(0, bits, _PIECE_BITS)
        masked = [(f"shiftright({term}, {shift}) & {2**_PIECE_BITS - 1}", 2**shift) for shift in low]
        return [*masked, (f"shiftright({term}, {top})", 2**top)]
    precision, scale = term.digits
    if precision <= 28:
        return [(term.sql, 1)]
    whole = f"CAST(floor({term}) AS DECIMAL(38,0))"
    low_half = f"({whole} % {_HALF_DECIMAL}BD)"
    high_half = f"CAST(({whole} - {low_half}) / {_HALF_DECIMAL}BD AS DECIMAL(20,0))"
    return [(high_half, _HALF_DECIMAL), (low_half, 1), *([(f"pmod({term}, 1BD)", 1)] if scale else [])]


def total(rows: Rows, term: Term, *, mean: bool = False) -> Metric:
    """``sum`` or ``avg``."""

    def build(typed: Term) -> Metric:
        if typed.family == "float":
            return spark_aggregate(rows, "avg" if mean else "sum", typed, "double")
        sums = {Aggregate(f"sum({sql.only_if(rows.scope, piece)})"): weight for piece, weight in _pieces(typed)}
        present = Count(rows.within(f"{typed} IS NOT NULL"))

        def read(measured: Measured) -> MetricValue | NoValue:
            if any(measured[piece] is None for piece in sums):
                return _EMPTY
            whole = sum((Fraction(measured[piece]) * weight for piece, weight in sums.items()), Fraction())
            return whole / int(measured[present]) if mean else whole

        in_group = {"value": f"try_sum({widened(typed)})"} | ({"per": f"count({typed})"} if mean else {})
        return Metric((*sums, present) if mean else tuple(sums), read, lambda keys: rows.groups(keys, in_group))

    return over_numbers(rows, term, build)


def spark_aggregate(rows: Rows, function: str, term: Term, result_type: str) -> Metric:
    # Spark sums floats as doubles, which would turn 0.3 into 0.30000001192092896.
    value = f"CAST(CAST({term} AS STRING) AS DOUBLE)" if term.type == "float" else term.sql
    return _of_aggregate(rows, Term(f"{function}({sql.only_if(rows.scope, value)})", result_type))


def statistic(rows: Rows, function: str, term: Term) -> Metric:
    """A floating-point aggregate such as ``stddev``."""
    return over_numbers(rows, term, lambda typed: spark_aggregate(rows, function, typed, "double"))


def percentile_of(rows: Rows, frame: DataFrame, keys: Sequence[str], share: Fraction) -> DataFrame:
    """The exact percentile of a frame's column ``v``, as ``value``, between the two nearest values.

    Spark's own ``percentile`` goes through doubles and holds every value in memory; a sort can spill.
    """
    term = Term("v", frame.schema["v"].dataType.simpleString())
    partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
    tallies = rows.aggregate(frame, [*keys, "v"], {"n": "count(v)", "size": "count(*)"})
    ranked = tallies.selectExpr(
        "*",
        f"sum(n) OVER ({partition} ORDER BY v ROWS UNBOUNDED PRECEDING) AS upto",
        f"CAST(sum(n) OVER ({partition}) - 1 AS DECIMAL(15,0)) * {number_literal(share)} AS position",
    )
    low, high = (f"min(IF(upto > {end}(position), {widened(term)}, NULL))" for end in ("floor", "ceil"))
    value = f"IF({low} = {high}, {low}, {low} + ({high} - {low}) * pmod(max(position), 1BD))"
    if term.family == "float":
        value = f"CAST(IF(isnan(max(v)), max(v), {value}) AS {term.type})"
    return rows.aggregate(ranked, keys, {"value": value, "size": "sum(size)"})


def percentile(rows: Rows, term: Term, share: Fraction) -> Metric:
    def build(typed: Term) -> Metric:
        def by_group(keys: Sequence[Term]) -> DataFrame:
            names = key_names(len(keys))
            frame = rows.frame({**dict(zip(names, keys, strict=True)), "v": typed})
            return percentile_of(rows, frame, names, share)

        result = Term("value", typed.type if typed.family == "float" else "decimal")
        query = FirstRows(by_group([]).selectExpr(portable(result)))
        return Metric((query,), lambda measured: reading(measured[query][0][0], result), by_group)

    return over_numbers(rows, term, build)


def age(rows: Rows, term: Term, now: datetime) -> Metric:
    """Seconds from the newest value to now."""

    def build(typed: Term) -> Metric:
        newest = f"unix_micros(CAST(max({sql.only_if(rows.scope, typed)}) AS TIMESTAMP))"
        micros = f"CAST(unix_micros({sql.timestamp(now)}) AS DECIMAL(20,0)) - {newest}"
        return _of_aggregate(rows, Term(f"({micros}) * 0.000001BD", "decimal(28,6)"))

    metric = _readable(rows, term, comparisons.as_instant(term), build)
    return replace(
        metric,
        describe=lambda seconds: (
            f"newest value is {values.duration(abs(seconds))} {'old' if seconds >= 0 else 'ahead'}"
        ),
    )

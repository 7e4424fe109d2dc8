"""Metrics: exact quantities of the rows in scope, as a whole or by group. Both rule forms judge these."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from sparkdq_engine.checks import comparisons, numbers, sql, values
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
from sparkdq_engine.checks.numbers import number_literal, widened
from sparkdq_engine.checks.rows import Rows, key_names
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.values import MetricValue, Point
from sparkdq_engine.errors import RuleError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_PIECE_BITS = 22
_HALF_DECIMAL = 10**19


@dataclass(frozen=True)
class NoValue:
    why: str


_EMPTY = NoValue("no value, as there are no values in scope, or too few")


@dataclass(frozen=True)
class GroupValue:
    """A metric in one group, as SQL aggregates that pass over the rows out of scope."""

    value: Term
    #: For a ratio, its divisor.
    per: str | None = None
    offending_rows: str = "0"

    def meets(self, threshold: Threshold) -> str:
        """A group without a value does not."""

        def compare(op: str, bound: Point) -> str:
            if self.per and isinstance(bound, Fraction):
                # Multiplying the bound by the divisor keeps the comparison exact, where dividing would round.
                kind = f"decimal(38,{len(values.exact_text(round(bound, 18)).partition('.')[2])})"
                product = Term(f"CAST({number_literal(bound)} * CAST({self.per} AS DECIMAL(15,0)) AS {kind})", kind)
                return f" {op} ".join(map(str, numbers.comparable(self.value, product)))
            return comparisons.compare(replace(self.value, name="the metric"), op, bound)

        return f"coalesce({threshold.as_sql(compare)}, false)"


@dataclass(frozen=True)
class Metric:
    measurements: tuple[Measurement, ...]
    read: Callable[[Measured], MetricValue | NoValue]
    #: Takes the keys of the groups.
    by_group: Callable[[Sequence[Term]], GroupValue]
    describe: Callable[[Any], str] = values.readable
    offending_rows: Callable[[Measured], int] = lambda _: 0
    offenders: Offenders | None = None


def portable(term: Term) -> str:
    """An expression whose value reaches Python unchanged, whatever the driver's time zone."""
    if term.type == "timestamp":
        return f"date_format({term}, 'yyyy-MM-dd HH:mm:ss.SSSSSSxxx')"
    return f"CAST({term} AS STRING)" if term.is_instant or term.type == "float" else term.sql


def from_portable(value: Any, term: Term) -> MetricValue | NoValue:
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


def _of_aggregate(term: Term) -> Metric:
    measurement = Aggregate(portable(term))
    return Metric(
        (measurement,), lambda measured: from_portable(measured[measurement], term), lambda _: GroupValue(term)
    )


def count(rows: Rows, predicate: str = "true") -> Metric:
    counter = Count(rows.within(predicate))
    in_group = GroupValue(Term(f"count_if({counter.predicate})", "bigint"))
    return Metric((counter,), lambda measured: Fraction(measured[counter]), lambda _: in_group)


def offending(rows: Rows, predicate: str, adjective: str, reason: str) -> Metric:
    """The number of rows for which the predicate is true. They are flagged, whatever the threshold says."""
    offenders = Offenders(rows.within(predicate), reason=reason)
    in_group = f"count_if({offenders.predicate})"
    return replace(
        count(rows, predicate),
        by_group=lambda _: GroupValue(Term(in_group, "bigint"), offending_rows=in_group),
        describe=lambda value: f"{values.counted(int(value))} {adjective}",
        offending_rows=lambda measured: int(measured[offenders.count]),
        offenders=offenders,
    )


def _distinct_in_group(key: Key) -> str:
    fields = ", ".join(f"{term} AS c{index}" for index, term in enumerate(key.terms))
    return f"count(DISTINCT {sql.only_if(key.scope, f'struct({fields})')})"


def key_of(rows: Rows, terms: Sequence[Term], *, skip_nulls: bool = False) -> Key:
    present = sql.all_of(f"{term} IS NOT NULL" for term in terms) if skip_nulls else "true"
    return Key(rows.group_keys(terms), rows.within(present))


def distinct(rows: Rows, terms: Sequence[Term], *, skip_nulls: bool = False) -> Metric:
    key = key_of(rows, terms, skip_nulls=skip_nulls)
    return Metric(
        (Distinct(key),),
        lambda measured: Fraction(measured[Distinct(key)]),
        lambda _: GroupValue(Term(_distinct_in_group(key), "bigint")),
        describe=lambda value: values.counted(int(value), "distinct value"),
    )


def surplus(rows: Rows, terms: Sequence[Term]) -> Metric:
    """Rows minus distinct keys."""
    key = key_of(rows, terms)

    def extra(measured: Measured) -> int:
        return int(measured[rows.count] - measured[Distinct(key)])

    in_group = f"({rows.group_size} - {_distinct_in_group(key)})"
    return Metric(
        (rows.count, Distinct(key)),
        lambda measured: Fraction(extra(measured)),
        lambda _: GroupValue(Term(in_group, "bigint"), offending_rows=in_group),
        describe=lambda value: values.counted(int(value), "duplicate"),
        offending_rows=extra,
    )


def as_percent(rows: Rows, metric: Metric, adjective: str) -> Metric:
    """A metric that counts offending rows, as a percentage of all rows in scope."""

    def by_group(keys: Sequence[Term]) -> GroupValue:
        group = metric.by_group(keys)
        return replace(group, value=Term(f"(100 * {group.value})", "bigint"), per=rows.group_size)

    return replace(
        metric,
        measurements=(*metric.measurements, rows.count),
        read=lambda measured: Fraction(100 * metric.offending_rows(measured), measured[rows.count] or 1),
        by_group=by_group,
        describe=lambda value: f"{values.percent(value)} {adjective}",
    )


def _unless_unreadable(rows: Rows, text: Term, typed: Term, metric: Metric) -> Metric:
    """Text that cannot be read as ``typed``, a number or a date, leaves a metric over it without a value."""
    unreadable = Count(rows.within(f"{text} IS NOT NULL AND {typed} IS NULL"))
    noun = "date" if typed.is_instant else "number"

    def read(measured: Measured) -> MetricValue | NoValue:
        if measured[unreadable]:
            return NoValue(f"no value, as the text in {values.counted(measured[unreadable])} is not a {noun}")
        return metric.read(measured)

    def by_group(keys: Sequence[Term]) -> GroupValue:
        group = metric.by_group(keys)
        value = sql.only_if(f"count_if({unreadable.predicate}) = 0", group.value)
        return replace(group, value=Term(value, group.value.type))

    return replace(metric, measurements=(*metric.measurements, unreadable), read=read, by_group=by_group)


def _over_instants(rows: Rows, term: Term, build: Callable[[Term], Metric]) -> Metric:
    typed = comparisons.as_instant(term)
    return build(term) if typed is term else _unless_unreadable(rows, term, typed, build(typed))


def _over_decimals(rows: Rows, term: Term, build: Callable[[Term], Metric]) -> Metric:
    """Text is read as decimals, and a number that they cannot hold is the rule's error."""
    typed = numbers.as_number(term, or_stop=True)
    return build(term) if typed is term else _unless_unreadable(rows, term, typed, build(typed))


def _over_numbers(rows: Rows, term: Term, build: Callable[[Term], Metric]) -> Metric:
    """Text is read as decimals. If it has numbers such as ``1e-20``, and none too long for that, as doubles."""
    if term.family != "text":
        return _over_decimals(rows, term, build)
    double = numbers.as_double(term)
    exact, rough = build(numbers.as_number(term)), build(double)
    digits = f"btrim(regexp_replace({term}, {sql.text('[eE].*|[^0-9]')}, ''), '0')"
    overflows = f"abs({double}) = double('Infinity') OR ({double} = 0 AND {digits} != '')"
    beyond_decimal = Count(rows.within(numbers.beyond_decimal(term)))
    beyond_double = Count(rows.within(f"length({digits}) > 17 OR {overflows}"))

    def read(measured: Measured) -> MetricValue | NoValue:
        if measured[beyond_decimal] and measured[beyond_double]:
            raise RuleError(numbers.too_many_digits(term))
        return (rough if measured[beyond_decimal] else exact).read(measured)

    measurements = (*exact.measurements, *rough.measurements, beyond_decimal, beyond_double)
    in_group = build(numbers.as_number(term, or_stop=True)).by_group
    return _unless_unreadable(rows, term, double, Metric(measurements, read, in_group))


def extreme(rows: Rows, function: str, term: Term, *, of_dates: bool = False) -> Metric:
    """``min`` or ``max``."""

    def build(typed: Term) -> Metric:
        value = sql.only_if(rows.scope, typed)
        aggregate = f"{function}({value})"
        if typed.family == "float" and function == "min":
            # NaN sorts above every number, so the minimum alone would hide it.
            aggregate = f"IF(isnan(max({value})), max({value}), {aggregate})"
        return _of_aggregate(Term(aggregate, typed.type))

    return (_over_instants if term.is_instant or of_dates else _over_numbers)(rows, term, build)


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

        precision, scale = (20, 0) if typed.type in INTEGER_BITS else typed.digits
        sum_type = f"decimal({min(precision + 10, 38)},{scale})"
        group_sum = Term(f"try_sum({sql.only_if(rows.scope, widened(typed))})", sum_type)
        in_group = GroupValue(group_sum, per=f"count_if({present.predicate})" if mean else None)
        return Metric((*sums, present) if mean else tuple(sums), read, lambda _: in_group)

    return _over_numbers(rows, term, build)


def spark_aggregate(rows: Rows, function: str, term: Term, result_type: str) -> Metric:
    value = numbers.as_double(term) if term.type == "float" else term
    return _of_aggregate(Term(f"{function}({sql.only_if(rows.scope, value)})", result_type))


def statistic(rows: Rows, function: str, term: Term) -> Metric:
    """A floating-point aggregate such as ``stddev``."""
    return _over_numbers(rows, term, lambda typed: spark_aggregate(rows, function, typed, "double"))


def percentile_of(rows: Rows, frame: DataFrame, keys: Sequence[str], share: Fraction) -> DataFrame:
    """The exact percentile of a frame's column ``v``, as ``value``, between the two nearest values.

    Spark's own ``percentile`` goes through doubles and holds every value in memory; a sort can spill.
    """
    term = Term("v", frame.schema["v"].dataType.simpleString())
    partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
    tallies = rows.aggregate(frame, [*keys, "v"], {"n": "count(v)"})
    ranked = tallies.selectExpr(
        "*",
        f"sum(n) OVER ({partition} ORDER BY v ROWS UNBOUNDED PRECEDING) AS upto",
        f"CAST(sum(n) OVER ({partition}) - 1 AS DECIMAL(15,0)) * {number_literal(share)} AS position",
    )
    low, high = (f"min(IF(upto > {end}(position), {widened(term)}, NULL))" for end in ("floor", "ceil"))
    value = f"IF({low} = {high}, {low}, {low} + ({high} - {low}) * pmod(max(position), 1BD))"
    if term.family == "float":
        value = f"CAST(IF(isnan(max(v)), max(v), {value}) AS {term.type})"
    return rows.aggregate(ranked, keys, {"value": value})


def percentile(rows: Rows, term: Term, share: Fraction) -> Metric:
    def build(typed: Term) -> Metric:
        def percentiles(keys: Sequence[Term]) -> DataFrame:
            names = key_names(len(keys))
            frame = rows.frame({**dict(zip(names, map(sql.groupable, keys), strict=True)), "v": typed})
            return percentile_of(rows, frame, names, share)

        def by_group(keys: Sequence[Term]) -> GroupValue:
            # No aggregate function is exact, so each row is given its group's percentile.
            frame = percentiles(keys)
            return GroupValue(
                Term(f"max({rows.lookup(frame, keys)}.value)", frame.schema["value"].dataType.simpleString())
            )

        result = Term("value", typed.type if typed.family == "float" else "decimal")
        query = FirstRows(percentiles([]).selectExpr(portable(result)))
        return Metric((query,), lambda measured: from_portable(measured[query][0][0], result), by_group)

    return _over_decimals(rows, term, build)


def age(rows: Rows, term: Term, now: datetime) -> Metric:
    """Seconds from the newest value to now."""

    def build(typed: Term) -> Metric:
        newest = f"unix_micros(CAST(max({sql.only_if(rows.scope, typed)}) AS TIMESTAMP))"
        micros = f"CAST(unix_micros({sql.timestamp(now)}) AS DECIMAL(20,0)) - {newest}"
        return _of_aggregate(Term(f"({micros}) * 0.000001BD", "decimal(28,6)"))

    metric = _over_instants(rows, term, build)
    return replace(
        metric,
        describe=lambda seconds: (
            f"newest value is {values.duration(abs(seconds))} {'old' if seconds >= 0 else 'ahead'}"
        ),
    )

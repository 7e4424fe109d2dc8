"""Dataset functions that hold an aggregate against a limit."""

from __future__ import annotations

from fractions import Fraction
from typing import Annotated, TypeAlias

from sparkdq_engine.checks import comparisons, metrics, numbers, sql, values
from sparkdq_engine.checks.arguments import (
    AggregateParameters,
    ColumnName,
    Limit,
    Margin,
    MaybeColumns,
    RelativeMargin,
    choice,
)
from sparkdq_engine.checks.assessment import Aggregate, Assessment, Measured, Offenders, Verdict, pass_if
from sparkdq_engine.checks.check_form.bounds import equality
from sparkdq_engine.checks.limits import operand, shown
from sparkdq_engine.checks.metrics import Metric, NoValue
from sparkdq_engine.checks.registry import Arguments, dataset_function
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.values import Point
from sparkdq_engine.errors import RuleError

_STATISTICS = ("stddev", "std", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop", "skewness", "kurtosis")
_OTHERS = {
    **dict.fromkeys(("count_if", "approx_count_distinct", "bit_and", "bit_or", "bit_xor"), "bigint"),
    **dict.fromkeys(("bool_and", "bool_or", "every", "any", "some"), "boolean"),
}
_EXACT = ("count", "count_distinct", "sum", "avg", "min", "max", "median", "percentile")
_SPELLINGS = {
    "mean": "avg",
    "try_avg": "avg",
    "try_sum": "sum",
    "approx_percentile": "percentile",
    "percentile_approx": "percentile",
}
AggregateType: TypeAlias = Annotated[str, choice((*_EXACT, *_STATISTICS, *_OTHERS), _SPELLINGS)]


def _review(arguments: Arguments) -> None:
    function = arguments.get("aggr_type", "count")
    if (function == "percentile") != ("percentile" in arguments.get("aggr_params", {})):
        raise ValueError("aggr_type percentile and aggr_params: {percentile: ...} go together")
    if isinstance(arguments["column"], str) and arguments["column"] == "*" and function not in _EXACT[:2]:
        raise ValueError('the column "*" is only for count and count_distinct')


def _metric(
    rows: Rows, column: ColumnName, function: str, parameters: AggregateParameters | None, dates: bool
) -> Metric:
    if isinstance(column, str) and column == "*":
        return metrics.count(rows) if function == "count" else metrics.distinct(rows, rows.columns)
    term = rows.column(column)
    if function == "count":
        return metrics.count(rows, f"{term} IS NOT NULL")
    if function == "count_distinct":
        return metrics.distinct(rows, [term], skip_nulls=True)
    if function in ("sum", "avg"):
        return metrics.total(rows, term, mean=function == "avg")
    if function in ("min", "max"):
        return metrics.extreme(rows, function, term, of_dates=dates)
    if function in ("median", "percentile"):
        return metrics.percentile(rows, term, (parameters or {}).get("percentile", Fraction(1, 2)))
    if function in _STATISTICS:
        return metrics.statistic(rows, function, term)
    return metrics.spark_aggregate(rows, function, term, _OTHERS[function])


def _threshold(op: str, bound: Point, absolute: Fraction | None, relative: Fraction | None) -> Threshold:
    if not (absolute or relative) or not isinstance(bound, Fraction):
        return Threshold("", ((op, bound),))
    low, high = comparisons.tolerated(bound, absolute, relative)
    ends = ((">=", low), ("<=", high)) if op == "=" else (("<", low), (">", high))
    return Threshold("", ends, either=op != "=")


def _assess(
    rows: Rows,
    op: str,
    column: ColumnName,
    limit: Limit,
    function: str,
    group_by: MaybeColumns | None,
    parameters: AggregateParameters | None,
    absolute: Fraction | None = None,
    relative: Fraction | None = None,
) -> Assessment:
    other = operand(rows, limit)
    bound = Fraction(other) if isinstance(other, bool) else values.point(other)
    dates = other.is_instant if isinstance(other, Term) else values.instant(bound) is not None
    metric = _metric(rows, column, function, parameters, dates)
    keys = [rows.column(name) for name in group_by or ()]
    required = f"{function} must be {op} {shown(limit)}" + (" in each group" if keys else "")
    if bound is not None and keys:
        return _by_group(rows, metric, keys, _threshold(op, bound, absolute, relative), required)
    if bound is None and not isinstance(other, Term):
        raise RuleError("the limit is not a number, a date or a timestamp")
    constant = rows.constant(limit) if bound is None and isinstance(limit, str) and not keys else None
    if bound is None and not constant:
        return _by_row(rows, metric, keys, op, limit, (absolute, relative), required)
    computed = Aggregate(metrics.portable(constant) if constant else "0")

    def judge(measured: Measured) -> Verdict:
        value, size = metric.read(measured), measured[rows.count]
        if isinstance(value, NoValue):
            return Verdict("fail", value.why, failed_count=size)
        point = values.point(metrics.from_portable(measured[computed], constant)) if constant else bound
        if point is None:
            raise RuleError("the limit has no value")
        holds = _threshold(op, point, absolute, relative).holds(value)
        return Verdict(pass_if(holds), values.readable(value), value, size)

    return Assessment(required, (*metric.measurements, *([computed] if constant else [])), judge, rows.all_if_broken())


def _by_group(rows: Rows, metric: Metric, keys: list[Term], threshold: Threshold, required: str) -> Assessment:
    broken = f"NOT {metric.by_group(keys).meets(threshold)}"
    tallies = rows.over_groups(keys), rows.over_groups(keys, broken), rows.over_groups(keys, broken, rows.group_size)

    def judge(measured: Measured) -> Verdict:
        total, failures, size = (measured[tally] for tally in tallies)
        found = f"broken in {failures:,} of {values.counted(total, 'group')}"
        return Verdict(pass_if(not failures), found, failed_count=size, failed_groups=failures)

    flagged = Offenders(rows.in_group_where(keys, broken), counter=tallies[2], only_if_broken=True)
    return Assessment(required, tallies, judge, flagged)


def _by_row(
    rows: Rows,
    metric: Metric,
    keys: list[Term],
    op: str,
    limit: Limit,
    margins: tuple[Fraction | None, Fraction | None],
    required: str,
) -> Assessment:
    """The limit depends on the row, so each row compares its group's aggregate with its own limit."""
    group = metric.by_group(keys)
    groups = rows.groups(
        keys, {"aggregate": f"try_divide({group.value}, {group.per})" if group.per else group.value.sql}
    )
    value = Term(f"{rows.lookup(groups, keys)}.aggregate", groups.schema["aggregate"].dataType.simpleString())
    offends = f"{value} IS NULL OR NOT ({equality(rows, value, op, limit, *margins)})"
    return Assessment(required, offenders=Offenders(rows.within(offends)))


@dataset_function(_review)
def is_aggr_not_greater_than(
    rows: Rows,
    /,
    column: ColumnName,
    limit: Limit,
    aggr_type: AggregateType = "count",
    group_by: MaybeColumns | None = None,
    aggr_params: AggregateParameters | None = None,
) -> Assessment:
    """The aggregate is at most the limit."""
    return _assess(rows, "<=", column, limit, aggr_type, group_by, aggr_params)


@dataset_function(_review)
def is_aggr_not_less_than(
    rows: Rows,
    /,
    column: ColumnName,
    limit: Limit,
    aggr_type: AggregateType = "count",
    group_by: MaybeColumns | None = None,
    aggr_params: AggregateParameters | None = None,
) -> Assessment:
    """The aggregate is at least the limit."""
    return _assess(rows, ">=", column, limit, aggr_type, group_by, aggr_params)


@dataset_function(_review)
def is_aggr_equal(
    rows: Rows,
    /,
    column: ColumnName,
    limit: Limit,
    aggr_type: AggregateType = "count",
    group_by: MaybeColumns | None = None,
    aggr_params: AggregateParameters | None = None,
    abs_tolerance: Margin | None = None,
    rel_tolerance: RelativeMargin | None = None,
) -> Assessment:
    """The aggregate equals the limit, within the tolerances."""
    return _assess(rows, "=", column, limit, aggr_type, group_by, aggr_params, abs_tolerance, rel_tolerance)


@dataset_function(_review)
def is_aggr_not_equal(
    rows: Rows,
    /,
    column: ColumnName,
    limit: Limit,
    aggr_type: AggregateType = "count",
    group_by: MaybeColumns | None = None,
    aggr_params: AggregateParameters | None = None,
    abs_tolerance: Margin | None = None,
    rel_tolerance: RelativeMargin | None = None,
) -> Assessment:
    """The aggregate differs from the limit by more than the tolerances."""
    return _assess(rows, "!=", column, limit, aggr_type, group_by, aggr_params, abs_tolerance, rel_tolerance)


@dataset_function()
def has_no_outliers(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value lies within 3.5 median absolute deviations of the median."""
    term = rows.column(column)
    typed = numbers.as_number(term, or_stop=True)
    value = f"nanvl({typed}, NULL)" if typed.family == "float" else numbers.widened(typed)
    half = Fraction(1, 2)
    values_in_scope = rows.frame({"v": value})
    centre = metrics.percentile_of(rows, values_in_scope, [], half).selectExpr("value AS centre")
    deviations = values_in_scope.crossJoin(centre.hint("broadcast")).selectExpr("abs(v - centre) AS v")
    spread = metrics.percentile_of(rows, deviations, [], half).selectExpr("value AS spread")
    usual = rows.lookup(spread.crossJoin(centre.hint("broadcast")), [])
    far = f"coalesce(abs({value} - {usual}.centre) > 3.5BD * {usual}.spread, true)"
    return rows.reject(sql.all_of([f"{term} IS NOT NULL", far]), "must be within 3.5 deviations of the median")

"""Type-form rules that measure something and hold it against thresholds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import wraps
from typing import Any

from sparkdq_engine.checks import metrics, predicates, sql, values
from sparkdq_engine.checks.arguments import (
    Bound,
    ColumnName,
    Columns,
    FormatName,
    Items,
    MaybeColumns,
    MaybeItems,
    Natural,
    Pattern,
)
from sparkdq_engine.checks.comparisons import between, is_in
from sparkdq_engine.checks.limits import ordered, range_text, shown
from sparkdq_engine.checks.metrics import Metric
from sparkdq_engine.checks.registry import Arguments, FlagsRows, Function, Review, rule_type
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.type_form.grading import against_thresholds, review_thresholds, thresholds_of


def metric_rule(
    *names: str,
    flags_rows: FlagsRows = "none",
    reviews: tuple[Review, ...] = (),
    durations: bool = False,
    dates: bool = False,
) -> Callable[[Function], Function]:
    def review_units(arguments: Arguments) -> None:
        for threshold in thresholds_of(arguments):
            if threshold.has_duration and not durations:
                raise ValueError(f"{threshold.text!r}: a duration is only for freshness")
            if threshold.has_date and not dates:
                raise ValueError(f"{threshold.text!r}: a date is only for min and max")

    reviews = (*reviews, review_thresholds, review_units)
    return rule_type(*names, flags_rows=flags_rows, reviews=reviews, finish=against_thresholds)


def with_percent(adjective: str, **traits: Any) -> Callable[[Function], Function]:
    """Registers a ``*_count`` metric, and its ``*_percent`` twin."""

    def register(function: Function) -> Function:
        @wraps(function)
        def percent(rows: Rows, /, **arguments: Any) -> Metric:
            return metrics.as_percent(rows, function(rows, **arguments), adjective)

        percent.__doc__ = f"`{function.__name__}` as a percentage of the rows in scope."
        metric_rule(function.__name__, **traits)(function)
        metric_rule(function.__name__.replace("_count", "_percent"), **traits)(percent)
        return function

    return register


def _bounds_as_threshold(arguments: Arguments) -> None:
    if arguments.keys() & {"min", "max"} and arguments.keys() & {"must_be", "compare_to"}:
        raise ValueError("takes min and max, or must_be and compare_to, not both")
    low, high = arguments.get("min", 0), arguments.get("max")
    if "min" in arguments or high is not None or not (thresholds_of(arguments) or "compare_to" in arguments):
        arguments["must_be"] = Threshold.parse(f">= {low}" if high is None else f"between {low} and {high}")


@metric_rule(reviews=(ordered("min", "max"), _bounds_as_threshold))
def row_count(rows: Rows, /, min: Natural = 0, max: Natural | None = None) -> Metric:
    """The number of rows. `min` and `max` are a short way to write `must_be`."""
    return replace(metrics.count(rows), describe=lambda value: values.counted(int(value)))


def _key_terms(rows: Rows, columns: MaybeColumns | None) -> list[Term]:
    return [rows.column(name) for name in columns] if columns else list(rows.columns)


@metric_rule()
def distinct_count(rows: Rows, /, columns: MaybeColumns | None = None) -> Metric:
    """The number of different values of the columns together, or of whole rows. Null is a value."""
    return metrics.distinct(rows, _key_terms(rows, columns))


@with_percent("duplicates")
def duplicate_count(rows: Rows, /, columns: MaybeColumns | None = None) -> Metric:
    """Rows minus distinct keys. With no columns, the key is the whole row."""
    return metrics.surplus(rows, _key_terms(rows, columns))


def _missing(term: Term, missing_values: MaybeItems | None) -> str:
    return sql.any_of([predicates.is_null(term), is_in(term, missing_values) if missing_values else "false"])


@with_percent("missing", flags_rows="some")
def missing_count(rows: Rows, /, columns: Columns, missing_values: MaybeItems | None = None) -> Metric:
    """The rows in which a column is null or one of `missing_values`. They are invalid even when the threshold holds."""
    missing = rows.any_value(columns, lambda term: _missing(term, missing_values))
    return metrics.offending(rows, missing, "missing", f"{shown(columns)} must not be missing")


def _needs_validity_key(arguments: Arguments) -> None:
    if not any(name.startswith(("valid_", "invalid_")) for name in arguments):
        raise ValueError("needs a validity key, such as valid_values, valid_format, valid_regex or valid_min")


_VALIDITY_REVIEWS = (
    _needs_validity_key,
    ordered("valid_min", "valid_max"),
    ordered("valid_min_length", "valid_max_length"),
)


@with_percent("invalid", flags_rows="some", reviews=_VALIDITY_REVIEWS)
def invalid_count(
    rows: Rows,
    /,
    columns: Columns,
    valid_values: Items | None = None,
    invalid_values: Items | None = None,
    valid_format: FormatName | None = None,
    valid_regex: Pattern | None = None,
    valid_min: Bound | None = None,
    valid_max: Bound | None = None,
    valid_length: Natural | None = None,
    valid_min_length: Natural | None = None,
    valid_max_length: Natural | None = None,
    missing_values: MaybeItems | None = None,
) -> Metric:
    """The rows with a value that is not missing and breaks any validity key. They are invalid even when the
    threshold holds."""

    def demands(term: Term) -> dict[str, str]:
        length = Term(f"length({sql.as_text(term)})", "int")
        found = {}
        if valid_values:
            found[f"be one of {shown(valid_values)}"] = is_in(term, valid_values)
        if invalid_values:
            found[f"be none of {shown(invalid_values)}"] = f"NOT ({is_in(term, invalid_values)})"
        if valid_format:
            found[f"have the format {valid_format}"] = predicates.has_format(term, valid_format)
        if valid_regex is not None:
            found[f"match {valid_regex}"] = predicates.contains_match(rows, term, valid_regex)
        if valid_min is not None or valid_max is not None:
            found[f"be {range_text(valid_min, valid_max)}"] = between(term, valid_min, valid_max)
        for ends in ((valid_length, valid_length), (valid_min_length, valid_max_length)):
            if ends != (None, None):
                low, high = (None if end is None else Fraction(end) for end in ends)
                found[f"have a length {f'of {low}' if low == high else range_text(low, high)}"] = between(
                    length, low, high
                )
        return found

    invalid = rows.any_value(
        columns, lambda term: f"NOT ({_missing(term, missing_values)}) AND NOT ({sql.all_of(demands(term).values())})"
    )
    demanded = " and ".join(demands(rows.column(columns[0], elements=True)))
    return metrics.offending(rows, invalid, "invalid", f"{shown(columns)} must {demanded}")


def _note_dates(arguments: Arguments) -> None:
    arguments["of_dates"] = any(threshold.has_date for threshold in thresholds_of(arguments))


@metric_rule("min", dates=True, reviews=(_note_dates,))
def minimum(rows: Rows, /, column: ColumnName, *, of_dates: bool = False) -> Metric:
    """The least number, date or timestamp."""
    return metrics.extreme(rows, "min", rows.column(column), of_dates=of_dates)


@metric_rule("max", dates=True, reviews=(_note_dates,))
def maximum(rows: Rows, /, column: ColumnName, *, of_dates: bool = False) -> Metric:
    """The greatest number, date or timestamp."""
    return metrics.extreme(rows, "max", rows.column(column), of_dates=of_dates)


@metric_rule("avg", "mean")
def average(rows: Rows, /, column: ColumnName) -> Metric:
    """The mean of the values."""
    return metrics.total(rows, rows.column(column), mean=True)


@metric_rule("sum")
def total(rows: Rows, /, column: ColumnName) -> Metric:
    """The sum of the values."""
    return metrics.total(rows, rows.column(column))


@metric_rule()
def stddev(rows: Rows, /, column: ColumnName) -> Metric:
    """The sample standard deviation."""
    return metrics.statistic(rows, "stddev", rows.column(column))


@metric_rule(durations=True)
def freshness(rows: Rows, /, column: ColumnName) -> Metric:
    """Seconds from the newest value to `now`. A date means midnight in the session's zone."""
    return metrics.age(rows, rows.column(column), rows.now)

"""Row functions that compare a value with limits."""

from __future__ import annotations

from fractions import Fraction

from sparkdq_engine.checks import comparisons, values
from sparkdq_engine.checks.arguments import ColumnName, Limit, Margin, RelativeMargin
from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.comparisons import between, compare, outside
from sparkdq_engine.checks.limits import operand, optional_operand, ordered, range_text, shown
from sparkdq_engine.checks.registry import at_least_one, row_function
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import RuleError

_RANGE_REVIEWS = (at_least_one("min_limit", "max_limit"), ordered("min_limit", "max_limit"))


@row_function(*_RANGE_REVIEWS)
def is_in_range(
    rows: Rows, /, column: ColumnName, min_limit: Limit | None = None, max_limit: Limit | None = None
) -> Assessment:
    """The value lies within the limits, which are inclusive."""
    low, high = optional_operand(rows, min_limit), optional_operand(rows, max_limit)
    return rows.demand(between(rows.column(column), low, high), f"must be {range_text(min_limit, max_limit)}")


@row_function(*_RANGE_REVIEWS)
def is_not_in_range(
    rows: Rows, /, column: ColumnName, min_limit: Limit | None = None, max_limit: Limit | None = None
) -> Assessment:
    """The value lies outside the limits, which are inclusive."""
    beyond = outside(rows.column(column), optional_operand(rows, min_limit), optional_operand(rows, max_limit))
    return rows.demand(beyond, f"must not be {range_text(min_limit, max_limit)}")


@row_function()
def is_not_less_than(rows: Rows, /, column: ColumnName, limit: Limit) -> Assessment:
    """The value is at least the limit."""
    return is_in_range(rows, column, min_limit=limit)


@row_function()
def is_not_greater_than(rows: Rows, /, column: ColumnName, limit: Limit) -> Assessment:
    """The value is at most the limit."""
    return is_in_range(rows, column, max_limit=limit)


@row_function()
def is_latitude(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value is a number from -90 to 90."""
    return is_in_range(rows, column, -90, 90)


@row_function()
def is_longitude(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value is a number from -180 to 180."""
    return is_in_range(rows, column, -180, 180)


def equality(
    rows: Rows, term: Term, op: str, value: Limit, absolute: Fraction | None, relative: Fraction | None
) -> str:
    """``=`` or ``!=``, within the tolerances."""
    inexact = bool(absolute or relative)
    other = operand(rows, value, prefer_text=term.family == "text" and not inexact)
    if not inexact:
        return compare(term, op, other)
    if isinstance(other, Term):
        close = comparisons.close_to(term, other, absolute, relative)
        return close if op == "=" else f"NOT ({close}) AND {compare(term, op, other)}"
    if (amount := values.number(other)) is None:
        raise RuleError("a tolerance needs a value that is a number")
    return (between if op == "=" else outside)(term, *comparisons.tolerated(amount, absolute, relative))


@row_function()
def is_equal_to(
    rows: Rows,
    /,
    column: ColumnName,
    value: Limit,
    abs_tolerance: Margin | None = None,
    rel_tolerance: RelativeMargin | None = None,
) -> Assessment:
    """The value equals `value`, within `abs_tolerance`, or within `rel_tolerance` times the larger of the two."""
    equal = equality(rows, rows.column(column), "=", value, abs_tolerance, rel_tolerance)
    return rows.demand(equal, f"must equal {shown(value)}")


@row_function()
def is_not_equal_to(
    rows: Rows,
    /,
    column: ColumnName,
    value: Limit,
    abs_tolerance: Margin | None = None,
    rel_tolerance: RelativeMargin | None = None,
) -> Assessment:
    """The value differs from `value` by more than the tolerances."""
    different = equality(rows, rows.column(column), "!=", value, abs_tolerance, rel_tolerance)
    return rows.demand(different, f"must not equal {shown(value)}")

"""Row functions about nulls, empty values and lists of values."""

from __future__ import annotations

from sparkdq_engine.checks import predicates, sql
from sparkdq_engine.checks.arguments import ColumnName, Items
from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.comparisons import is_in
from sparkdq_engine.checks.limits import list_items, shown
from sparkdq_engine.checks.registry import row_function
from sparkdq_engine.checks.rows import Rows


def _empty(rows: Rows, column: ColumnName, trim_strings: bool) -> str:
    text = sql.as_text(rows.column(column))
    return sql.matches(text, r"\s*") if trim_strings else f"{text} = ''"


@row_function()
def is_not_null(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value is not null."""
    return rows.reject(predicates.is_null(rows.column(column)), "must not be null")


@row_function()
def is_null(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value is null."""
    return rows.demand(predicates.is_null(rows.column(column)), "must be null")


@row_function()
def is_not_empty(rows: Rows, /, column: ColumnName, trim_strings: bool = False) -> Assessment:
    """The value is not the empty string."""
    return rows.reject(_empty(rows, column, trim_strings), "must not be empty")


@row_function()
def is_empty(rows: Rows, /, column: ColumnName, trim_strings: bool = False) -> Assessment:
    """The value is the empty string."""
    return rows.demand(_empty(rows, column, trim_strings), "must be empty")


@row_function()
def is_not_null_and_not_empty(rows: Rows, /, column: ColumnName, trim_strings: bool = False) -> Assessment:
    """The value is neither null nor the empty string."""
    return rows.reject(f"coalesce({_empty(rows, column, trim_strings)}, true)", "must not be null or empty")


@row_function()
def is_null_or_empty(rows: Rows, /, column: ColumnName, trim_strings: bool = False) -> Assessment:
    """The value is null or the empty string."""
    return rows.demand(_empty(rows, column, trim_strings), "must be null or empty")


@row_function()
def is_not_null_and_not_empty_array(rows: Rows, /, column: ColumnName) -> Assessment:
    """The array has at least one element."""
    array = rows.column(column)
    return rows.reject(f"{array} IS NULL OR size({array}) = 0", "must not be null or an empty array")


@row_function()
def is_in_list(rows: Rows, /, column: ColumnName, allowed: Items, case_sensitive: bool = True) -> Assessment:
    """The value is one of `allowed`."""
    listed = is_in(rows.column(column), list_items(allowed), case_sensitive)
    return rows.demand(listed, f"must be one of {shown(allowed)}")


@row_function()
def is_not_null_and_is_in_list(
    rows: Rows, /, column: ColumnName, allowed: Items, case_sensitive: bool = True
) -> Assessment:
    """The value is not null, and is one of `allowed`."""
    listed = is_in(rows.column(column), list_items(allowed), case_sensitive)
    return rows.demand(f"coalesce({listed}, false)", f"must not be null, and be one of {shown(allowed)}")


@row_function()
def is_not_in_list(rows: Rows, /, column: ColumnName, forbidden: Items, case_sensitive: bool = True) -> Assessment:
    """The value is none of `forbidden`."""
    listed = is_in(rows.column(column), list_items(forbidden), case_sensitive)
    return rows.reject(listed, f"must be none of {shown(forbidden)}")

"""Type-form rules that one bad row breaks."""

from __future__ import annotations

from sparkdq_engine.checks import predicates, sql
from sparkdq_engine.checks.arguments import Bound, Columns, Pattern
from sparkdq_engine.checks.assessment import Assessment, Offenders
from sparkdq_engine.checks.comparisons import between
from sparkdq_engine.checks.limits import ordered, range_text
from sparkdq_engine.checks.registry import at_least_one, rule_type
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT, Rows


@rule_type(flags_rows="each")
def not_null(rows: Rows, /, columns: Columns) -> Assessment:
    """No listed column is null."""
    return rows.reject(rows.any_value(columns, predicates.is_null), "must not be null")


@rule_type(flags_rows="each")
def unique(rows: Rows, /, columns: Columns) -> Assessment:
    """The columns together are a unique key. Nulls equal each other, and every copy offends."""
    return predicates.unique_key(rows, columns, skip_nulls=False)


@rule_type(
    "range", flags_rows="each", reviews=(at_least_one("min", "max"), ordered("min", "max")), coded=("min", "max")
)
def in_range(rows: Rows, /, columns: Columns, min: Bound | None = None, max: Bound | None = None) -> Assessment:
    """Values lie within the bounds, which are inclusive. Null passes."""
    beyond = rows.any_value(columns, lambda term: f"NOT ({between(term, min, max)})")
    return rows.reject(beyond, f"must be {range_text(min, max)}")


@rule_type(flags_rows="each", coded=("pattern",))
def regex(rows: Rows, /, columns: Columns, pattern: Pattern) -> Assessment:
    """Values hold a match of the pattern. Null fails."""
    unmatched = rows.any_value(
        columns, lambda term: f"NOT coalesce({predicates.contains_match(rows, term, pattern)}, false)"
    )
    return rows.reject(unmatched, f"must match {pattern}")


@rule_type(flags_rows="each")
def malformed_rows(rows: Rows, /) -> Assessment:
    """Every CSV or JSON line could be read whole. Always in force: list it only to give it a tolerance."""
    required = "must have the header's fields and the schema's types"
    if not rows.find(RAW_TEXT):
        return rows.reject("false", required)
    unrepaired = sql.text(f"was malformed when first read; once it is repaired, set {RAW_TEXT} to null")
    reason = f"coalesce({MALFORMED_REASON}, {unrepaired})" if rows.find(MALFORMED_REASON) else unrepaired
    return Assessment(required, offenders=Offenders(rows.within(f"{RAW_TEXT} IS NOT NULL"), reason_sql=reason))

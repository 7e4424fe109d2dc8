"""Meanings that both rule forms share."""

from __future__ import annotations

from fractions import Fraction

from sparkdq_engine.checks import metrics, sql
from sparkdq_engine.checks.arguments import Columns
from sparkdq_engine.checks.assessment import Assessment, Bounds, Offenders, Repeats
from sparkdq_engine.checks.comparisons import Operand, between
from sparkdq_engine.checks.formats import matches_format
from sparkdq_engine.checks.patterns import faster
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import RuleError


def is_null(term: Term) -> str:
    return f"{term} IS NULL"


def contains_match(term: Term, pattern: str) -> str:
    return f"{sql.as_text(term)} RLIKE {sql.text(faster(pattern))}"


def has_format(term: Term, name: str) -> str:
    return matches_format(name, sql.as_text(term).sql)


def within_bounds(
    rows: Rows, terms: list[Term], low: Operand | None, high: Operand | None, required: str
) -> Assessment:
    beyond = rows.within(f"NOT ({sql.all_of(between(term, low, high) for term in terms)})")
    if (
        len(terms) == 1
        and rows.scope == "true"
        and isinstance(low, Fraction | None)
        and isinstance(high, Fraction | None)
    ):
        return Assessment(required, offenders=Offenders(beyond, outside=Bounds(terms[0].sql, low, high)))
    return Assessment(required, offenders=Offenders(beyond))


def unique_key(rows: Rows, columns: Columns, *, skip_nulls: bool) -> Assessment:
    key = metrics.key_of(rows, [rows.column(name) for name in columns], skip_nulls=skip_nulls)
    return Assessment("must be unique", offenders=Offenders(sql.all_of([key.scope, rows.repeated(key)]), Repeats(key)))


def boolean(term: Term, what: str) -> Term:
    if term.type not in ("boolean", "void"):
        raise RuleError(f"{what} must be a boolean, but is {term.type}")
    return Term(f"CAST({term} AS BOOLEAN)", "boolean", term.name)

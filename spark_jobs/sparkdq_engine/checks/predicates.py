"""Meanings that both rule forms share."""

from __future__ import annotations

from sparkdq_engine.checks import metrics, sql
from sparkdq_engine.checks.arguments import Columns
from sparkdq_engine.checks.assessment import Assessment, Offenders, Repeats
from sparkdq_engine.checks.formats import matches_format
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term, contains, contains_as_written
from sparkdq_engine.errors import RuleError


def is_null(term: Term) -> str:
    return f"{term} IS NULL"


def contains_match(rows: Rows, term: Term, pattern: str) -> str:
    return (contains_as_written if rows.plain else contains)(sql.as_text(term), pattern)


def has_format(term: Term, name: str) -> str:
    return matches_format(name, sql.as_text(term).sql)


def unique_key(rows: Rows, columns: Columns, *, skip_nulls: bool) -> Assessment:
    key = metrics.key_of(rows, [rows.key(name) for name in columns], skip_nulls=skip_nulls)
    offenders = Offenders(sql.all_of([key.scope, rows.repeated(key)]), Repeats(key))
    return Assessment("must be unique", offenders=offenders, is_about_columns=True)


def boolean(term: Term, what: str) -> Term:
    if term.type not in ("boolean", "void"):
        raise RuleError(f"{what} must be a boolean, but is {term.type}")
    return Term(f"CAST({term} AS BOOLEAN)", "boolean", term.name)

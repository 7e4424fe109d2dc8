"""Exact comparisons of a column with a value or another column.

Each predicate is null for a null value, and false for NaN and for text that cannot be read as the bound's kind.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from fractions import Fraction
from typing import Any, TypeAlias

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.formats import read_instant, read_number
from sparkdq_engine.checks.numbers import (
    WIDE_DECIMAL,
    as_double,
    as_numbers,
    comparable,
    mismatch,
    number_literal,
    overflow_together,
    widened,
)
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.errors import RuleError

Operand: TypeAlias = Fraction | date | bool | str | Term

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_SUFFIXES = {"tinyint": "Y", "smallint": "S", "int": "", "bigint": "L"}


def compare(term: Term, op: str, other: Operand) -> str:
    if term.type == "void":
        return "CAST(NULL AS BOOLEAN)"
    if isinstance(other, Term):
        return _with_term(term, op, other)
    if isinstance(other, bool):
        return f"{_as_boolean(term)} {op} {values.exact_text(other)}"
    if isinstance(other, Fraction):
        return _with_number(term, op, other)
    if isinstance(other, date):
        return _with_instant(term, op, other)
    if term.family == "text" or (term.is_spelt_number and op in ("=", "!=")):
        return f"{sql.as_text(term)} {op} {sql.text(other)}"
    if (bound := values.point(other)) is not None:
        return compare(term, op, bound)
    return f"{sql.as_text(term)} {op} {sql.text(other)}" if op in ("=", "!=") else mismatch(term, "text")


def between(term: Term, low: Operand | None, high: Operand | None) -> str:
    if term.family == "float" and isinstance(low, Fraction) and isinstance(high, Fraction):
        return f"{term} >= {_float_literal(term.type, low)} AND {compare(term, '<=', high)}"
    return sql.all_of(compare(term, op, bound) for op, bound in ((">=", low), ("<=", high)) if bound is not None)


def outside(term: Term, low: Operand | None, high: Operand | None) -> str:
    return sql.any_of(compare(term, op, bound) for op, bound in (("<", low), (">", high)) if bound is not None)


def tolerated(value: Fraction, absolute: Fraction | None, relative: Fraction | None) -> tuple[Fraction, Fraction]:
    """The numbers within ``absolute`` of a value, or within ``relative`` times the larger of the two."""
    share = 1 - (relative or 0)
    ends = [value - (absolute or 0), value + (absolute or 0), value * share, value / share]
    return min(ends), max(ends)


def close_to(term: Term, other: Term, absolute: Fraction | None, relative: Fraction | None) -> str:
    """``tolerated``, for two columns."""

    def close(left: Term, right: Term) -> str:
        gap = f"abs({widened(left)} - {widened(right)})"
        limits = [number_literal(absolute)] if absolute else []
        if relative:
            limits.append(f"{number_literal(relative)} * greatest(abs({widened(left)}), abs({widened(right)}))")
        # Any share of infinity is infinite, and would cover every gap.
        roughly = [f"({gap} < double('Infinity') AND double({gap}) <= double({limit}))" for limit in limits]
        equal = " = ".join(map(str, comparable(left, right)))
        if "float" in (left.family, right.family):
            return sql.any_of([equal, *roughly])
        # In Spark's common type of a wide gap and a fine limit, one of them would be rounded or overflow.
        gap_type = f"decimal(38,{max(left.digits[1], right.digits[1])})"
        exact_gap = Term(f"try_cast({gap} AS {gap_type})", gap_type)
        pairs = (comparable(exact_gap, Term(f"try_cast({limit} AS {WIDE_DECIMAL})", WIDE_DECIMAL)) for limit in limits)
        within = (f"coalesce({ours} <= {most}, {rough})" for (ours, most), rough in zip(pairs, roughly, strict=True))
        return sql.any_of([equal, *within])

    def in_one_type(left: Term, right: Term) -> str:
        if not overflow_together(left, right):
            return close(left, right)
        coarse, fine = sorted((left, right), key=lambda side: side.digits[1])
        narrowed = Term(f"try_cast({coarse} AS {fine.type})", fine.type)
        return f"IF({narrowed} IS NULL, {close(coarse, fine)}, {close(narrowed, fine)})"

    return _unless_unreadable([term, other], sql.all_of([as_numbers(term, other, in_one_type), *_not_nan(term, other)]))


def is_in(term: Term, items: Sequence[object], case_sensitive: bool = True) -> str:
    """Items are cast to the column's type; one that cannot be cast without loss matches nothing."""
    if term.is_spelt_number and (texts := [item for item in items if isinstance(item, str)]):
        numbers = [item for item in items if not isinstance(item, str)]
        return sql.any_of([is_in(sql.as_text(term), texts), is_in(term, numbers)])
    literals = list(dict.fromkeys(literal for item in items if (literal := _lossless(term, item))))
    if not literals:
        return f"IF({term} IS NULL, NULL, false)"
    if term.family == "text" and not case_sensitive:
        return f"lower({term}) IN ({', '.join(f'lower({literal})' for literal in literals)})"
    return f"{term} IN ({', '.join(literals)})"


def joinable(left: Term, right: Term) -> tuple[Term, Term]:
    """Two values in a form whose equality is exact, and neither throws nor depends on ANSI mode."""
    if left.is_number and right.is_number:
        return comparable(replace(left, file_text=None), replace(right, file_text=None))
    if left.family == right.family or (left.is_instant and right.is_instant):
        return sql.groupable(left), sql.groupable(right)
    return sql.as_text(left), sql.as_text(right)


def as_keys(left: Term, right: Term) -> tuple[Term, Term]:
    """``joinable``, except that keys which two files spell as ``1.1`` and ``1.10`` differ."""
    if left.is_spelt_number and right.is_spelt_number:
        return sql.as_text(left), sql.as_text(right)
    return joinable(left, right)


def as_instant(term: Term) -> Term:
    if term.is_instant:
        return term
    if term.family == "text" or term.type == "void":
        return Term(read_instant(sql.as_text(term)), "timestamp", term.name)
    return Term(mismatch(term, "a date or timestamp"), "")


def _as_boolean(term: Term) -> str:
    return term.sql if term.family == "boolean" else f"try_cast({term} AS BOOLEAN)"


def _not_nan(*terms: Term) -> list[str]:
    return [f"NOT isnan({term})" for term in terms if term.family == "float"]


def _unless_unreadable(terms: Sequence[Term], predicate: str) -> str:
    if all(term.family != "text" for term in terms):
        return predicate
    return sql.only_if(sql.all_of(f"{term} IS NOT NULL" for term in terms), f"coalesce({predicate}, false)")


def _with_number(term: Term, op: str, bound: Fraction) -> str:
    if term.family == "exact":
        return _exactly(term, op, bound)
    if term.family == "float":
        # NaN sorts above every number, so it is neither below nor equal to one.
        guards = [] if op in ("<", "<=", "=") else _not_nan(term)
        return sql.all_of([f"{term} {op} {_float_literal(term.type, bound)}", *guards])
    if term.family != "text":
        return mismatch(term, "a number")
    if term.ambiguity:
        raise RuleError(term.ambiguity)
    # Rounding to a double keeps order, so only a tie needs the digits.
    rough, rough_bound = read_number(term, "DOUBLE"), _float_literal("double", bound)
    decimal = f"decimal(38,{max(37 - len(str(abs(int(bound)))), 0)})"
    tie = _exactly(Term(f"try_cast({term} AS {decimal})", decimal), op, bound)
    return _unless_unreadable(
        [term], f"IF(try_cast({term} AS DOUBLE) = {rough_bound}, {tie}, {rough} {op} {rough_bound})"
    )


def _float_literal(type_name: str, value: Fraction) -> str:
    if type_name == "double" and abs(value) < 10**300:
        return f"{float(value)!r}D"
    return f"CAST('{values.exact_text(value)}' AS {type_name})"


def _exactly(term: Term, op: str, bound: Fraction) -> str:
    """Moves the bound onto a value of the column's type, so that Spark converts neither side."""
    unit = Fraction(1, 10 ** term.digits[1])
    moved = (math.ceil if op in (">=", "<") else math.floor)(bound / unit) * unit
    literal = _exact_literal(term, bound if op in ("=", "!=") else moved)
    if literal:
        return f"{term} {op} {literal}"
    # No value of the type is the bound, so all of them give the same answer.
    return f"IF({term} IS NULL, NULL, {values.exact_text(OPERATORS[op](0, bound))})"


def _exact_literal(term: Term, value: Fraction) -> str | None:
    precision, scale = term.digits
    unscaled = value * 10**scale
    limit = 2 ** (INTEGER_BITS[term.type] - 1) if term.type in INTEGER_BITS else 10**precision
    lowest = -limit if term.type in INTEGER_BITS else 1 - limit
    if unscaled.denominator != 1 or not lowest <= unscaled < limit:
        return None
    if term.type in _SUFFIXES:
        return f"{value}{_SUFFIXES[term.type]}"
    return f"CAST('{values.exact_text(value)}' AS {term.type})"


def _instant_literal(term: Term, value: date) -> str:
    if term.family == "date" and not isinstance(value, datetime):
        return f"DATE'{value.isoformat()}'"
    moment = values.as_datetime(value)
    if term.type == "timestamp_ntz" and not moment.tzinfo:
        return f"CAST('{moment.isoformat()}' AS TIMESTAMP_NTZ)"
    return sql.timestamp(moment)


def _with_instant(term: Term, op: str, bound: date) -> str:
    moment = as_instant(term)
    return _unless_unreadable([term], f"{moment} {op} {_instant_literal(moment, bound)}")


def _with_term(term: Term, op: str, other: Term) -> str:
    if other.type == "void":
        return "CAST(NULL AS BOOLEAN)"

    def numerically(left: Term, right: Term) -> str:
        if {left.type, right.type} == {"float", "double"}:
            left, right = (Term(f"CAST({side} AS FLOAT)", "float") for side in (left, right))
        return f" {op} ".join(map(str, comparable(left, right)))

    if term.is_number or other.is_number:
        predicate = as_numbers(term, other, numerically)
    elif term.is_instant or other.is_instant:
        predicate = f"{as_instant(term)} {op} {as_instant(other)}"
    elif term.family == other.family == "text" and op not in ("=", "!="):
        predicate = _in_order(term, op, other, as_numbers(term, other, numerically))
    else:
        predicate = f" {op} ".join(map(str, joinable(term, other)))
    predicate = _unless_unreadable([term, other], predicate)
    if not (guards := _not_nan(term, other)):
        return predicate
    return sql.only_if(f"{term} IS NOT NULL", sql.all_of([predicate, *guards]))


def _in_order(text: Term, op: str, other: Term, numerically: str) -> str:
    """Orders two texts as numbers if either is one, else as times if either is one, and only else as words.

    One stray cell leaves a column of numbers as text, and as words 10 comes before 9.
    """
    numbers = sql.any_of(f"{as_double(each)} IS NOT NULL" for each in (text, other))
    left, right = as_instant(text), as_instant(other)
    times = f"coalesce({left}, {right}) IS NOT NULL"
    return f"CASE WHEN {numbers} THEN {numerically} WHEN {times} THEN {left} {op} {right} ELSE {text} {op} {other} END"


def _lossless(term: Term, item: Any) -> str | None:
    if item is None:
        return None
    spelled = values.exact_text(item)
    if term.family == "text":
        return sql.text(spelled)
    if term.family == "boolean":
        return spelled.lower() if spelled.lower() in ("true", "false") else None
    if term.is_instant:
        moment = values.instant(item)
        if term.family == "date" and isinstance(moment, datetime):
            moment = moment.date() if moment.time() == time() else None
        return _instant_literal(term, moment) if moment else None
    if term.family == "float" and spelled.lower() in ("nan", "infinity", "-infinity"):
        return f"CAST('{spelled.replace('nan', 'NaN')}' AS {term.type})"
    if not term.is_number:
        return None if term.type == "void" else mismatch(term, "a list item")
    if (amount := values.number(item)) is None:
        return None
    return _float_literal(term.type, amount) if term.family == "float" else _exact_literal(term, amount)

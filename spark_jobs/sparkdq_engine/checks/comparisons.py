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
WIDE_DECIMAL = "decimal(38,18)"
#: A double holds every number of this many digits.
_DOUBLE_DIGITS = 15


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
    if term.family == "text" or (_is_spelt_number(term) and op in ("=", "!=")):
        return f"{sql.as_text(term)} {op} {sql.text(other)}"
    if (bound := values.point(other)) is not None:
        return compare(term, op, bound)
    return f"{sql.as_text(term)} {op} {sql.text(other)}" if op in ("=", "!=") else _mismatch(term, "text")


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
        tests = [" = ".join(map(str, _comparable(left, right)))]
        if absolute:
            tests.append(f"{gap} <= {number_literal(absolute)}")
        if relative:
            # Any share of infinity is infinite, and would cover every gap.
            finite = [f"{gap} < double('Infinity')"] if "float" in (left.family, right.family) else []
            larger = f"greatest(abs({widened(left)}), abs({widened(right)}))"
            tests.append(sql.all_of([f"{gap} <= {number_literal(relative)} * {larger}", *finite]))
        return sql.any_of(tests)

    def in_one_type(left: Term, right: Term) -> str:
        if not _overflow_together(left, right):
            return close(left, right)
        coarse, fine = sorted((left, right), key=lambda side: side.digits[1])
        narrowed = Term(f"try_cast({coarse} AS {fine.type})", fine.type)
        return f"IF({narrowed} IS NULL, {close(coarse, fine)}, {close(narrowed, fine)})"

    return _unless_unreadable(
        [term, other], sql.all_of([_as_numbers(term, other, in_one_type), *_not_nan(term, other)])
    )


def is_in(term: Term, items: Sequence[object], case_sensitive: bool = True) -> str:
    """Items are cast to the column's type; one that cannot be cast without loss matches nothing."""
    if _is_spelt_number(term) and (texts := [item for item in items if isinstance(item, str)]):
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
        return _comparable(replace(left, file_text=None), replace(right, file_text=None))
    if left.family == right.family or (left.is_instant and right.is_instant):
        return sql.groupable(left), sql.groupable(right)
    return sql.as_text(left), sql.as_text(right)


def as_keys(left: Term, right: Term) -> tuple[Term, Term]:
    """``joinable``, except that keys which two files spell as ``1.1`` and ``1.10`` differ."""
    if _is_spelt_number(left) and _is_spelt_number(right):
        return sql.as_text(left), sql.as_text(right)
    return joinable(left, right)


def _is_spelt_number(term: Term) -> bool:
    """Whether it is a file's text that was only inferred to be a decimal, and may as well be a version or a code."""
    return term.file_text is not None and term.base_type == "decimal"


def _overflow_together(left: Term, right: Term) -> bool:
    """Whether no decimal type holds both, so that Spark would round the one with more places."""
    if not left.family == right.family == "exact":
        return False
    (precision, scale), (other_precision, other_scale) = left.digits, right.digits
    return max(precision - scale, other_precision - other_scale) + max(scale, other_scale) > 38


def _comparable(left: Term, right: Term) -> tuple[Term, Term]:
    """Two numbers in a form that Spark orders and joins without rounding either.

    Where their common type would round, each becomes a struct, which Spark compares field by field.
    """

    def struct(term: Term, *fields: object) -> Term:
        named = ", ".join(f"{value} AS f{index}" for index, value in enumerate(fields))
        return Term(sql.only_if(f"{term} IS NOT NULL", f"struct({named})"), "struct", term.name)

    def beside_finer(term: Term, fine: Term, coarse: Term) -> Term:
        # What overflows the finer type lies beyond all of its values.
        narrowed = f"try_cast({term} AS {fine.type})"
        beyond = (
            f"CAST(IF({narrowed} IS NULL, {term}, 0) AS {coarse.type})"
            if term is coarse
            else f"CAST(0 AS {coarse.type})"
        )
        return struct(term, beyond, narrowed)

    def beside_float(term: Term, exact: Term) -> Term:
        # Rounding to a double keeps order, so only a tie needs the digits.
        digits = "decimal(20,0)" if exact.type in INTEGER_BITS else exact.type
        if term is exact:
            return struct(term, f"CAST({term} AS DOUBLE)", f"CAST({term} AS {digits})")
        rough = as_double(term)
        is_long = f"abs({rough}) >= {2**53}D AND {rough} >= -{2**63}D AND {rough} < {2**63}D"
        return struct(
            term, rough, f"IF({is_long}, try_cast(CAST({rough} AS BIGINT) AS {digits}), try_cast({rough} AS {digits}))"
        )

    if _overflow_together(left, right):
        coarse, fine = sorted((left, right), key=lambda side: side.digits[1])
        return beside_finer(left, fine, coarse), beside_finer(right, fine, coarse)
    if left.family == right.family:
        return left, right
    exact = left if left.family == "exact" else right
    if exact.digits[0] <= _DOUBLE_DIGITS:
        return as_double(left), as_double(right)
    return beside_float(left, exact), beside_float(right, exact)


def as_double(term: Term) -> Term:
    if term.family == "text":
        return Term(read_number(term, "DOUBLE"), "double", term.name)
    # A plain cast would turn the float 0.3 into 0.30000001192092896. From 2^24 on, floats are whole numbers.
    spelt = f"IF(abs({term}) < {2**24}, CAST(CAST({term} AS STRING) AS DOUBLE), {term})"
    return Term(spelt if term.type == "float" else f"CAST({term} AS DOUBLE)", "double", term.name)


def _as_numbers(term: Term, other: Term, test: Callable[[Term, Term], str]) -> str:
    """A test of two numbers. Text is read as a decimal, and as a double where no decimal holds it."""
    sides = term, other
    exactly = test(as_number(term), as_number(other))
    if not (unfit := [beyond_decimal(side) for side in sides if side.family == "text"]):
        return exactly
    return f"IF({sql.any_of(unfit)}, {test(as_double(term), as_double(other))}, {exactly})"


def beyond_decimal(text: Term) -> str:
    """Whether the text is a number that ``WIDE_DECIMAL`` cannot hold unchanged."""
    places = f"length(regexp_extract({text}, {sql.text('[.]([0-9]*[1-9])')}, 1))"
    exponent = f"coalesce(try_cast(regexp_extract({text}, {sql.text('[eE]([+-]?[0-9]+)')}, 1) AS INT), 0)"
    unfit = f"({places} - {exponent} > 18 OR try_cast({text} AS {WIDE_DECIMAL}) IS NULL)"
    is_short = f"length({text}) <= 18 AND NOT {text} ILIKE '%e%'"
    return f"IF({is_short}, false, {as_double(text)} IS NOT NULL AND {unfit})"


def as_number(term: Term, *, or_stop: bool = False) -> Term:
    """Text that is no number gives null.

    :param or_stop: a number that is ``beyond_decimal`` makes the rule fail with an error, where it would be rounded.
    """
    if term.is_number:
        return term
    if term.family != "text" and term.type != "void":
        return Term(_mismatch(term, "a number"), "")
    if term.ambiguity:
        raise RuleError(term.ambiguity)
    text = sql.as_text(term)
    number = read_number(text, WIDE_DECIMAL)
    if or_stop:
        number = f"IF({beyond_decimal(text)}, raise_error({sql.text(sql.OWN_WORDS + too_many_digits(term))}), {number})"
    return Term(number, WIDE_DECIMAL, term.name)


def too_many_digits(term: Term) -> str:
    problem = "has a number with over 20 digits before the point or over 18 after it"
    return f"{term.name or 'the text'} {problem}; declare it as DOUBLE, or cast it"


def as_instant(term: Term) -> Term:
    if term.is_instant:
        return term
    if term.family == "text" or term.type == "void":
        return Term(read_instant(sql.as_text(term)), "timestamp", term.name)
    return Term(_mismatch(term, "a date or timestamp"), "")


def widened(term: Term) -> str:
    """A number in a type whose sums and products do not wrap around."""
    return f"CAST({term} AS DECIMAL(20,0))" if term.type in INTEGER_BITS else term.sql


def number_literal(value: Fraction) -> str:
    return f"({values.exact_text(round(value, 18))}BD)"


def _mismatch(term: Term, wanted: str) -> str:
    raise RuleError(f"{term.name or 'the value'} is {term.type}, which cannot be taken as {wanted}")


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
        return _mismatch(term, "a number")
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
        return f" {op} ".join(map(str, _comparable(left, right)))

    if term.is_number or other.is_number:
        predicate = _as_numbers(term, other, numerically)
    elif term.is_instant or other.is_instant:
        predicate = f"{as_instant(term)} {op} {as_instant(other)}"
    else:
        predicate = f" {op} ".join(map(str, joinable(term, other)))
    predicate = _unless_unreadable([term, other], predicate)
    if not (guards := _not_nan(term, other)):
        return predicate
    return sql.only_if(f"{term} IS NOT NULL", sql.all_of([predicate, *guards]))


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
        return None if term.type == "void" else _mismatch(term, "a list item")
    if (amount := values.number(item)) is None:
        return None
    return _float_literal(term.type, amount) if term.family == "float" else _exact_literal(term, amount)

"""Reads text as numbers, and brings numbers of different types together without rounding either."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.formats import read_number
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.errors import RuleError

WIDE_DECIMAL = "decimal(38,18)"
#: A double holds every number of this many digits.
_DOUBLE_DIGITS = 15


def as_number(term: Term, *, or_stop: bool = False) -> Term:
    """Text that is no number gives null.

    :param or_stop: a number that is ``beyond_decimal`` makes the rule fail with an error, where it would be rounded.
    """
    if term.is_number:
        return term
    if term.family != "text" and term.type != "void":
        return Term(mismatch(term, "a number"), "")
    if term.ambiguity:
        raise RuleError(term.ambiguity)
    text = sql.as_text(term)
    number = read_number(text, WIDE_DECIMAL)
    if or_stop:
        number = f"IF({beyond_decimal(text)}, raise_error({sql.text(sql.OWN_WORDS + too_many_digits(term))}), {number})"
    return Term(number, WIDE_DECIMAL, term.name)


def as_double(term: Term) -> Term:
    if term.family == "text":
        return Term(read_number(term, "DOUBLE"), "double", term.name)
    # A plain cast would turn the float 0.3 into 0.30000001192092896. From 2^24 on, floats are whole numbers.
    spelt = f"IF(abs({term}) < {2**24}, CAST(CAST({term} AS STRING) AS DOUBLE), {term})"
    return Term(spelt if term.type == "float" else f"CAST({term} AS DOUBLE)", "double", term.name)


def beyond_decimal(text: Term) -> str:
    """Whether the text is a number that ``WIDE_DECIMAL`` cannot hold unchanged."""
    places = f"length(regexp_extract({text}, {sql.text('[.]([0-9]*[1-9])')}, 1))"
    exponent = f"coalesce(try_cast(regexp_extract({text}, {sql.text('[eE]([+-]?[0-9]+)')}, 1) AS INT), 0)"
    unfit = f"({places} - {exponent} > 18 OR try_cast({text} AS {WIDE_DECIMAL}) IS NULL)"
    is_short = f"length({text}) <= 18 AND NOT {text} ILIKE '%e%'"
    return f"IF({is_short}, false, {as_double(text)} IS NOT NULL AND {unfit})"


def too_many_digits(term: Term) -> str:
    problem = "has a number with over 20 digits before the point or over 18 after it"
    return f"{term.name or 'the text'} {problem}; declare it as DOUBLE, or cast it"


def widened(term: Term) -> str:
    """A number in a type whose sums and products do not wrap around."""
    return f"CAST({term} AS DECIMAL(20,0))" if term.type in INTEGER_BITS else term.sql


def number_literal(value: Fraction) -> str:
    return f"({values.exact_text(round(value, 18))}BD)"


def as_numbers(term: Term, other: Term, test: Callable[[Term, Term], str]) -> str:
    """A test of two numbers. Text is read as a decimal, and as a double where no decimal holds it."""
    sides = term, other
    exactly = test(as_number(term), as_number(other))
    if not (unfit := [beyond_decimal(side) for side in sides if side.family == "text"]):
        return exactly
    return f"IF({sql.any_of(unfit)}, {test(as_double(term), as_double(other))}, {exactly})"


def overflow_together(left: Term, right: Term) -> bool:
    """Whether no decimal type holds both, so that Spark would round the one with more places."""
    if not left.family == right.family == "exact":
        return False
    (precision, scale), (other_precision, other_scale) = left.digits, right.digits
    return max(precision - scale, other_precision - other_scale) + max(scale, other_scale) > 38


def comparable(left: Term, right: Term) -> tuple[Term, Term]:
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

    if overflow_together(left, right):
        coarse, fine = sorted((left, right), key=lambda side: side.digits[1])
        return beside_finer(left, fine, coarse), beside_finer(right, fine, coarse)
    if left.family == right.family:
        return left, right
    exact = left if left.family == "exact" else right
    if exact.digits[0] <= _DOUBLE_DIGITS:
        return as_double(left), as_double(right)
    return beside_float(left, exact), beside_float(right, exact)


def mismatch(term: Term, wanted: str) -> str:
    raise RuleError(f"{term.name or 'the value'} is {term.type}, which cannot be taken as {wanted}")

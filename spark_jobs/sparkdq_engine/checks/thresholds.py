"""The threshold language: ``> 0``, ``< 5%``, ``between 10 and 20``, ``< 1d``."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from fractions import Fraction

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.comparisons import OPERATORS
from sparkdq_engine.checks.values import MetricValue, Point
from sparkdq_engine.errors import RuleError

_RANGE = re.compile(r"(not\s+)?between\s+(.+?)\s+and\s+(.+)", re.IGNORECASE)
_COMPARISON = re.compile(r"(<=|>=|==|!=|<>|<|>|=)?\s*(.+)")
_AMOUNT = re.compile(rf"({values.NUMBER})\s*([%smhdw]?)")
_SPELLINGS = {"==": "=", "<>": "!=", None: "="}
_EXPECTED = "expected a threshold such as '> 0', '< 5%', 'between 10 and 20' or '< 1d'"


@dataclass(frozen=True)
class Threshold:
    text: str
    comparisons: tuple[tuple[str, Point], ...]
    #: Whether one comparison is enough, as in ``not between``.
    either: bool = False
    has_duration: bool = False

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, written: object) -> Threshold:
        if values.number(written) is None and not isinstance(written, str | date):
            raise ValueError(_EXPECTED)
        text = " ".join(str(written).split())[:200]
        if found := _RANGE.fullmatch(text):
            (low, low_unit), (high, high_unit) = _operand(found[2]), _operand(found[3])
            if isinstance(low, date) != isinstance(high, date):
                raise ValueError("both ends must be numbers, or both dates")
            if satisfies(low, ">", high):
                raise ValueError(f"{text!r} is empty: the lower end comes first")
            ends = (("<", low), (">", high)) if found[1] else ((">=", low), ("<=", high))
            return cls(text, ends, either=bool(found[1]), has_duration=low_unit or high_unit)
        if not (found := _COMPARISON.fullmatch(text)):
            raise ValueError(_EXPECTED)
        op = _SPELLINGS.get(found[1], found[1])
        bound, has_duration = _operand(found[2])
        return cls(f"{op} {found[2]}".removeprefix("= "), ((op, bound),), has_duration=has_duration)

    @property
    def has_date(self) -> bool:
        return any(isinstance(bound, date) for _, bound in self.comparisons)

    def holds(self, value: MetricValue) -> bool:
        return (any if self.either else all)(satisfies(value, op, bound) for op, bound in self.comparisons)

    def as_sql(self, compare: Callable[[str, Point], str]) -> str:
        return (sql.any_of if self.either else sql.all_of)(compare(op, bound) for op, bound in self.comparisons)


def satisfies(value: MetricValue, op: str, bound: Point) -> bool:
    if isinstance(value, date) and isinstance(bound, date):
        left, right = values.as_datetime(value), values.as_datetime(bound)
        # A measured timestamp carries the session's offset, which is the zone of a bound that has none.
        if not (left.tzinfo and right.tzinfo):
            left, right = left.replace(tzinfo=None), right.replace(tzinfo=None)
        return OPERATORS[op](left, right)
    if isinstance(value, Fraction | float | bool) and isinstance(bound, Fraction):
        return OPERATORS[op](value, bound)
    kind = "a date" if isinstance(value, date) else "text" if isinstance(value, str) else "a number"
    raise RuleError(f"the metric is {kind}, which cannot be compared with {values.exact_text(bound)}")


def _operand(text: str) -> tuple[Point, bool]:
    if (found := _AMOUNT.fullmatch(text)) and (amount := values.number(found[1])) is not None:
        return amount * values.SECONDS.get(found[2], 1), found[2] in values.SECONDS
    if moment := values.instant(values.unquoted(text) or text):
        return moment, False
    raise ValueError(_EXPECTED)

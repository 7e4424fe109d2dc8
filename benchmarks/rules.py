"""Rules in no tool's language, for each side to translate."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

AGGREGATES = ("min", "max", "avg", "sum")
REFERENCE = "customers"
REFERENCE_KEY = "id"

Answers = dict[str, float | None]
"""By rule code: the offending rows or the aggregate's value, and None where a tool gives only a verdict."""


@dataclass(frozen=True)
class Rule:
    """`arguments` are the bounds of a range or an aggregate, the items of a list, or a pattern."""

    kind: str
    columns: tuple[str, ...] = ()
    arguments: tuple[Any, ...] = ()

    @property
    def column(self) -> str:
        return self.columns[0]

    @property
    def code(self) -> str:
        return "_".join((self.kind, *self.columns))


class Counting(str, Enum):
    """The ways in which a tool's count departs from the engine's."""

    USUAL = "as the engine does"
    NULLS_PASS = "lets nulls pass"
    NULLS_FAIL = "counts nulls as failures"
    SURPLUS_ROWS = "counts rows minus distinct keys, not every copy"
    REPEATED_KEYS = "counts repeated keys, not their rows"
    VERDICT_ONLY = "computes the value but reports only a verdict"

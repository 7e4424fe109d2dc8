"""Helpers: the extra columns that a rule's SQL can refer to. Each query computes only those that it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeAlias

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Key
from sparkdq_engine.checks.rows import key_names
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.spark.frames import aggregate

_NUMBERS = count()


def new_name() -> str:
    return f"_sparkdq_{next(_NUMBERS)}"


@dataclass(frozen=True, eq=False)
class Expression:
    """A user's expression. Filters are computed first, since the other expressions are guarded by them."""

    column: Column
    is_filter: bool = False
    name: str = field(default_factory=new_name)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A struct of another frame's row for this row's keys, or null. That frame has each key once."""

    frame: DataFrame
    keys: Sequence[Term]
    nulls_match: bool = True
    broadcast: bool = False
    name: str = field(default_factory=new_name)


@dataclass(frozen=True, eq=False)
class GroupTest:
    """Whether the row's group meets a condition on aggregates. Tests with the same keys share one join."""

    keys: tuple[Term, ...]
    condition: str
    #: Those that its keys and its condition refer to.
    helpers: tuple[Helper, ...]
    name: str = field(default_factory=new_name)


@dataclass(frozen=True, eq=False)
class RepeatTest:
    """Not null where another row has the row's key. It becomes a ``Lookup`` once the key has been counted."""

    key: Key
    name: str = field(default_factory=new_name)


Helper: TypeAlias = Expression | Lookup | GroupTest | RepeatTest


@dataclass(frozen=True)
class Needs:
    """The facts that travel with a piece of SQL: which of the input's columns it reads, and which helpers."""

    columns: frozenset[str] = frozenset()
    helpers: tuple[Helper, ...] = ()

    def only(self, *kinds: type[Helper]) -> Needs:
        return Needs(self.columns, tuple(helper for helper in self.helpers if isinstance(helper, kinds)))

    @property
    def joins(self) -> frozenset[Helper]:
        return frozenset(helper for helper in self.helpers if not isinstance(helper, Expression))


def helpers_of(needs: Iterable[Needs]) -> list[Helper]:
    return list(dict.fromkeys(helper for each in needs for helper in each.helpers))


def with_helpers(frame: DataFrame, helpers: Sequence[Helper], *, whole: DataFrame | None = None) -> DataFrame:
    """The frame's rows, none added or dropped, with a column for each helper.

    :param whole: all the rows, where the frame has only some of them. Groups are made of these.
    """
    whole = frame if whole is None else whole
    expressions = [helper for helper in helpers if isinstance(helper, Expression)]
    for filters in (True, False):
        if stage := {helper.name: helper.column for helper in expressions if helper.is_filter == filters}:
            frame = frame.withColumns(stage)
    tests: dict[tuple[Term, ...], list[GroupTest]] = defaultdict(list)
    for helper in helpers:
        if isinstance(helper, Lookup):
            frame = _joined(frame, helper)
        elif isinstance(helper, GroupTest):
            tests[helper.keys].append(helper)
    for keys, alike in tests.items():
        rows = with_helpers(whole, list(dict.fromkeys(helper for test in alike for helper in test.helpers)))
        met = groups(rows, keys, {test.name: test.condition for test in alike})
        lookup = Lookup(met.where(sql.any_of(test.name for test in alike)), keys)
        outcomes = (f"coalesce({lookup.name}.{test.name}, false) AS {test.name}" for test in alike)
        frame = _joined(frame, lookup).selectExpr("*", *outcomes)
    return frame


def groups(frame: DataFrame, keys: Sequence[Term], aggregates: Mapping[str, str]) -> DataFrame:
    """One row a group, with the keys under ``key_names``."""
    # The keys get names of their own first, since the input may have a column called k0.
    named = {new_name(): key for key in keys}
    frame = frame.selectExpr("*", *(f"{key} AS {name}" for name, key in named.items()))
    return aggregate(frame, list(named), aggregates).toDF(*key_names(len(keys)), *aggregates)


def _joined(frame: DataFrame, lookup: Lookup) -> DataFrame:
    name, keys = lookup.name, key_names(len(lookup.keys))
    fields = ", ".join(["true AS found", *(column for column in lookup.frame.columns if column not in keys)])
    other = lookup.frame.selectExpr(*(f"{key} AS {name}{key}" for key in keys), f"struct({fields}) AS {name}")
    equals = "<=>" if lookup.nulls_match else "="
    condition = sql.all_of(f"{term} {equals} {name}{key}" for term, key in zip(lookup.keys, keys, strict=True))
    return frame.join(other.hint("broadcast") if lookup.broadcast or not keys else other, F.expr(condition), "left")

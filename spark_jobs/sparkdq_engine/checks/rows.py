"""The data as one rule sees it: the rows that its filter lets through."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Assessment, Count, GroupSum, Key, Offenders
from sparkdq_engine.checks.sql import Term

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType

#: Set by the CSV and JSON readers on a line that they could not read whole.
RAW_TEXT = "_raw_text"
MALFORMED_REASON = "_malformed_reason"
#: Hold a row's reasons.
ERRORS, WARNINGS = "_errors", "_warnings"


@dataclass(frozen=True)
class Drift:
    """A rule's ``compare_to``."""

    last_runs: int = 7
    min_runs: int = 3
    #: Runs before this are forgotten, which is how a new level is accepted.
    since: datetime | None = None


def key_names(count: int) -> list[str]:
    return [f"k{index}" for index in range(count)]


class Rows(ABC):
    """Builds expressions and lazy frames for a check. None of it starts a Spark job."""

    #: True for the rows in scope, and never null.
    scope: str
    now: datetime
    #: The rule's metric in earlier runs, for ``compare_to``.
    earlier: Sequence[Fraction]
    #: Whether the fast methods are turned off.
    plain: bool

    @property
    @abstractmethod
    def columns(self) -> Sequence[Term]:
        """The input's own columns."""

    @abstractmethod
    def find(self, name: str) -> Term | None:
        """The column of that name, or the field at that path."""

    @abstractmethod
    def has_column(self, name: str) -> bool:
        """Like ``find``, but false for a declared JSON key that no record has."""

    @abstractmethod
    def column(self, name: str | Column, *, elements: bool = False) -> Term:
        """Like ``find``, but in check form also an expression; raises ``RuleError`` when there is none.

        :param elements: take a path through an array too. The caller then closes the term's ``loops``.
        """

    @abstractmethod
    def key(self, name: str | Column, *, elements: bool = False) -> Term:
        """A ``column`` that identifies rows, which the sinks therefore get as the file spelt it."""

    @abstractmethod
    def for_each_element(self, assess: Callable[[], Assessment]) -> Assessment:
        """Runs a check about single values. At a path through an array, a row offends if any element does."""

    @abstractmethod
    def as_column(self, name: str) -> Column:
        """What ``column`` finds, for a user's own function."""

    @abstractmethod
    def expression(self, expression: str | Column) -> Term:
        """A user's expression, which is evaluated for the rows in scope only."""

    @abstractmethod
    def constant(self, expression: str | Column) -> Term | None:
        """The expression, if it is SQL text that needs no row."""

    @abstractmethod
    def frame(self, columns: Mapping[str, object] | None = None) -> DataFrame:
        """The rows in scope: the given expressions by their new names, or else the input's own columns."""

    @abstractmethod
    def aggregate(self, frame: DataFrame, keys: Sequence[str], aggregates: Mapping[str, str]) -> DataFrame:
        """Groups a frame by the named columns."""

    @abstractmethod
    def groups(self, keys: Sequence[Term], aggregates: Mapping[str, str]) -> DataFrame:
        """One row a group of the rows in scope, with its ``size``, and the keys under ``key_names``."""

    @abstractmethod
    def lookup(self, frame: DataFrame, keys: Sequence[Term], *, nulls_match: bool = True) -> str:
        """A struct of the frame's row for this row's keys, or null.

        The frame holds each key once, under ``key_names``, so no row is added or dropped.
        """

    @abstractmethod
    def in_group_where(self, keys: Sequence[Term], condition: str) -> str:
        """Whether the row is in scope, and its group meets a condition on aggregates."""

    @abstractmethod
    def repeated(self, key: Key) -> str:
        """Whether another row has this row's key."""

    @abstractmethod
    def reference(self, name: str | None, table: str | None = None) -> Rows:
        """A reference data set, or a catalog table."""

    @abstractmethod
    def query(self, query: str, views: Mapping[str, DataFrame]) -> DataFrame:
        """A user's query, in which each view is known by its name and as ``{{ name }}``."""

    @abstractmethod
    def parse_schema(self, ddl: str) -> StructType: ...

    def within(self, predicate: str) -> str:
        return sql.all_of([self.scope, predicate])

    @property
    def count(self) -> Count:
        return Count(self.scope)

    def any_value(self, names: Sequence[str | Column], offends: Callable[[Term], str]) -> str:
        """Whether the value of any of the columns offends, or any element at a path through an array."""
        terms = [self.column(name, elements=True) for name in names]
        return sql.any_of(sql.any_element(term.loops, offends(term)) for term in terms)

    def over_groups(self, keys: Sequence[Term], condition: str = "true", amount: str = "1") -> GroupSum:
        """The sum of an amount over the groups that meet a condition; by default, their number.

        Both are aggregates that pass over the rows out of scope, since other rules' rows share the groups.
        """
        each = f"IF({self.group_size} > 0 AND {condition}, {amount}, 0)"
        return GroupSum(self.group_keys(keys), self.scope, each)

    def group_keys(self, keys: Sequence[Term]) -> tuple[Term, ...]:
        """The same for every rule that groups by these columns, however it spells them."""
        return tuple(replace(sql.groupable(key), name="") for key in keys)

    @property
    def group_size(self) -> str:
        return f"count_if({self.scope})"

    def reject(self, predicate: str, required: str) -> Assessment:
        """A rule that is broken by each row for which the predicate is true."""
        return Assessment(required, offenders=Offenders(self.within(predicate)), is_about_columns=True)

    def demand(self, predicate: str, required: str) -> Assessment:
        """A rule that is broken by each row for which the predicate is false."""
        return self.reject(f"NOT ({predicate})", required)

    def all_if_broken(self) -> Offenders:
        return Offenders(self.scope, only_if_broken=True)

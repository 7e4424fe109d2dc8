"""Gives one rule its view of the data, and notes what the rule takes from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from fractions import Fraction

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkdq_engine.checks import predicates, sql, user_sql
from sparkdq_engine.checks.assessment import Assessment, Key
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Loop, Term
from sparkdq_engine.checks.values import Filled
from sparkdq_engine.errors import RuleError, did_you_mean, no_such_column
from sparkdq_engine.execution.helpers import Expression, GroupTest, Helper, Lookup, Needs, RepeatTest, groups
from sparkdq_engine.execution.table import Table
from sparkdq_engine.spark.dataset import Dataset, ambiguity_in
from sparkdq_engine.spark.frames import aggregate, col, own_plan, resolves
from sparkdq_engine.spark.session import Session


class References:
    """The references that rules have asked for, each opened once."""

    def __init__(self, session: Session, named: Mapping[str, Dataset]) -> None:
        self._session, self._named = session, named
        self.opened: dict[tuple[str | None, str | None], Table] = {}

    def open(self, name: str | None, table: str | None) -> Table:
        if (name, table) not in self.opened:
            if table is None and name not in self._named:
                raise RuleError(f"there is no reference {name!r}{did_you_mean(name, self._named)}")
            dataset = Dataset(self._session.spark.table(table)) if table else self._named[name or ""]
            self.opened[name, table] = Table(dataset)
        return self.opened[name, table]


class RuleRows(Rows):
    def __init__(
        self,
        session: Session,
        table: Table,
        references: References,
        now: datetime,
        *,
        filters: Sequence[str | Column] = (),
        check_form: bool = True,
        earlier: Sequence[Fraction] = (),
    ) -> None:
        self._session, self._table, self._references, self._check_form = session, table, references, check_form
        self.now, self.earlier, self.plain, self.scope = now, earlier, session.plain, "true"
        self._read: set[str] = set()
        self._helpers: dict[Helper, None] = {}
        #: While a check about single values runs: the loops of the paths that it has named.
        self._loops: dict[Loop, None] | None = None
        #: The columns that the rule takes as keys.
        self.keys: set[str] = set()
        #: The results of the rule's queries.
        self.queries: list[DataFrame] = []
        tests = [predicates.boolean(self._helper(each, is_filter=True), "the filter") for each in filters]
        self.scope = sql.all_of(f"coalesce({test}, false)" for test in tests)

    @property
    def needs(self) -> Needs:
        """All that the rule has asked for so far."""
        return Needs(frozenset(self._read), tuple(self._helpers))

    @property
    def columns(self) -> Sequence[Term]:
        return self._table.columns.own

    def has_column(self, name: str) -> bool:
        found = self._table.columns.find(name)
        return found is not None and not self._table.columns.note(found[0]).is_absent

    def find(self, name: str) -> Term | None:
        if not (found := self._table.columns.find(name)):
            return None
        column, term = found
        self._read.add(column)
        if self._loops is not None:
            self._loops |= dict.fromkeys(term.loops)
        return term

    def column(self, name: str | Column, *, elements: bool = False) -> Term:
        if not isinstance(name, str):
            return self.expression(name)
        if term := self.find(name):
            if term.loops and not elements and self._loops is None:
                raise RuleError(f"{name} has several values a row, and this rule takes one; explode it in a sql step")
            return term
        if self._check_form and not name.isidentifier():
            with suppress(ParseException):
                return self.expression(name)
        column, dot, _ = name.replace("[*]", "").partition(".")
        if dot and self._table.columns.find(column):
            remedy = "if a day's data may hold no value for it, declare it in the input's schema"
            raise RuleError(f"there is no field {name!r} in the column {column}; {remedy}")
        raise RuleError(no_such_column(name, (term.name for term in self.columns)))

    def key(self, name: str | Column, *, elements: bool = False) -> Term:
        if isinstance(name, str) and (found := self._table.columns.find(name)):
            self.keys.add(found[0])
        return self.column(name, elements=elements)

    def for_each_element(self, assess: Callable[[], Assessment]) -> Assessment:
        self._loops = {}
        assessment = assess()
        loops, self._loops = self._loops, None
        if not (loops and assessment.offenders):
            return assessment
        predicate = sql.any_element(loops, assessment.offenders.predicate)
        return replace(assessment, offenders=replace(assessment.offenders, predicate=predicate))

    def as_column(self, name: str) -> Column:
        if not (term := self.find(name)):
            return _parsed(name)
        return F.expr(sql.all_elements(term) if term.loops else term.sql)

    def expression(self, expression: str | Column) -> Term:
        return self._helper(expression, is_filter=False)

    def _helper(self, expression: str | Column, *, is_filter: bool) -> Term:
        column, text = _parsed(expression), expression if isinstance(expression, str) else ""
        identity = (text or object(), is_filter, self.scope)
        if identity not in self._table.expressions:
            type_name = self._table.type_of(column)
            # A filter may be there to keep the expression from throwing.
            helper = Expression(column if self.scope == "true" else F.when(F.expr(self.scope), column), is_filter)
            self._table.expressions[identity] = helper, Term(helper.name, type_name, text)
        self._heed_notes(lambda frame: frame.select(column))
        helper, term = self._table.expressions[identity]
        self._helpers[helper] = None
        return term

    def _heed_notes(self, use: Callable[[DataFrame], DataFrame], frame: DataFrame | None = None) -> None:
        """Finds out whether the user's SQL reads an absent key, or takes ambiguous text for numbers."""
        frame, notes = frame or self._table.frame, self._table.dataset.notes
        if ambiguity := ambiguity_in(use, frame, notes):
            raise RuleError(ambiguity)
        absent = (name for name, note in notes.items() if note.is_absent and name in frame.columns)
        self._read.update(name for name in absent if not resolves(use, frame.drop(col(name))))

    def constant(self, expression: str | Column) -> Term | None:
        if not isinstance(expression, str):
            return None
        try:
            no_columns = self._session.spark.range(1).drop("id")
            type_name = no_columns.select(_parsed(expression)).schema[0].dataType.simpleString()
        except AnalysisException:
            return None
        return Term(f"({user_sql.expression(expression)}\n)", type_name)

    @property
    def _helpers_so_far(self) -> tuple[Helper, ...]:
        """Those that a frame can have before anything has been measured."""
        return self.needs.only(Expression, Lookup).helpers

    def _in_scope(self) -> DataFrame:
        return self._table.rows(self._helpers_so_far, self.scope)

    def frame(self, columns: Mapping[str, object] | None = None) -> DataFrame:
        if columns is not None:
            return self._in_scope().selectExpr(*(f"{value} AS {name}" for name, value in columns.items()))
        names = [term.name for term in self.columns]
        if self.scope == "true" and names == self._table.frame.columns:
            return self._table.frame
        return self._in_scope().select(*map(col, names))

    def aggregate(self, frame: DataFrame, keys: Sequence[str], aggregates: Mapping[str, str]) -> DataFrame:
        return aggregate(frame, keys, aggregates)

    def groups(self, keys: Sequence[Term], aggregates: Mapping[str, str]) -> DataFrame:
        return groups(self._in_scope(), list(map(sql.groupable, keys)), {**aggregates, "size": "count(*)"})

    def _added(self, helper: Helper) -> str:
        self._helpers[helper] = None
        return helper.name

    def lookup(self, frame: DataFrame, keys: Sequence[Term], *, nulls_match: bool = True) -> str:
        return self._added(Lookup(frame, list(map(sql.groupable, keys)), nulls_match))

    def in_group_where(self, keys: Sequence[Term], condition: str) -> str:
        test = GroupTest(self.group_keys(keys), f"{self.group_size} > 0 AND {condition}", self._helpers_so_far)
        return self.within(self._added(test))

    def repeated(self, key: Key) -> str:
        return f"{self._added(self._table.repeat_tests.setdefault(key, RepeatTest(key)))} IS NOT NULL"

    def reference(self, name: str | None, table: str | None = None) -> Rows:
        return RuleRows(self._session, self._references.open(name, table), self._references, self.now)

    def query(self, query: str, views: Mapping[str, DataFrame]) -> DataFrame:
        self.queries.append(result := own_plan(self._session.query(query, views)))
        for name, view in views.items():
            self._heed_notes(lambda frame: self._session.query(query, {**views, name: frame}), view)  # noqa: B023
        return result

    def parse_schema(self, ddl: str) -> StructType:
        if not isinstance(schema := self._session.parse_ddl(ddl), StructType):
            raise RuleError("the schema must name its columns, as in 'id BIGINT, name STRING'")
        return schema


def _parsed(expression: str | Column) -> Column:
    if not isinstance(expression, str):
        return expression
    try:
        text = user_sql.expression(expression) if isinstance(expression, Filled) else user_sql.as_sql(expression)
        # In brackets, "Unit Cost" is a syntax error and not an alias.
        return F.expr(f"({user_sql.guarded(text)}\n)")
    except ValueError as problem:
        raise RuleError(str(problem)) from None

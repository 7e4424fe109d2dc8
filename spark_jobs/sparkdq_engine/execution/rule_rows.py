"""Gives each check its view of the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkdq_engine.checks import predicates, sql, user_sql
from sparkdq_engine.checks.assessment import Key
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.values import Filled
from sparkdq_engine.errors import RuleError, did_you_mean
from sparkdq_engine.execution.table import Derived, Lookup, Table
from sparkdq_engine.spark.frames import aggregate, own_plan
from sparkdq_engine.spark.session import Session


@dataclass(frozen=True)
class Surroundings:
    session: Session
    now: datetime
    #: By a reference's name, or else by a catalog table's.
    reference: Callable[[str | None, str | None], Table]
    #: The results of users' queries by which rows are flagged.
    flagging_queries: list[DataFrame] = field(default_factory=list)


def _parsed(expression: str | Column) -> Column:
    if not isinstance(expression, str):
        return expression
    try:
        # In brackets, "Unit Cost" is a syntax error and not an alias.
        return F.expr(f"({user_sql.expression(expression) if isinstance(expression, Filled) else expression}\n)")
    except ValueError as problem:
        raise RuleError(str(problem)) from None


class RuleRows(Rows):
    def __init__(
        self,
        table: Table,
        surroundings: Surroundings,
        filters: Sequence[str | Column] = (),
        *,
        check_form: bool = True,
        earlier: Sequence[Fraction] = (),
    ) -> None:
        self._table, self._surroundings, self._check_form = table, surroundings, check_form
        self.now, self.earlier, self.scope = surroundings.now, earlier, "true"
        tests = [predicates.boolean(self._derived(each, stage=0), "the filter") for each in filters]
        self.scope = sql.all_of(f"coalesce({test}, false)" for test in tests)

    @property
    def columns(self) -> Sequence[Term]:
        return self._table.columns

    def find(self, name: str) -> Term | None:
        return self._table.find(name)

    def column(self, name: str | Column) -> Term:
        if not isinstance(name, str):
            return self.expression(name)
        if term := self.find(name):
            return term
        if self._check_form and not name.isidentifier():
            try:
                return self.expression(name)
            except ParseException:
                pass
        raise RuleError(f"there is no column {name!r}{did_you_mean(name, (term.name for term in self.columns))}")

    def as_column(self, name: str) -> Column:
        return F.expr(term.sql) if (term := self.find(name)) else _parsed(name)

    def expression(self, expression: str | Column) -> Term:
        return self._derived(expression, stage=1)

    def _derived(self, expression: str | Column, stage: int) -> Term:
        def make() -> Term:
            column = _parsed(expression)
            type_name = self._table.type_of(column)
            # A filter may be there to keep the expression from throwing.
            guarded = column if self.scope == "true" else F.when(F.expr(self.scope), column)
            name = self._table.add(Derived(guarded, stage, self.scope))
            return Term(name, type_name, expression if isinstance(expression, str) else "")

        identity = expression if isinstance(expression, str) else object()
        return self._table.remember((identity, stage, self.scope), make)

    def constant(self, expression: str | Column) -> Term | None:
        if not isinstance(expression, str):
            return None
        try:
            no_columns = self._surroundings.session.spark.range(1).drop("id")
            type_name = no_columns.select(_parsed(expression)).schema[0].dataType.simpleString()
        except AnalysisException:
            return None
        return Term(f"({user_sql.expression(expression)}\n)", type_name)

    def frame(self, columns: Mapping[str, object] | None = None) -> DataFrame:
        if columns is not None:
            return self._table.select([f"{value} AS {name}" for name, value in columns.items()], self.scope)
        names = [term.name for term in self.columns]
        if self.scope == "true" and names == self._table.schema.names:
            return self._table.frame
        return self._table.prepared([self.scope]).where(self.scope).select(*map(sql.backticked, names))

    def aggregate(self, frame: DataFrame, keys: Sequence[str], aggregates: Mapping[str, str]) -> DataFrame:
        return aggregate(frame, keys, aggregates)

    def groups(self, keys: Sequence[Term], aggregates: Mapping[str, str]) -> DataFrame:
        return self._table.groups([sql.groupable(key) for key in keys], {**aggregates, "size": "count(*)"}, self.scope)

    def lookup(self, frame: DataFrame, keys: Sequence[Term], *, nulls_match: bool = True) -> str:
        return self._table.add(Lookup(lambda: frame, [sql.groupable(key) for key in keys], nulls_match))

    def repeated(self, key: Key) -> str:
        if key not in self._table.repeats:
            self._table.repeats[key] = self._table.add(None)
        return f"{self._table.repeats[key]} IS NOT NULL"

    def reference(self, name: str | None, table: str | None = None) -> Rows:
        return RuleRows(self._surroundings.reference(name, table), self._surroundings)

    def query(self, query: str, views: Mapping[str, DataFrame]) -> DataFrame:
        result = own_plan(self._surroundings.session.query(query, views))
        if self._check_form:
            self._surroundings.flagging_queries.append(result)
        return result

    def parse_schema(self, ddl: str) -> StructType:
        return StructType(list(self._surroundings.session.spark.createDataFrame([], ddl).schema))

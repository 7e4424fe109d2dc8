"""Functions that run users' SQL."""

from __future__ import annotations

from sparkdq_engine.checks import comparisons, predicates, sql, user_sql, values
from sparkdq_engine.checks.arguments import Expression, MaybeColumns, MaybeNames, Query
from sparkdq_engine.checks.assessment import Assessment, FirstRows, Measured, Offenders, Verdict, pass_if
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.registry import dataset_function, row_function
from sparkdq_engine.checks.rows import Rows, key_names
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import RuleError

DEFAULT_PLACEHOLDER = "input_view"


@row_function()
def sql_expression(
    rows: Rows,
    /,
    expression: Expression,
    msg: str | None = None,
    name: str | None = None,
    negate: bool = False,
    columns: MaybeColumns | None = None,
    allow_nulls: bool = True,
) -> Assessment:
    """The expression is not false, or with `negate` not true. `columns` only labels the result."""
    holds = predicates.boolean(rows.expression(expression), "the expression")
    required = msg or f"must {'not ' if negate else ''}satisfy {shown(expression)}"
    fails = f"coalesce({'' if negate else 'NOT '}{holds}, {values.exact_text(not allow_nulls)})"
    return Assessment(required, offenders=Offenders(rows.within(fails), reason=msg), is_about_columns=True)


@dataset_function()
def sql_query(
    rows: Rows,
    /,
    query: Query,
    merge_columns: MaybeNames | None = None,
    msg: str | None = None,
    name: str | None = None,
    negate: bool = False,
    condition_column: str = "condition",
    input_placeholder: str = DEFAULT_PLACEHOLDER,
) -> Assessment:
    """The query's condition is nowhere true, or with `negate` nowhere false. `{{ input_view }}` is the rows in
    scope and `{{ name }}` a reference. It flags the rows with the same `merge_columns`, or else all of them."""
    views = {
        view: (rows if view == input_placeholder else rows.reference(view)).frame()
        for view in user_sql.view_names(query)
    }
    result = rows.query(query, views)
    types = {field.name.lower(): field.dataType.simpleString() for field in result.schema}

    def output(column: str) -> Term:
        if column.lower() not in types:
            raise RuleError(f"the query gives no column {column!r}")
        return Term(sql.column(column), types[column.lower()], column)

    condition = predicates.boolean(output(condition_column), f"the query's column {condition_column!r}")
    failures = result.where(f"{'NOT ' if negate else ''}{condition}")
    predicate = rows.scope
    if merge_columns:
        pairs = [comparisons.as_keys(rows.column(column), output(column)) for column in merge_columns]
        names = key_names(len(pairs))
        keys = failures.selectExpr(*(f"{theirs} AS {key}" for (_, theirs), key in zip(pairs, names, strict=True)))
        predicate = rows.within(f"{rows.lookup(keys.distinct(), [ours for ours, _ in pairs])} IS NOT NULL")
    offenders = Offenders(predicate, reason=msg, only_if_broken=not merge_columns)
    size = FirstRows(failures.selectExpr("count(*)"))

    def judge(measured: Measured) -> Verdict:
        failed = measured[size][0][0]
        flagged = measured[offenders.count] if failed or merge_columns else 0
        found = f"{values.counted(failed)} of the query failed, flagging {values.counted(flagged)}"
        return Verdict(pass_if(not failed and not flagged), found, failed_count=flagged)

    return Assessment(msg or "must pass the query", (size,), judge, offenders)

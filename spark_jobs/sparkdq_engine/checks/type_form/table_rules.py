"""Type-form rules about the table as a whole."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparkdq_engine.checks import values
from sparkdq_engine.checks.arguments import MaybeNames, Query, TypeNames
from sparkdq_engine.checks.assessment import Assessment, FirstRows, Measured, Verdict, pass_if
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.registry import at_least_one, exactly_one, rule_type
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.types import has_type
from sparkdq_engine.errors import RuleError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

VIEW = "_validation_df"


@rule_type("sql", flags_rows="none", reviews=(exactly_one("query", "failed_rows"),))
def sql_rule(
    rows: Rows, /, query: Query | None = None, failed_rows: Query | None = None, error_message: str | None = None
) -> Assessment:
    """Over the view `_validation_df`: `query` gives one boolean that must be true, or `failed_rows` gives the
    offending rows, which `output` can keep."""
    result = rows.query(query or failed_rows or "", {VIEW: rows.frame()})
    if failed_rows:
        return _no_rows(result, error_message)
    types = [field.dataType.simpleString() for field in result.schema]
    if types not in (["boolean"], ["void"]):
        raise RuleError(f"the query must give one boolean, but gives {', '.join(types)}")
    answer = FirstRows(result, limit=2)

    def judge(measured: Measured) -> Verdict:
        if len(measured[answer]) != 1:
            raise RuleError(f"the query must give one row, but gives {'several' if measured[answer] else 'none'}")
        holds = measured[answer][0][0]
        found = f"the query gave {shown(holds)}"
        return Verdict(
            pass_if(bool(holds)), found if holds else error_message or found, is_whole_message=True, quotes_user=True
        )

    return Assessment("the query must give true", (answer,), judge)


def _no_rows(result: DataFrame, error_message: str | None) -> Assessment:
    size = FirstRows(result.selectExpr("count(*)"))

    def judge(measured: Measured) -> Verdict:
        count = measured[size][0][0]
        found = f"the query gave {values.counted(count)}"
        return Verdict(pass_if(not count), found, failed_count=count, required=error_message)

    return Assessment("must give no rows", (size,), judge, failed_rows=result)


@rule_type(flags_rows="none", reviews=(at_least_one("required_columns", "forbidden_columns", "column_types"),))
def schema(
    rows: Rows,
    /,
    required_columns: MaybeNames | None = None,
    forbidden_columns: MaybeNames | None = None,
    column_types: TypeNames | None = None,
) -> Assessment:
    """Which columns exist, which do not, and their types. Any decimal matches `decimal(p,s)`."""
    types = column_types or {}
    needed = dict.fromkeys([*(required_columns or ()), *types])
    faults = [f"{name} is missing" for name in needed if not rows.has_column(name)]
    faults += [f"{name} is forbidden" for name in forbidden_columns or () if rows.has_column(name)]
    for name, wanted in types.items():
        if (term := rows.find(name)) and not has_type(term, wanted):
            faults.append(f"{name} is {term.type}, not {wanted}")
    verdict = Verdict(pass_if(not faults), shown(faults) or "as expected", is_whole_message=True, quotes_user=True)
    return Assessment("must have the listed columns and types", judge=lambda _: verdict)

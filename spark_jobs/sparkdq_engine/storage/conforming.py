"""Fits rows to columns that exist already. A value that would change on the way stops the write."""

from __future__ import annotations

import re

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.execution.failures import OWN_WORDS


def in_order_of(frame: DataFrame, stored: list[str], label: str) -> DataFrame:
    """For what goes by position, such as ``insertInto`` and CSV."""
    if different := {name.lower() for name in stored} ^ {name.lower() for name in frame.columns}:
        raise SuiteError(f"{label} and the rows for it differ in the columns {shown(sorted(different))}")
    return frame.select(*map(sql.quote, stored))


def in_types_of(frame: DataFrame, stored: DataFrame, label: str) -> DataFrame:
    """Spark would round a value into a table, and misread a folder whose files disagree on a type."""
    wanted = {name.lower(): re.sub(r"^(var)?char\(\d+\)$", "string", kind) for name, kind in stored.dtypes}

    def converted(name: str, kind: str) -> str:
        column, target = sql.quote(name), wanted.get(name.lower(), kind)
        if target == kind or "other" in (Term("", kind).family, Term("", target).family):
            return column
        cast = f"try_cast({column} AS {target})"
        problem = f"{OWN_WORDS}{label} holds {name} as {target}, and a new {kind} value does not fit that unchanged"
        kept = f"try_cast({cast} AS {kind}) <=> {column}"
        return f"IF({kept}, {cast}, CAST(raise_error({sql.text(problem)}) AS {target})) AS {column}"

    columns = [converted(name, kind) for name, kind in frame.dtypes]
    return frame if columns == list(map(sql.quote, frame.columns)) else frame.selectExpr(*columns)

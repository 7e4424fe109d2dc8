"""Fits rows to columns that exist already. A value that would change on the way stops the write."""

from __future__ import annotations

import re

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.comparisons import always_fits
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.failures import OWN_WORDS
from sparkdq_engine.spark.frames import col, project


def in_order_of(frame: DataFrame, stored: list[str], label: str) -> DataFrame:
    """For what goes by position, such as ``insertInto`` and CSV."""
    if different := {name.lower() for name in stored} ^ {name.lower() for name in frame.columns}:
        raise SuiteError(f"{label} and the rows for it differ in the columns {shown(sorted(different))}")
    return frame.select(*map(col, stored))


def _conversions(frame: DataFrame, stored: DataFrame) -> dict[str, tuple[str, str]]:
    """The type that a column has and the one that it needs, where they differ."""
    wanted = {name.lower(): re.sub(r"^(var)?char\(\d+\)$", "string", kind) for name, kind in stored.dtypes}
    return {
        name: (kind, target)
        for name, kind in frame.dtypes
        if (target := wanted.get(name.lower(), kind)) != kind
        and "other" not in (Term("", kind).family, Term("", target).family)
    }


def _fits(name: str, kind: str, target: str) -> str:
    return f"try_cast(try_cast({sql.column(name)} AS {target}) AS {kind}) <=> {sql.column(name)}"


def misfits(frame: DataFrame, stored: DataFrame) -> list[str]:
    """The columns with a value that ``in_types_of`` would stop at. Only those that could hold one are read."""
    conversions = {
        name: (kind, target)
        for name, (kind, target) in _conversions(frame, stored).items()
        if not always_fits(Term("", kind), Term("", target))
    }
    if not conversions:
        return []
    fit = frame.selectExpr(*(f"bool_and({_fits(name, *types)})" for name, types in conversions.items())).collect()[0]
    return [name for name, fits in zip(conversions, fit, strict=True) if fits is False]


def in_types_of(frame: DataFrame, stored: DataFrame, label: str) -> DataFrame:
    """Spark would round a value into a table, and misread a folder whose files disagree on a type."""
    conversions = _conversions(frame, stored)

    def converted(name: str) -> str:
        column = sql.column(name)
        if name not in conversions:
            return column
        kind, target = conversions[name]
        problem = f"{OWN_WORDS}{label} holds {name} as {target}, and a new {kind} value does not fit that unchanged"
        stop = f"CAST(raise_error({sql.text(problem)}) AS {target})"
        return f"IF({_fits(name, kind, target)}, try_cast({column} AS {target}), {stop})"

    return project(frame, {name: converted(name) for name in frame.columns}) if conversions else frame

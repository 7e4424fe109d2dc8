"""The few steps that can come before the rules or before a sink."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql, user_sql
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.errors import SuiteError, did_you_mean
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite.model import Transformation


def column_named(frame: DataFrame, name: str) -> str:
    names = frame.columns
    found = [each for each in names if each == name] or [each for each in names if each.lower() == name.lower()]
    if not found:
        raise SuiteError(f"there is no column {name!r}{did_you_mean(name, names)}")
    return found[0]


def columns_named(frame: DataFrame, names: Iterable[str]) -> list[str]:
    return [column_named(frame, name) for name in names]


def transformed(frame: DataFrame, steps: Sequence[Transformation], session: Session) -> DataFrame:
    for step in steps:
        try:
            frame = _apply(frame, step.type, dict(step.arguments), session)
            _ = frame.schema  # Spark Connect analyses only when asked.
        except (AnalysisException, ParseException, ValueError) as error:
            reason = error if isinstance(error, ValueError) else failures.describe(error)
            raise SuiteError(f"transformation {step.type}: {reason}") from None
    return frame


def transformed_input(dataset: Dataset, steps: Sequence[Transformation], session: Session) -> Dataset:
    return replace(dataset, frame=_around_malformed(dataset.frame, steps, session))


def _around_malformed(frame: DataFrame, steps: Sequence[Transformation], session: Session) -> DataFrame:
    """Malformed lines go around the steps: a filter or a query must not make them vanish, or pass for good."""
    if not steps or RAW_TEXT not in frame.columns:
        return transformed(frame, steps, session)
    frame = session.pinned(frame)
    whole = transformed(frame.where(f"{RAW_TEXT} IS NULL").drop(RAW_TEXT, MALFORMED_REASON), steps, session)
    unchanged = set(frame.dtypes) & set(whole.dtypes)
    kept = [
        col(name) for name, kind in frame.dtypes if (name, kind) in unchanged or name in (RAW_TEXT, MALFORMED_REASON)
    ]
    return whole.unionByName(frame.where(f"{RAW_TEXT} IS NOT NULL").select(*kept), allowMissingColumns=True)


def _parsed(value: str | Column) -> Column:
    return F.expr(value) if isinstance(value, str) else value


def _selected(frame: DataFrame, item: str | Column) -> Column:
    if not isinstance(item, str):
        return item
    is_name = item.lower() in (name.lower() for name in frame.columns)
    return col(item) if is_name else F.expr(user_sql.as_sql(item))


def _apply(frame: DataFrame, kind: str, given: dict[str, Any], session: Session) -> DataFrame:
    match kind:
        case "filter":
            return frame.where(given["condition"])
        case "select":
            return frame.select(*(_selected(frame, item) for item in given["columns"]))
        case "drop":
            return frame.drop(*columns_named(frame, given["columns"]))
        case "drop_duplicates":
            return frame.dropDuplicates(columns_named(frame, given.get("columns", ())) or None)
        case "rename":
            renamed = {column_named(frame, old): new for old, new in given["mappings"].items()}
            return frame.toDF(*(renamed.get(name, name) for name in frame.columns))
        case "cast":
            types = {column_named(frame, name): type_name for name, type_name in given["columns"].items()}
            return frame.withColumns({name: _cast(frame, name, type_name) for name, type_name in types.items()})
        case "with_column":
            return frame.withColumn(given["column"], _parsed(given["expression"]))
        case "sql":
            return session.query(given["query"], {"_df": frame})
        case _:
            return session.pinned(frame)


def _cast(frame: DataFrame, name: str, type_name: str) -> Column:
    """Stops at a value that does not fit, with ANSI mode on or off. A silent null would pass most rules."""
    target = frame.select(F.lit(None).cast(type_name)).schema[0].dataType.simpleString()
    value, cast = col(name), F.expr(f"try_cast({sql.column(name)} AS {target})")
    return F.when(
        value.isNotNull() & cast.isNull(),
        F.raise_error(f"{failures.OWN_WORDS}a value of {name} cannot be cast to {target}"),
    ).otherwise(cast)

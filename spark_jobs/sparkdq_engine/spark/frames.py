"""Building frames: columns by any name, and small frames to and from plain data."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType

from sparkdq_engine.checks import sql

TIMESTAMP_FORMAT = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"


def col(name: str) -> Column:
    """The column of exactly that name, dots and backticks included."""
    return F.col(sql.backticked(name))


def project(frame: DataFrame, columns: Mapping[str, str]) -> DataFrame:
    """SQL expressions under their names, which may be any text."""
    return frame.selectExpr(*columns.values()).toDF(*columns)


def aggregate(frame: DataFrame, keys: Sequence[str], aggregates: Mapping[str, str]) -> DataFrame:
    """:param aggregates: SQL by names of the engine's own."""
    return frame.groupBy(*keys).agg(*(F.expr(f"{value} AS {name}") for name, value in aggregates.items()))


def for_lambda(array: str, element: DataType) -> str:
    """Spark 4.3 fetches a lambda's argument even if it is null, which crashes on a Parquet column of only nulls.
    So plain elements are copied first."""
    is_safe = isinstance(element, StringType | StructType | ArrayType | MapType)
    return array if is_safe else f"flatten(array({array}))"


def resolves(use: Callable[[DataFrame], DataFrame], frame: DataFrame) -> bool:
    """Whether the frame has the columns that ``use`` refers to, in types that it takes. No row is read."""
    try:
        return use(frame).schema is not None
    except AnalysisException:
        return False


def own_plan(frame: DataFrame) -> DataFrame:
    """The same rows under a plan of their own, so that uncaching them cannot uncache a frame of the caller's."""
    return frame.where(f"'{uuid.uuid4().hex}' IS NOT NULL")


def frame_of(spark: SparkSession, rows: Sequence[Mapping[str, Any]], schema: str) -> DataFrame:
    """The rows travel as JSON, so no Python worker starts and no time zone has a say.

    :param schema: DDL, or a struct type as JSON.
    """
    is_json = schema.startswith("{")
    array = f'{{"type":"array","elementType":{schema},"containsNull":true}}' if is_json else f"ARRAY<STRUCT<{schema}>>"
    options = {"mode": "FAILFAST", "timestampFormat": TIMESTAMP_FORMAT}
    text = json.dumps(rows, default=lambda moment: moment.isoformat(timespec="microseconds"))
    return spark.range(0, 1, 1, 1).select(F.inline(F.from_json(F.lit(text), array, options)))


def rows_of(frame: DataFrame) -> list[dict[str, Any]]:
    """Null fields are left out."""
    options = {"timestampFormat": TIMESTAMP_FORMAT, "ignoreNullFields": "true"}
    return [json.loads(row[0]) for row in frame.select(F.to_json(F.struct("*"), options)).collect()]

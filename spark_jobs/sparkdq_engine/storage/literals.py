"""Small frames to and from plain data, as JSON: no Python worker starts, and no time zone has a say."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

TIMESTAMP_FORMAT = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"


def frame_of(spark: SparkSession, rows: Sequence[Mapping[str, Any]], schema: str) -> DataFrame:
    """:param schema: DDL, or a struct type as JSON."""
    is_json = schema.startswith("{")
    array = f'{{"type":"array","elementType":{schema},"containsNull":true}}' if is_json else f"ARRAY<STRUCT<{schema}>>"
    options = {"mode": "FAILFAST", "timestampFormat": TIMESTAMP_FORMAT}
    text = json.dumps(rows, default=lambda moment: moment.isoformat(timespec="microseconds"))
    return spark.range(0, 1, 1, 1).select(F.inline(F.from_json(F.lit(text), array, options)))


def rows_of(frame: DataFrame) -> list[dict[str, Any]]:
    """Null fields are left out."""
    options = {"timestampFormat": TIMESTAMP_FORMAT, "ignoreNullFields": "true"}
    return [json.loads(row[0]) for row in frame.select(F.to_json(F.struct("*"), options)).collect()]

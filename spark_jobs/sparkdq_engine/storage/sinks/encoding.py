"""Keeps values as they are in formats that cannot hold every value. What would change stops the write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, MapType, StringType, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.failures import OWN_WORDS
from sparkdq_engine.spark.frames import col, project

_LOCAL_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
#: Spark's defaults cut a time to milliseconds, and its zone's offset to minutes.
EXACT_TIMES = {"timestampFormat": f"{_LOCAL_TIME}XXXXX", "timestampNTZFormat": _LOCAL_TIME}
#: The value in the name of the folder for nulls.
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def with_values(frame: DataFrame, values: Mapping[str, str]) -> DataFrame:
    """The frame with some of its columns replaced by SQL expressions."""
    return project(frame, {name: values.get(name, sql.column(name)) for name in frame.columns}) if values else frame


def unless(name: str, is_wrong: str, problem: str) -> str:
    """SQL for a text column that stops the write at a wrong value."""
    return f"IF({is_wrong}, CAST(raise_error({sql.text(OWN_WORDS + problem)}) AS STRING), {sql.column(name)})"


def nested_as_json(frame: DataFrame) -> DataFrame:
    nested = [field.name for field in frame.schema if isinstance(field.dataType, ArrayType | MapType | StructType)]
    return frame.withColumns({name: F.to_json(col(name), EXACT_TIMES) for name in nested}) if nested else frame


def with_safe_partitions(frame: DataFrame, partition_by: Sequence[str], sink_name: str) -> DataFrame:
    """Stops at a partition value that would not come back from the name of its folder."""
    checked = {}
    for name in partition_by:
        kind, value = frame.schema[name].dataType, sql.column(name)
        if name.startswith(".") or isinstance(kind, BinaryType):
            problem = "folders that start with a dot are hidden" if name.startswith(".") else "it is binary"
            raise SuiteError(f"{sink_name}: cannot be partitioned by {name}, as {problem}; use another column")
        if isinstance(kind, StringType):
            problem = (
                f"{sink_name} is partitioned by {name}, which holds text that no folder's name can keep: an empty "
                f"string, {NULL_PARTITION} or the ending ._COPYING_; replace it in a with_column transformation of "
                f"the sink, such as nullif({name}, '')"
            )
            is_lost = f"{value} IN ('', '{NULL_PARTITION}') OR endswith({value}, '._COPYING_')"
            checked[name] = unless(name, is_lost, problem)
    return with_values(frame, checked)

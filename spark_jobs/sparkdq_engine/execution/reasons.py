"""The columns that hold a row's reasons, and how those of an earlier quarantine are told from the user's own."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, StringType, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.rows import ERRORS, WARNINGS
from sparkdq_engine.spark.dataset import Dataset

#: The fields of one reason, with their types.
REASON = {
    "name": "STRING",
    "code": "STRING",
    "message": "STRING",
    "columns": "ARRAY<STRING>",
    "filter": "STRING",
    "function": "STRING",
    "run_time": "TIMESTAMP",
    "run_id": "STRING",
    "user_metadata": "MAP<STRING, STRING>",
}
_TELLING_FIELDS = ("name", "message", "run_time")


def without_reasons(dataset: Dataset) -> Dataset:
    """A quarantine that is validated again gets new reasons. A column that only has their name is data, and stays."""
    frame = dataset.frame
    verdicts = {name: _holds_reasons(frame, name) for name in (ERRORS, WARNINGS) if name in frame.columns}
    # A column of nulls says nothing by itself. Reasons always come as a pair.
    if False in verdicts.values() or not (True in verdicts.values() or len(verdicts) == 2):
        return replace(dataset, frame=frame.drop(*(name for name, found in verdicts.items() if found)))
    return replace(dataset, frame=frame.drop(*verdicts))


def holds_codes(frame: DataFrame, name: str) -> bool:
    """Whether the column is what ``annotate: NAME`` writes."""
    data_type = frame.schema[name].dataType
    if isinstance(data_type, ArrayType):
        return isinstance(data_type.elementType, StringType)
    return isinstance(data_type, StringType) and _all_match(frame, name, "value LIKE '[%]'") is not False


def _holds_reasons(frame: DataFrame, name: str) -> bool | None:
    """None for a column that is all null, whose type other tools do not keep."""
    data_type = frame.schema[name].dataType
    if isinstance(data_type, ArrayType) and isinstance(data_type.elementType, StructType):
        return set(_TELLING_FIELDS) <= set(data_type.elementType.names)
    # In CSV and in a database, reasons are JSON text.
    has_fields = (f"""contains(value, {sql.text(f'"{field}":')})""" for field in _TELLING_FIELDS)
    return _all_match(frame, name, sql.all_of(["startswith(value, '[')", *has_fields]))


def _all_match(frame: DataFrame, name: str, test: str) -> bool | None:
    values = frame.selectExpr(f"nullif(CAST({sql.column(name)} AS STRING), '') AS value")
    found: bool | None = values.selectExpr(f"bool_and({test})").collect()[0][0]
    return found

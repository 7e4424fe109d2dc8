"""Keeps values as they are in formats that cannot hold every value. What would change stops the write."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, MapType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.failures import OWN_WORDS
from sparkdq_engine.spark.frames import col, project
from sparkdq_engine.storage.leaves import leaves
from sparkdq_engine.suite import Sink

_NESTED = (ArrayType, MapType, StructType)
_LOCAL_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
#: Spark's defaults cut a time to milliseconds, and its zone's offset to minutes.
EXACT_TIMES = {"timestampFormat": f"{_LOCAL_TIME}XXXXX", "timestampNTZFormat": _LOCAL_TIME}
#: The value in the name of the folder for nulls.
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def with_values(frame: DataFrame, values: Mapping[str, str]) -> DataFrame:
    """The frame with some of its columns replaced by SQL expressions."""
    return project(frame, {name: values.get(name, sql.column(name)) for name in frame.columns}) if values else frame


def unless(name: str, is_wrong: str, problem: str) -> str:
    """SQL for a column that stops the write at a wrong value."""
    return f"IF({is_wrong}, raise_error({sql.text(OWN_WORDS + problem)}), {sql.column(name)})"


def cell_fields(frame: DataFrame, sink: Sink) -> list[StructField]:
    """The columns that go into the files, and not into the names of folders."""
    partitions = {name.lower() for name in sink.partition_by}
    return [field for field in frame.schema if field.name.lower() not in partitions]


def within_charset(frame: DataFrame, sink: Sink) -> DataFrame:
    """Stops at a character that the sink's ``encoding`` lacks, for which Java would write a question mark."""
    frame = _within_unicode(frame, sink)
    charset = sink.option("encoding", "charset") or "UTF-8"
    try:
        if codecs.lookup(charset).name.startswith(("utf", "gb18030")):
            return frame
    except LookupError:
        raise SuiteError(f"the encoding {charset} is not known; use one such as UTF-8 or ISO-8859-1") from None
    lacking, checked = _characters_not_in(charset), {}
    for field in cell_fields(frame, sink):
        name, value = field.name, sql.column(field.name)
        problem = f"{name} has text that the encoding {charset} cannot hold; use UTF-8"
        if re.search(lacking, name):
            raise SuiteError(f"the name {problem}")
        if isinstance(field.dataType, (StringType, *_NESTED)):
            text = f"to_json({value})" if isinstance(field.dataType, _NESTED) else value
            checked[name] = unless(name, f"{text} RLIKE {sql.text(lacking)}", problem)
    return with_values(frame, checked)


def _within_unicode(frame: DataFrame, sink: Sink) -> DataFrame:
    """Stops at bytes in a string that are no UTF-8. Parquet can hold them, but as text they would become U+FFFD."""
    checked = {}
    for field in cell_fields(frame, sink):
        texts = [leaf for leaf in leaves(field.dataType, sql.column(field.name)) if isinstance(leaf.type, StringType)]
        if texts:
            tests = (leaf.any(f"encode({leaf.value}, 'UTF-8') != CAST({leaf.value} AS BINARY)") for leaf in texts)
            problem = f"{field.name} has bytes that are not UTF-8; cast it to binary, or write Parquet"
            checked[field.name] = unless(field.name, sql.any_of(tests), problem)
    return with_values(frame, checked)


def _characters_not_in(charset: str) -> str:
    """A pattern that Python and Java read alike. Spark's own ``encode`` knows only a few character sets."""
    runs = groupby(range(0x10000), lambda code: chr(code).encode(charset, "ignore").decode(charset) == chr(code))
    held = [list(codes) for is_held, codes in runs if is_held]
    return "[^" + "".join(f"\\u{codes[0]:04x}-\\u{codes[-1]:04x}" for codes in held) + "]"


def nested_as_json(frame: DataFrame) -> DataFrame:
    nested = [field.name for field in frame.schema if isinstance(field.dataType, _NESTED)]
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

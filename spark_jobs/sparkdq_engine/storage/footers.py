"""Reads the statistics in Parquet footers: the same ones by which Spark skips row groups.

They are matched by name, and used only where they are exact. Spark's own aggregate push-down matches by position,
and is wrong for NaN. Whatever is in doubt here is left to a scan.
"""

from __future__ import annotations

import math
import re
import struct
import time
import uuid
from collections import defaultdict
from contextlib import closing
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.checks.sql import INTEGER_BITS, quote
from sparkdq_engine.execution.known import ColumnStatistics, Statistics
from sparkdq_engine.execution.workspace import is_remote, unique
from sparkdq_engine.storage.hadoop import java_class

#: Less than this is scanned as fast as its footers are read.
LEAST_BYTES = 4 * 2**20
#: The driver reads footers one after another. Past these limits, the executors' scan is the better way.
_MOST_FILES = 200
_MOST_SECONDS = 2.0

#: With a dictionary, so few bytes a value mean that it has at most some ten thousand entries.
_REPETITIVE_BYTES = 2

_CHUNK = re.compile(
    r"ColumnMetaData\(type:(\w+), encodings:\[([^]]*)\], path_in_schema:\[(\w+)\], codec:\w+, num_values:(\d+), "
    r"total_uncompressed_size:(\d+), (?:\w+:-?\d+, )*statistics:Statistics\(([^()]*)\)"
)
_PACKING = {"INT32": "<i", "INT64": "<q", "DOUBLE": "<d"}
#: These versions make NaN the maximum. Other writers leave it out of their statistics.
_SHOWS_NAN = re.compile(r"created_by:parquet-mr version 1\.1[0-7]\.")


def statistics_of(frame: DataFrame) -> Statistics | None:
    """None unless the frame is Parquet files as they are."""
    spark = frame.sparkSession
    if is_remote(spark):
        return None
    # Below the filter that makes the plan unique; a cached frame has its cache there instead.
    plan = unique(frame)._jdf.queryExecution().withCachedData().children().apply(0)
    if plan.nodeName() != "LogicalRelation" or not plan.relation().getClass().getName().endswith(".HadoopFsRelation"):
        return None
    relation = plan.relation()
    parts = {part.getClass().getSimpleName() for part in (relation.fileFormat(), relation.location())}
    settings = [spark.conf.get(f"spark.sql.parquet.{name}") for name in ("filterPushdown", "fieldId.read.enabled")]
    if parts != {"ParquetFileFormat", "InMemoryFileIndex"} or settings != ["true", "false"]:
        return None
    files = relation.location().allFiles()
    if relation.sizeInBytes() < LEAST_BYTES or files.size() > _MOST_FILES:
        return None
    reader, deadline = java_class(spark, "org.apache.parquet.format.Util"), time.monotonic() + _MOST_SECONDS
    # A long reply from the JVM can wait 40 ms for TCP, so all the footers come in one.
    texts, mark, rows = java_class(spark, "java.lang.StringBuilder")(), uuid.uuid4().hex, 0
    try:
        conf = spark._jsparkSession.sessionState().newHadoopConfWithOptions(relation.options())
        for index in range(files.size()):
            if time.monotonic() > deadline:
                return None
            footer = _footer(files.apply(index), conf, reader)
            rows += footer.getNum_rows()
            texts.append(footer).append(mark)
    except Exception:
        return None  # The scan will say what is wrong with the file.
    folders = {name.lower() for name in relation.partitionSchema().fieldNames()}
    # As text, since asking for each field would take thousands of calls to the JVM.
    footers = texts.toString().split(mark)
    return _combined(rows, footers, {name: kind for name, kind in frame.dtypes if name.lower() not in folders})


def _footer(file: Any, conf: Any, reader: Any) -> Any:
    path, end = file.getPath(), file.getLen() - 8
    with closing(path.getFileSystem(conf).open(path)) as stream:
        stream.seek(end)
        stream.seek(end - int.from_bytes(struct.pack(">i", stream.readInt()), "little"))
        return reader.readFileMetaData(stream)


def _combined(rows: int, footers: list[str], types: dict[str, str]) -> Statistics:
    chunks: dict[str, list[tuple[int, int, list[Any] | None]]] = defaultdict(list)
    varied = set()
    for footer in footers:
        schema = footer.partition("row_groups:")[0]
        # Unsigned integers sort in another way, and a repeated column has several values a row.
        usable = {"DOUBLE"} if _SHOWS_NAN.search(footer) else set()
        usable |= set() if "UINT" in schema or "isSigned:false" in schema else {"INT32", "INT64"}
        for stored, encodings, name, size, length, text in _CHUNK.findall(footer):
            found = dict(re.findall(r"(\w+):([^,]*)", text))
            kind = types.get(name, "<")
            if "null_count" not in found or "<" in kind:
                continue
            if "DICTIONARY" not in encodings or "DELTA" in encodings or int(length) > _REPETITIVE_BYTES * int(size):
                varied.add(name)
            ends: list[Any] | None = None
            fits = stored in usable and (kind == "double" if stored == "DOUBLE" else kind in INTEGER_BITS)
            if int(found["null_count"]) == int(size):
                ends = []
            elif fits and found.keys() >= {"min_value", "max_value"}:
                ends = [
                    struct.unpack(_PACKING[stored], bytes.fromhex(found[end]))[0] for end in ("min_value", "max_value")
                ]
            chunks[name].append((int(size), int(found["null_count"]), ends))
    columns = {}
    for name, found_chunks in chunks.items():
        sizes, nulls, each_ends = zip(*found_chunks, strict=True)
        if sum(sizes) == rows:
            values = [] if None in each_ends else [end for ends in each_ends for end in ends]
            is_exact = values and not any(map(math.isnan, values))
            columns[quote(name)] = ColumnStatistics(
                sum(nulls),
                (min(values), max(values)) if is_exact else None,
                types[name] == "string" and name not in varied,
            )
    return Statistics(rows, columns)

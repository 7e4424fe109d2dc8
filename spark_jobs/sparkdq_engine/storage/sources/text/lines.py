"""A text source as lines."""

from __future__ import annotations

import codecs
import re
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.arguments import DDL
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.errors import InputMissingError, StorageError, SuiteError
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Source

LINE, FILE, START = "_line", "_file", "_start"
#: Orders the lines of one file.
POSITION = f"struct({START}, monotonically_increasing_id() AS line)"
# Encoding puts U+FFFD in the place of invalid bytes, and a cast keeps them.
UNDECODABLE = f"(contains({LINE}, {sql.text(chr(0))}) OR encode({LINE}, 'UTF-8') != CAST({LINE} AS BINARY))"
_LISTING_OPTIONS = ("pathglobfilter", "recursivefilelookup", "basepath", "modifiedbefore", "modifiedafter", "linesep")
_HEAD_LINES = 200


def charset(source: Source) -> str:
    name = source.option("encoding", "charset") or "utf-8"
    try:
        return re.sub(r"-sig$|-(?=[lb]e$)", "", codecs.lookup(name).name).upper()
    except LookupError:
        raise SuiteError(f"{source.label}: there is no encoding {name!r}") from None


def read_lines(session: Session, source: Source, *, whole_files: bool = False) -> DataFrame:
    """Each line with its file, and with the columns that partition folders give."""
    options = {name: value for name, value in source.options.items() if name.lower() in _LISTING_OPTIONS or "." in name}
    recoded = charset(source) != "UTF-8"
    # Spark would read the folder store=007 as the number 7.
    with session.setting("spark.sql.sources.partitionColumnTypeInference.enabled", "false"):
        files = session.spark.read.options(**options).text(source.path or "", wholetext=whole_files or recoded)
    if not files.inputFiles():
        raise InputMissingError(f"{source.label} holds no files")
    rest = [
        f"_metadata.file_path AS {FILE}",
        f"_metadata.file_block_start AS {START}",
        *map(sql.column, files.columns[1:]),
    ]
    if not recoded:
        return files.selectExpr(f"value AS {LINE}", *rest)
    text = (
        f"regexp_replace(decode(CAST(value AS BINARY), {sql.text(charset(source))}), {sql.text('^' + chr(0xFEFF))}, '')"
    )
    line = text if whole_files else f"explode(split({text}, {sql.text(chr(13) + chr(10) + '?|' + chr(10))}))"
    with session.setting("spark.sql.legacy.javaCharsets", "true"):
        return files.selectExpr(f"{line} AS {LINE}", *rest)


def partition_columns(lines: DataFrame) -> list[str]:
    return lines.columns[3:]


def head(lines: DataFrame, source: Source, skipped: int = 0) -> list[str]:
    """The first lines of one file that has any text."""
    start = lines.where(f"{START} = 0").selectExpr(f"left({LINE}, 1000000)", FILE, UNDECODABLE)
    by_file: dict[str, list[Any]] = {}
    for row in start.limit(_HEAD_LINES + skipped).collect():
        if row[2]:
            raise wrong_encoding(row[1], source)
        by_file.setdefault(row[1], []).append(row[0])
    return next((found[skipped:] for found in by_file.values() if "".join(found[skipped:]).strip()), [])


def wrong_encoding(file: str, source: Source) -> StorageError:
    return StorageError(
        f"{file} is not {charset(source)} text; set the option encoding, such as windows-1252 or UTF-16"
    )


def with_raw_text(frame: DataFrame, raw: str, reason: str, columns: list[tuple[str, str]]) -> DataFrame:
    """The named expressions, then each malformed line's text and reason.

    A quarantine that is read again has a column of raw text already, which is kept.
    """
    earlier = [f"CAST({value} AS STRING)" for value, name in columns if name == RAW_TEXT]
    raw_text = f"coalesce({', '.join([*earlier, sql.only_if(f'{reason} IS NOT NULL', raw)])})"
    own = {name: value for value, name in columns if name != RAW_TEXT}
    return project(frame, own | {RAW_TEXT: raw_text, MALFORMED_REASON: reason})


def declared_schema(spark: SparkSession, source: Source) -> StructType | None:
    try:
        return spark.createDataFrame([], DDL(source.schema)).schema if source.schema else None
    except (AnalysisException, ParseException) as error:
        raise SuiteError(f"{source.label}: the schema is not Spark DDL: {failures.describe(error)}") from None


def empty(lines: DataFrame, source: Source, schema: StructType | None) -> DataFrame:
    if schema is None:
        raise InputMissingError(f"{source.label} is empty, so it has no columns; give a schema to read it as no rows")
    return lines.limit(0).select(*(F.lit(None).cast(field.dataType).alias(field.name) for field in schema))

"""Reads a source into a frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.errors import InputMissingError, SparkDQError, StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.files import FileSystem, is_hidden, without_globbing
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.fitting import first_misfit, fit, in_types_of
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.storage.sources.text.csv_reader import read_csv
from sparkdq_engine.storage.sources.text.json_reader import read_json
from sparkdq_engine.storage.transformations import transformed_input
from sparkdq_engine.suite import Source

_MISSING = re.compile(
    r"PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|Path does not exist"
    r"|DELTA_(PATH_DOES_NOT_EXIST|TABLE_NOT_FOUND|MISSING_DELTA_TABLE)"
    # Each database and Spark Connect server has its own words.
    r"|(?i:(relation|table|view|object) (\S+ )?(does not exist|doesn't exist|not found)|no such table)"
    r"|Invalid object name|SQLSTATE=42704|No (commit )?files (found|in log segment)|Invalid table location"
)
_JDBC_FETCH_SIZE = "10000"


@contextmanager
def naming_missing(label: str) -> Iterator[None]:
    try:
        yield
    except SparkDQError:
        raise
    except Exception as error:
        if not _MISSING.search(str(error)):
            raise
        raise InputMissingError(f"{label} does not exist, or holds no files") from None


def read_table(spark: SparkSession, table: str) -> DataFrame:
    with naming_missing(f"the table {table}"):
        frame = spark.table(table)
        _ = frame.schema  # Spark Connect analyses only when asked.
        return frame


def read_raw(source: Source, session: Session) -> Dataset:
    """The source before its transformations. CSV and JSON come with the raw text of their malformed lines."""
    with naming_missing(source.label), naming_missing_connector(source):
        dataset = _read(source, session)
        _ = dataset.frame.schema
        return dataset


def read_input(source: Source, session: Session) -> Dataset:
    return transformed_input(read_raw(source, session), source.transformations, session)


def read_reference(source: Source, session: Session) -> Dataset:
    dataset = read_raw(source, session)
    frame = dataset.frame
    if MALFORMED_REASON in frame.columns:
        # A reference has no quarantine, and a misread one would misjudge the input.
        if first := frame.where(f"{MALFORMED_REASON} IS NOT NULL").select(MALFORMED_REASON).head():
            raise StorageError(f"{source.label}: a line of this reference is malformed: {first[0]}")
        frame = frame.drop(RAW_TEXT, MALFORMED_REASON)
    return transformed_input(replace(dataset, frame=frame), source.transformations, session)


def _read(source: Source, session: Session) -> Dataset:
    if source.format in ("csv", "json", "parquet", "orc") and source.path and session.has_jvm:
        _check_folder(session.files(source.path), source)
    if source.format in ("csv", "json") and source.path:
        return (read_csv if source.format == "csv" else read_json)(source, session)
    return Dataset(_load(source, session))


def _load(source: Source, session: Session) -> DataFrame:
    spark = session.spark
    if source.format == "jdbc":
        # Without a fetch size, some drivers hold the whole table in memory.
        options = {"fetchsize": _JDBC_FETCH_SIZE} | ({"dbtable": source.table} if source.table else {})
        return spark.read.format("jdbc").options(**options).options(**source.options).load()
    if source.table:
        return spark.read.options(**source.options).table(source.table)
    reader = spark.read.format(source.format or "parquet")
    if source.format == "xml":
        # Otherwise a record that does not fit becomes nulls, which pass most rules.
        reader = reader.option("mode", "FAILFAST")
    if source.format not in ("parquet", "orc"):
        return (reader.schema(source.schema) if source.schema else reader).options(**source.options).load(source.path)
    # Otherwise one file decides the columns, and those that only the others have are dropped.
    frame = reader.option("mergeSchema", True).options(**source.options).load(source.path)
    if not (declared := declared_schema(source, session)):
        return frame
    # Spark would read a column that the files lack as nulls, which pass most rules.
    stored, names = {name.lower() for name in frame.columns}, {name.lower() for name in declared.names}
    if missing := [name for name in declared.names if name.lower() not in stored]:
        raise StorageError(f"{source.label} lacks {shown(missing)}, which the schema has")
    # Otherwise a misfit would show only in a column that some rule or sink reads.
    fits = [fit(sql.column(each.name), frame.select(col(each.name)).schema[0].dataType, each) for each in declared]
    if first := frame.selectExpr(f"{first_misfit(fits)} AS misfit").where("misfit IS NOT NULL").head():
        raise StorageError(f"{source.label} does not fit the schema unchanged: {first[0]}")
    frame = in_types_of(frame, declared, "the schema")
    return frame.select(*map(col, [*declared.names, *(name for name in frame.columns if name.lower() not in names)]))


def _check_folder(system: FileSystem, source: Source) -> None:
    names = system.names(system.uri)
    if "_delta_log" in names:
        raise StorageError(f"{source.label} is a Delta table, whose files include deleted rows; set format: delta")
    if source.option("recursiveFileLookup") or all(is_hidden(name) or "=" in name for name in names):
        return
    if system.has_matches(f"{without_globbing(system.uri)}/[^_.]*/[^_.]*"):
        problem = "has files in subfolders, which Spark would pass over"
        raise StorageError(f"{source.label} {problem}; set the option recursiveFileLookup to true, or to false")

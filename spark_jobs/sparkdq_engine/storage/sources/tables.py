"""Reads what knows its own files or has none: catalog tables, lake tables and other connectors."""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.missing import naming_missing
from sparkdq_engine.storage.sources.schemas import declared_schema, readable
from sparkdq_engine.storage.sources.stored import Part, united
from sparkdq_engine.suite import Source


def read_table(spark: SparkSession, table: str) -> DataFrame:
    with naming_missing(f"the table {table}"):
        frame = spark.table(table)
        _ = frame.schema  # Spark Connect analyses only when asked.
        return frame


def read_catalog(source: Source, session: Session) -> Dataset:
    return Dataset(session.spark.read.options(**source.options).table(source.table or ""))


def read_lake(source: Source, session: Session) -> Dataset:
    """Delta, Iceberg or Hudi, which keep a schema of their own."""
    if source.table:
        return read_catalog(source, session)
    frame = session.spark.read.format(source.format or "").options(**source.options).load(source.path)
    return Dataset(united([Part(frame, frame.schema, source.label)], declared_schema(source, session), source.label))


def read_connector(source: Source, session: Session) -> Dataset:
    """The connector is handed the schema, since it may have no other."""
    reader, declared = session.spark.read.format(source.format or ""), declared_schema(source, session)
    frame = (reader.schema(readable(declared)) if declared else reader).options(**source.options).load(source.path)
    return Dataset(united([Part(frame, frame.schema, source.label)], declared, source.label))

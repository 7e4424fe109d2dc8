"""Reads a table or a query from a database, once."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, DecimalType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.databases import dialect_of
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import field_named, fit
from sparkdq_engine.storage.leaves import leaves, with_each_leaf
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.storage.sources.stored import Part, united
from sparkdq_engine.suite import Source

#: Without a fetch size, some drivers hold the whole table in memory.
_DEFAULTS = {"fetchsize": "10000"}
_WIDEST_DECIMAL = 38


def read_jdbc(source: Source, session: Session) -> Dataset:
    frame = _load(source, session)
    custom = declared_schema(replace(source, schema=source.option("customSchema")), session) or StructType()
    if risky := [each for each in frame.schema if _can_change(each, custom, source)]:
        frame = _with_exact_decimals(source, session, risky, custom)
    if declared := declared_schema(source, session):
        frame = session.pinned(frame)
        frame = united([Part(frame, frame.schema, "the query")], declared, "the query")
    return Dataset(frame)


def _load(source: Source, session: Session, **options: str) -> DataFrame:
    table = {"dbtable": source.table} if source.table else {}
    reader = session.spark.read.format("jdbc").options(**_DEFAULTS, **table)
    return reader.options(**source.options).options(**options).load()


def _can_change(field: StructField, custom: StructType, source: Source) -> bool:
    """Spark rounds a number that has more places than it guessed or was told, and crashes on PostgreSQL's NaN."""
    if field.name.lower() == (source.option("partitionColumn") or "").strip('"`').lower():
        return False
    is_open = field_named(custom, field.name) or dialect_of(source.option("url") or "").name == "postgresql"
    types = (leaf.type for leaf in leaves(field.dataType, ""))
    return any(isinstance(kind, DecimalType) and (is_open or kind.precision == _WIDEST_DECIMAL) for kind in types)


def _with_exact_decimals(source: Source, session: Session, risky: list[StructField], custom: StructType) -> DataFrame:
    """Fetches those columns as text, and raises at a value that their type would change.

    That happens as the rows arrive: a scan beforehand would read the database twice, and without the steps' filters.
    """

    def as_text(kind: DataType) -> DataType:
        return StringType() if isinstance(kind, DecimalType) else kind

    texts = {each.name: with_each_leaf(each.dataType, as_text) for each in risky}
    types = texts | {each.name: each.dataType for each in custom if not field_named(StructType(risky), each.name)}
    ddl = ", ".join(f"{sql.backticked(name)} {kind.simpleString()}" for name, kind in types.items())
    frame = _load(source, session, customSchema=ddl)
    columns = {name: sql.column(name) for name in frame.columns}
    for each in risky:
        problem = (
            f"{each.name} has a number that {each.dataType.simpleString()} would round, or NaN; round it in a query, "
            f"or set the option customSchema to '{each.name} DECIMAL(38,30)', DOUBLE or STRING"
        )
        columns[each.name] = fit(columns[each.name], texts[each.name], each, Notation()).or_raise(sql.text(problem))
    return project(frame, columns)

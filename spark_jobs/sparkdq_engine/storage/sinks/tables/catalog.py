"""Writes to a table of Spark's catalog."""

from __future__ import annotations

import re
import uuid

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import in_order_of, in_types_of
from sparkdq_engine.storage.sinks import rejects
from sparkdq_engine.storage.sinks.encoding import with_safe_partitions
from sparkdq_engine.storage.sinks.tables.base import TableWriter
from sparkdq_engine.storage.transformations import columns_named
from sparkdq_engine.suite.model import TABLE_FORMATS

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


def catalog_table(spark: SparkSession, table: str) -> DataFrame | None:
    return spark.table(table) if spark.catalog.tableExists(table) else None


def table_details(spark: SparkSession, table: str) -> dict[str, str]:
    """Such as its ``Provider`` and ``Location``; nothing when it does not exist."""
    if not spark.catalog.tableExists(table):
        return {}
    return {row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {sql.table(table)}").collect()}


def _keeps_a_log(spark: SparkSession, table: str) -> bool:
    return table_details(spark, table).get("Provider", "").lower() in TABLE_FORMATS


def replace_rows(session: Session, frame: DataFrame, table: str) -> None:
    """Overwrites a table. Spark deletes a plain one's files first, so the new rows are made whole elsewhere before."""
    spark = session.spark
    frame = in_order_of(frame, spark.table(table).columns, table)
    with session.setting(_OVERWRITE_MODE, "static"):
        if _keeps_a_log(spark, table):
            frame.write.insertInto(table, overwrite=True)
            return
        staged = sql.column(*sql.name_parts(table)[:-1], f"sparkdq_staged_{uuid.uuid4().hex}")
        frame.write.format("parquet").saveAsTable(staged)
        try:
            spark.table(staged).write.insertInto(table, overwrite=True)
        except Exception as error:
            raise StorageError(f"{table} could not be overwritten; its new rows are in the table {staged}") from error
    spark.sql(f"DROP TABLE {staged}")


class CatalogWriter(TableWriter):
    @property
    def _table(self) -> str:
        return self.sink.table or ""

    def stored(self) -> DataFrame | None:
        return catalog_table(self.spark, self._table)

    def _partition_columns(self) -> list[str]:
        return [column.name for column in self.spark.catalog.listColumns(self._table) if column.isPartition]

    def prepare(self) -> None:
        super().prepare()
        if not self.replaces_partitions or self.stored() is None:
            return
        wanted = list(self.sink.partition_by)
        if {name.lower() for name in self._partition_columns()} != {name.lower() for name in wanted}:
            raise self.refusal(f"is not partitioned by {shown(wanted)}, so all of it would be replaced")

    def fitted(self, frame: DataFrame) -> DataFrame:
        if (stored := self.stored()) is None:
            in_paths = [] if self.sink.format in TABLE_FORMATS else columns_named(frame, self.sink.partition_by)
        else:
            frame = in_types_of(in_order_of(frame, stored.columns, self._table), stored.schema, self._table)
            in_paths = [] if _keeps_a_log(self.spark, self._table) else self._partition_columns()
        return with_safe_partitions(frame, columns_named(frame, in_paths), self.name)

    def publish(self) -> None:
        sink, frame = self.sink, self.batch.frame
        if (stored := self.stored()) is None:
            writer = self.spark_writer(frame).mode(sink.mode or "error")
            writer.saveAsTable(self._table, partitionBy=columns_named(frame, sink.partition_by) or None)
        elif self.replaces_partitions:
            self._replace_partitions(stored)
        elif sink.mode == "overwrite":
            replace_rows(self.session, frame, self._table)
        else:
            self._insert(frame, overwrite=False)

    def _replace_partitions(self, stored: DataFrame) -> None:
        change = self.partition_change(stored)
        keys = list(map(col, change.partitions.columns))
        emptied = []
        if self.batch.replaced is not None:
            without_rows = rejects.outside(change.partitions, change.rows.select(*keys))
            emptied = self.as_texts(rejects.within(stored.select(*keys), without_rows).distinct())
        if change.added is not None:
            self._insert(change.added, overwrite=False)
        self._insert(change.rows, overwrite=True)
        for values in emptied:
            self._empty(dict(zip(change.partitions.columns, values, strict=True)), len(stored.columns))

    def _insert(self, frame: DataFrame, *, overwrite: bool) -> None:
        with self.session.setting(_OVERWRITE_MODE, "dynamic"):
            frame.write.options(**self.sink.options).insertInto(self._table, overwrite=overwrite)

    def _empty(self, partition: dict[str, str | None], width: int) -> None:
        """A dynamic overwrite passes over a partition that gets no rows, so it is named.

        Spark takes only plain names and literals there, so the settings that would change them are held still.
        """

        def literal(value: str | None) -> str:
            return "NULL" if value is None else "'" + re.sub(r"[\\']", r"\\\g<0>", value) + "'"

        named = ", ".join(f"{sql.backticked(name)} = {literal(value)}" for name, value in partition.items())
        nothing = f"SELECT {', '.join(['NULL'] * (width - len(partition)))} WHERE false"
        with (
            self.session.setting(_OVERWRITE_MODE, "static"),
            self.session.setting("spark.sql.variable.substitute", "false"),
            self.session.setting("spark.sql.parser.escapedStringLiterals", "false"),
        ):
            self.spark.sql(f"INSERT OVERWRITE TABLE {sql.table(self._table)} PARTITION ({named}) {nothing}")

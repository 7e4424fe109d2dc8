"""Writes to a catalog table, or through a connector that commits by itself."""

from __future__ import annotations

import uuid

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import InputMissingError, StorageError
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import in_order_of, in_types_of
from sparkdq_engine.storage.reading import naming_missing
from sparkdq_engine.storage.sinks.base import DirectWriter
from sparkdq_engine.suite.model import TABLE_FORMATS

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_MOST_PARTITIONS = 10_000


def _identifier(parts: list[str]) -> str:
    return sql.column(*parts)


def table_details(spark: SparkSession, table: str) -> dict[str, str]:
    """Such as its ``Provider`` and ``Location``; nothing when it does not exist."""
    if not spark.catalog.tableExists(table):
        return {}
    return {
        row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {_identifier(sql.name_parts(table))}").collect()
    }


def replace_rows(session: Session, frame: DataFrame, table: str) -> None:
    """Overwrites a table. Spark deletes a plain one's files first, so the new rows are made whole elsewhere before."""
    spark = session.spark
    frame = in_order_of(frame, spark.table(table).columns, table)
    with session.setting(_OVERWRITE_MODE, "static"):
        if table_details(spark, table).get("Provider", "").lower() in TABLE_FORMATS:
            frame.write.insertInto(table, overwrite=True)
            return
        staged = _identifier([*sql.name_parts(table)[:-1], f"sparkdq_staged_{uuid.uuid4().hex}"])
        frame.write.format("parquet").saveAsTable(staged)
        try:
            spark.table(staged).write.insertInto(table, overwrite=True)
        except Exception as error:
            raise StorageError(f"{table} could not be overwritten; its new rows are in the table {staged}") from error
    spark.sql(f"DROP TABLE {staged}")


class TableWriter(DirectWriter):
    def _stored(self) -> DataFrame | None:
        sink = self.sink
        if sink.table:
            return self.spark.table(sink.table) if self.spark.catalog.tableExists(sink.table) else None
        try:
            with naming_missing(sink.label):
                frame = self.spark.read.format(sink.format or "").options(**sink.options).load(sink.path)
                return frame if frame.columns else None
        except InputMissingError:
            return None

    @property
    def _replaces_partitions(self) -> bool:
        return self.sink.mode == "overwrite" and bool(self.sink.partition_by)

    def prepare(self) -> None:
        sink = self.sink
        if not sink.table and sink.format not in TABLE_FORMATS:
            if self._replaces_partitions:
                raise self.refusal("is in a format whose partitions cannot be replaced one by one")
            return
        stored = self._stored()
        if stored is not None and sink.mode is None and not stored.isEmpty():
            raise self.occupied()
        if stored is not None and sink.table and self._replaces_partitions and sink.format != "delta":
            partitions = {
                column.name.lower() for column in self.spark.catalog.listColumns(sink.table) if column.isPartition
            }
            if partitions != {name.lower() for name in sink.partition_by}:
                raise self.refusal(
                    f"is not partitioned by {shown(list(sink.partition_by))}, so all of it would be replaced"
                )

    def stage(self, frame: DataFrame) -> int:
        if self.sink.table and self.sink.format != "delta" and (stored := self._stored()) is not None:
            frame = in_types_of(in_order_of(frame, stored.columns, self.sink.table), stored.schema, self.sink.table)
        return super().stage(frame)

    def publish(self) -> None:
        sink, frame = self.sink, self.frame
        is_known = bool(sink.table) or sink.format in TABLE_FORMATS
        exists = is_known and self._stored() is not None
        if sink.table and exists and sink.format != "delta":
            self._insert(sink.table)
            return
        writer = self.writer(frame).mode(sink.mode or ("append" if exists else "error"))
        if exists and self._replaces_partitions:
            if sink.format != "delta":
                writer = writer.options(
                    **{"overwrite-mode": "dynamic", "hoodie.datasource.write.operation": "insert_overwrite"}
                )
            elif (partitions := self._partition_predicate()) != "false":
                writer = writer.option("replaceWhere", partitions)
            else:
                return
        if sink.table:
            writer.saveAsTable(sink.table)
        else:
            writer.save(sink.path)

    def _insert(self, table: str) -> None:
        if self.sink.mode == "overwrite" and not self.sink.partition_by:
            replace_rows(self.session, self.frame, table)
            return
        with self.session.setting(_OVERWRITE_MODE, "dynamic"):
            self.frame.write.options(**self.sink.options).insertInto(table, overwrite=self.sink.mode == "overwrite")

    def _partition_predicate(self) -> str:
        keys = self.frame.select(*map(col, self.sink.partition_by)).distinct()
        columns = [(sql.column(name), kind) for name, kind in keys.dtypes]
        found = (
            keys.selectExpr(*(f"CAST({name} AS STRING)" for name, _ in columns)).limit(_MOST_PARTITIONS + 1).collect()
        )
        if len(found) > _MOST_PARTITIONS:
            raise self.refusal(f"would have more than {_MOST_PARTITIONS:,} partitions replaced at once")
        return sql.any_of(
            sql.all_of(
                f"{name} IS NULL" if value is None else f"{name} = CAST({sql.text(value)} AS {kind})"
                for (name, kind), value in zip(columns, row, strict=True)
            )
            for row in found
        )

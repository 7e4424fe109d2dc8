"""Writes to tables that keep a log beside their files, and so commit each write as a whole."""

from __future__ import annotations

from typing import ClassVar

from pyspark.sql import DataFrame

from sparkdq_engine.storage.sinks.tables.base import PartitionChange, TableWriter, loaded
from sparkdq_engine.storage.sinks.tables.catalog import catalog_table
from sparkdq_engine.storage.transformations import columns_named


class LakeWriter(TableWriter):
    #: The options that make an overwrite replace only the partitions that it has rows for.
    dynamic_overwrite: ClassVar[tuple[tuple[str, str], ...]] = ()

    def stored(self) -> DataFrame | None:
        if self.sink.table:
            return catalog_table(self.spark, self.sink.table)
        return loaded(self.spark.read.format(self.format.name).options(**self.sink.options), self.sink.path)

    def publish(self) -> None:
        stored = self.stored()
        if stored is None or not self.replaces_partitions:
            self.save(self.batch.frame, self.sink.mode or ("error" if stored is None else "append"))
            return
        change = self.partition_change(stored)
        if change.added is not None:
            self.save(change.added, "append")
        self.replace(change)

    def replace(self, change: PartitionChange) -> None:
        self.save(change.rows, "overwrite", **dict(self.dynamic_overwrite))

    def save(self, frame: DataFrame, mode: str, **options: str) -> None:
        writer = self.spark_writer(frame).options(**options)
        partition_by = columns_named(frame, self.sink.partition_by) or None
        if self.sink.table:
            writer.saveAsTable(self.sink.table, mode=mode, partitionBy=partition_by)
        else:
            writer.save(self.sink.path, mode=mode, partitionBy=partition_by)

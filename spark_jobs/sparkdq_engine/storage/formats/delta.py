"""Delta tables, by path or by name."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import with_safe_partitions
from sparkdq_engine.storage.sinks.tables.base import PartitionChange
from sparkdq_engine.storage.sinks.tables.lake import LakeWriter
from sparkdq_engine.storage.sources.tables import read_lake
from sparkdq_engine.storage.transformations import columns_named


class DeltaWriter(LakeWriter):
    def fitted(self, frame: DataFrame) -> DataFrame:
        return with_safe_partitions(frame, columns_named(frame, self.sink.partition_by), self.name)

    def replace(self, change: PartitionChange) -> None:
        columns = [(sql.column(name), kind) for name, kind in change.partitions.dtypes]
        partitions = [
            sql.all_of(
                f"{name} IS NULL" if value is None else f"{name} = CAST({sql.text(value)} AS {kind})"
                for (name, kind), value in zip(columns, values, strict=True)
            )
            for values in self.as_texts(change.partitions)
        ]
        if partitions:
            self.save(change.rows, "overwrite", replaceWhere=sql.any_of(partitions))


DELTA = Format("delta", read=read_lake, writer=DeltaWriter, takes_tables=True)

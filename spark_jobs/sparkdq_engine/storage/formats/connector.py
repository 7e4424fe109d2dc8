"""Any other connector, such as Kafka. It gets the rows and the mode, and nothing is known of what it holds."""

from __future__ import annotations

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.tables.base import TableWriter
from sparkdq_engine.storage.sources.tables import read_connector


class ConnectorWriter(TableWriter):
    def stored(self) -> None:
        return None

    def prepare(self) -> None:
        if self.replaces_partitions:
            raise self.refusal("is in a format whose partitions cannot be replaced one by one")

    def publish(self) -> None:
        sink = self.sink
        writer = self.spark_writer(self.batch.frame)
        writer.save(sink.path, mode=sink.mode or "error", partitionBy=list(sink.partition_by) or None)


CONNECTOR = Format("", read=read_connector, writer=ConnectorWriter)

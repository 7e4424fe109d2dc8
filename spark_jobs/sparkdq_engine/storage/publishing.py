"""All of a run's sinks: checked before any work, and published only once each has been staged."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.formats import format_of
from sparkdq_engine.storage.sinks.base import Batch, Writer, digest
from sparkdq_engine.storage.sinks.folders.splitting import SplittingWriter
from sparkdq_engine.storage.sinks.interrupts import shielded
from sparkdq_engine.storage.sinks.rejects import replaced_partitions
from sparkdq_engine.storage.transformations import columns_named, transformed
from sparkdq_engine.suite import Sink

log = logging.getLogger("sparkdq")


@dataclass(frozen=True)
class Delivery:
    """A run's rows for one sink, before the sink's own transformations."""

    frame: DataFrame
    #: How many rows the result says that it has.
    rows: int
    #: For a sink that gets rejected rows: the valid rows in the same columns. Only their partitions are replaced.
    valid_rows: DataFrame | None = None
    #: For the names of its files.
    tag: str | None = None


def owner_of(pipeline: str, run_id: str, sink_name: str) -> str:
    """What marks a sink's files and staging as one run's, in every try."""
    return digest(pipeline, run_id, sink_name)


class Sinks:
    def __init__(
        self, session: Session, sinks: Mapping[str, Sink], pipeline: str, run_id: str, siblings: str | None
    ) -> None:
        self._session = session
        self._writers: dict[str, Writer] = {}
        self._staged: list[Writer] = []
        for name, sink in sinks.items():
            format = format_of(sink)
            writer = format.writer(session, sink, format, name, owner_of(pipeline, run_id, name), siblings)
            with naming_missing_connector(sink):
                if format.has_connector and session.has_jvm:
                    sources = session.java_class("org.apache.spark.sql.execution.datasources.DataSource")
                    sources.lookupDataSource(format.name, session.spark._jsparkSession.sessionState().conf())
                writer.prepare()
            self._writers[name] = writer

    def stores_text(self, name: str) -> bool:
        """Whether the sink keeps every value as text, and so gets a text file's cells as they came."""
        return self._writers[name].format.stores_text

    def can_write_early(self, schema: StructType) -> bool:
        """Whether the valid sink stores such rows as they are, and reads back the same."""
        valid = self._writers.get("valid")
        return isinstance(valid, SplittingWriter) and valid.can_write_early(schema)

    def write_early(self, rows: DataFrame) -> DataFrame:
        """Stages the valid rows by their column ``SIDE``, and gives back a copy of those that are not clean."""
        valid = self._writers["valid"]
        assert isinstance(valid, SplittingWriter)
        return valid.write_early(rows)

    def stage(self, deliveries: Mapping[str, Delivery]) -> dict[str, int]:
        """Does all that can be done unseen, and tells how many rows each sink will get."""
        batches = {name: self._batch(self._writers[name], delivery) for name, delivery in deliveries.items()}

        def stage(name: str) -> int:
            writer, expected = self._writers[name], deliveries[name].rows
            log.info("Writing %s", name)
            rows = writer.stage(batches[name])
            if rows != expected and not writer.sink.transformations:
                change = f"{expected:,} rows were counted for {name}, but {rows:,} came when it was written"
                raise StorageError(f"the input changed during the run: {change}; nothing was published")
            return rows

        counts = self._session.each(stage, list(deliveries))
        self._staged = [self._writers[name] for name in deliveries]
        return dict(zip(deliveries, counts, strict=True))

    def publish(self) -> None:
        """Makes what was staged visible, in the order in which it was given. A failure undoes what it can."""
        begun: list[Writer] = []
        try:
            for writer in self._staged:
                begun.append(writer)
                writer.publish()
        except BaseException as error:
            # A table that refused its write has nothing to undo. One that was interrupted may yet commit.
            if isinstance(error, Exception) and not begun[-1].can_undo:
                begun.pop()
            if kept := shielded(lambda _: _undo(begun)):
                log.warning("The run failed, and what it published to these sinks stays: %s", ", ".join(kept))
            raise

    def close(self) -> None:
        """Removes what was staged."""
        shielded(lambda _: _discard(list(self._writers.values())))

    def _batch(self, writer: Writer, delivery: Delivery) -> Batch:
        sink = writer.sink
        try:
            frame = transformed(delivery.frame, sink.transformations, self._session)
            if sink.columns:
                frame = frame.select(*map(col, columns_named(frame, sink.columns)))
            columns_named(frame, sink.partition_by)
            frame = writer.format.encode(frame, sink)
        except SuiteError as error:
            raise SuiteError(f"{writer.name}: {error}") from None
        return Batch(frame, replaced_partitions(self._session, sink, frame, delivery.valid_rows), delivery.tag)


def _undo(writers: Sequence[Writer]) -> list[str]:
    """Undoes the last first, and gives the names of those that stay.

    It stops at one that cannot be undone, since valid rows must never be out without their rejects.
    """
    kept = list(writers)
    try:
        while kept and kept[-1].undo():
            kept.pop()
    except Exception as error:
        log.warning("%s could not be put back (%s); its next run will try", kept[-1].name, type(error).__name__)
    return [writer.name for writer in kept]


def _discard(writers: Sequence[Writer]) -> None:
    for writer in writers:
        try:
            writer.discard()
        except Exception as error:
            # What a run did stands, whether or not it can tidy up.
            log.warning("What was staged for %s could not be removed (%s)", writer.name, type(error).__name__)

"""All of a run's sinks: checked before any work, and published only once each has been staged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.sinks.base import Writer, digest
from sparkdq_engine.storage.sinks.folder import FOLDER_FORMATS, SIBLING_TAG, FolderWriter
from sparkdq_engine.storage.sinks.jdbc import JdbcWriter
from sparkdq_engine.storage.sinks.splitting import SplittingWriter, can_sort
from sparkdq_engine.storage.sinks.table import TableWriter
from sparkdq_engine.storage.transformations import columns_named, transformed
from sparkdq_engine.suite import Sink
from sparkdq_engine.suite.model import Place

log = logging.getLogger("sparkdq")


@dataclass(frozen=True)
class Delivery:
    frame: DataFrame
    #: How many rows the result says that it has.
    rows: int
    #: For a sink that gets rejected rows: the valid rows in the same columns. Only their partitions are replaced.
    valid_rows: DataFrame | None = None
    #: For the names of its files.
    tag: str | None = None
    #: The last step before writing, after the sink's own.
    finish: Callable[[DataFrame], DataFrame] = lambda frame: frame


def is_folder(sink: Place) -> bool:
    return bool(sink.path) and sink.format in FOLDER_FORMATS


def _writer(session: Session, sink: Sink, role: str, owner: str) -> Writer:
    kind = JdbcWriter if sink.format == "jdbc" else FolderWriter if is_folder(sink) else TableWriter
    kind = SplittingWriter if role == "valid" and can_sort(sink) else kind
    writer = kind(session, sink, role, owner)
    if is_folder(sink) and not session.has_jvm:
        reason = "files cannot be staged and moved there, so a failure or a re-run could lose or repeat rows"
        raise writer.refusal(f"cannot be written over Spark Connect: {reason}; use delta, iceberg or a table")
    with naming_missing_connector(sink):
        if sink.format and sink.format != "hive" and session.has_jvm:
            sources = session.java_class("org.apache.spark.sql.execution.datasources.DataSource")
            sources.lookupDataSource(sink.format, session.spark._jsparkSession.sessionState().conf())
        writer.prepare()
    return writer


class Sinks:
    def __init__(
        self, session: Session, sinks: Mapping[str, Sink], pipeline: str, run_id: str, siblings: str | None
    ) -> None:
        self._session, self._siblings = session, siblings
        self._writers = {
            role: _writer(session, sink, role, digest(pipeline, run_id, role)) for role, sink in sinks.items()
        }

    def stores_text(self, name: str) -> bool:
        """Whether the sink keeps every value as text, and so gets a text file's cells as they came."""
        return self._writers[name].sink.format == "csv"

    def can_split(self, schema: StructType) -> bool:
        """Whether ``split`` works for such rows: the valid sink stores them as they are, and reads back the same."""
        return isinstance(self._writers.get("valid"), SplittingWriter)

    def split(self, rows: DataFrame) -> DataFrame:
        """Stages the valid rows by their column ``SIDE``, and gives back a copy of those that are not clean."""
        valid = self._writers["valid"]
        assert isinstance(valid, SplittingWriter)
        return valid.sort(rows)

    def close(self) -> None:
        """Removes what was staged."""
        with ExitStack() as cleanup:
            for writer in self._writers.values():
                cleanup.callback(writer.discard)

    def stage(self, deliveries: Mapping[str, Delivery]) -> dict[str, int]:
        """Does all that can be done unseen, and tells how many rows each sink will get."""
        shaped = {role: self._shaped(role, delivery) for role, delivery in deliveries.items()}

        def stage(role: str) -> int:
            writer, delivery = self._writers[role], deliveries[role]
            log.info("Writing %s", role)
            if isinstance(writer, FolderWriter):
                writer.tag = delivery.tag or (SIBLING_TAG + digest(self._siblings) if self._siblings else "data")
            rows = writer.stage(shaped[role])
            if rows != delivery.rows and not writer.sink.transformations:
                change = f"{delivery.rows:,} rows were counted for {role}, but {rows:,} came when it was written"
                raise StorageError(f"the input changed during the run: {change}; nothing was published")
            return rows

        counts = self._session.each(stage, list(deliveries))
        self._staged = list(deliveries)
        return dict(zip(deliveries, counts, strict=True))

    def publish(self) -> None:
        """Makes what was staged visible, in the order in which it was given."""
        for name in self._staged:
            self._writers[name].publish()

    def _shaped(self, role: str, delivery: Delivery) -> DataFrame:
        sink = self._writers[role].sink
        try:
            frame = transformed(delivery.frame, sink.transformations, self._session)
            if sink.columns:
                frame = frame.select(*map(col, columns_named(frame, sink.columns)))
            columns_named(frame, sink.partition_by)
        except SuiteError as error:
            raise SuiteError(f"{role}: {error}") from None
        return delivery.finish(frame)

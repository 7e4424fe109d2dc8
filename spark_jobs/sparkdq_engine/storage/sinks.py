"""All of a run's sinks: checked before any work, and published only once each has been staged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.checks.sql import quote
from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.execution.workspace import Workspace, is_remote
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.folder_sink import FOLDER_FORMATS, SIBLING_TAG, FolderWriter
from sparkdq_engine.storage.hadoop import java_class
from sparkdq_engine.storage.jdbc_sink import JdbcWriter
from sparkdq_engine.storage.sorting_sink import SortingWriter, can_sort
from sparkdq_engine.storage.table_sink import TableWriter
from sparkdq_engine.storage.transformations import columns_named, transformed
from sparkdq_engine.storage.writing import Writer, digest
from sparkdq_engine.suite import Sink
from sparkdq_engine.suite.model import Place

log = logging.getLogger("sparkdq")


@dataclass(frozen=True)
class Delivery:
    frame: DataFrame
    #: How many rows the result says that it has.
    rows: int
    #: For the names of its files.
    tag: str | None = None
    #: The last step before writing, after the sink's own.
    finish: Callable[[DataFrame], DataFrame] = lambda frame: frame


def is_folder(sink: Place) -> bool:
    return bool(sink.path) and sink.format in FOLDER_FORMATS


def _writer(spark: SparkSession, sink: Sink, role: str, owner: str) -> Writer:
    kind = JdbcWriter if sink.format == "jdbc" else FolderWriter if is_folder(sink) else TableWriter
    kind = SortingWriter if role == "valid" and can_sort(sink) else kind
    writer = kind(spark, sink, role, owner)
    if is_folder(sink) and is_remote(spark):
        reason = "files cannot be staged and moved there, so a failure or a re-run could lose or repeat rows"
        raise writer.refusal(f"cannot be written over Spark Connect: {reason}; use delta, iceberg or a table")
    with naming_missing_connector(sink):
        if sink.format and sink.format != "hive" and not is_remote(spark):
            sources = java_class(spark, "org.apache.spark.sql.execution.datasources.DataSource")
            sources.lookupDataSource(sink.format, spark._jsparkSession.sessionState().conf())
        writer.prepare()
    return writer


class Sinks:
    def __init__(
        self, workspace: Workspace, sinks: Mapping[str, Sink], pipeline: str, run_id: str, siblings: str | None
    ) -> None:
        self._workspace, self._siblings = workspace, siblings
        self._writers = {
            role: _writer(workspace.spark, sink, role, digest(pipeline, run_id, role)) for role, sink in sinks.items()
        }

    @property
    def sort(self) -> Callable[[DataFrame], DataFrame] | None:
        valid = self._writers.get("valid")
        return valid.sort if isinstance(valid, SortingWriter) else None

    def close(self) -> None:
        """Removes what was staged."""
        with ExitStack() as cleanup:
            for writer in self._writers.values():
                cleanup.callback(writer.discard)

    def write(self, deliveries: Mapping[str, Delivery]) -> dict[str, int]:
        """Publishes in the order given, and tells how many rows each sink got."""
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

        counts = self._workspace.each(stage, list(deliveries))
        for role in deliveries:
            self._writers[role].publish()
        return dict(zip(deliveries, counts, strict=True))

    def _shaped(self, role: str, delivery: Delivery) -> DataFrame:
        sink = self._writers[role].sink
        try:
            frame = transformed(delivery.frame, sink.transformations, self._workspace)
            if sink.columns:
                frame = frame.select(*map(quote, columns_named(frame, sink.columns)))
            columns_named(frame, sink.partition_by)
        except SuiteError as error:
            raise SuiteError(f"{role}: {error}") from None
        return delivery.finish(frame)

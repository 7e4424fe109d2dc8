"""Writes to a database table in one transaction, so that a failure leaves the old rows and none of the new."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.errors import InputMissingError
from sparkdq_engine.storage.fitting import in_types_of
from sparkdq_engine.storage.reading import naming_missing
from sparkdq_engine.storage.sinks.base import DirectWriter
from sparkdq_engine.storage.transformations import columns_named


class JdbcWriter(DirectWriter):
    _staged: str | None = None

    @property
    def _table(self) -> str:
        return self.sink.table or ""

    def _stored(self) -> DataFrame | None:
        return self._read(self._table)

    def _read(self, table: str) -> DataFrame | None:
        try:
            with naming_missing(table):
                frame = self.spark.read.format("jdbc").options(**self.sink.options).option("dbtable", table).load()
                return frame if frame.columns else None
        except InputMissingError:
            return None

    def prepare(self) -> None:
        if self.sink.mode == "overwrite" and not self.session.has_jvm:
            raise self.refusal("cannot be overwritten safely over Spark Connect; append, or run under spark-submit")
        stored = self._stored()
        if stored is not None and self.sink.mode is None and not stored.isEmpty():
            raise self.occupied()

    def stage(self, frame: DataFrame) -> int:
        if (stored := self._stored()) is not None:
            frame = in_types_of(frame, stored.schema, self._table)
        if self.sink.mode == "overwrite" and stored is not None:
            schema, dot, _ = self._table.rpartition(".")
            # Named after the run, so that its next try replaces what a killed one left.
            self._staged = f"{schema}{dot}sparkdq_{self.owner}"
            self.writer(frame).options(dbtable=self._staged, truncate="false").mode("overwrite").save()
        return super().stage(frame)

    def publish(self) -> None:
        if not self._staged:
            # Spark commits each partition by itself.
            self.writer(self.frame.repartition(1)).option("dbtable", self._table).mode("append").save()
            return
        stored = self._stored() or self.frame
        with self._transaction() as (dialect, statement):

            def quoted(frame: DataFrame, names: Any) -> list[str]:
                return [dialect.quoteIdentifier(name) for name in columns_named(frame, names)]

            same = " AND ".join(
                f"(staged.{new} = {self._table}.{old} OR (staged.{new} IS NULL AND {self._table}.{old} IS NULL))"
                for old, new in zip(
                    *(quoted(each, self.sink.partition_by) for each in (stored, self.frame)), strict=True
                )
            )
            scope = f" WHERE EXISTS (SELECT 1 FROM {self._staged} staged WHERE {same})" if same else ""
            old, new = (", ".join(quoted(each, self.frame.columns)) for each in (stored, self.frame))
            statement.executeUpdate(f"DELETE FROM {self._table}{scope}")
            statement.executeUpdate(f"INSERT INTO {self._table} ({old}) SELECT {new} FROM {self._staged}")

    def discard(self) -> None:
        if self._staged and self._read(self._staged) is not None:
            with self._transaction() as (_, statement):
                statement.executeUpdate(f"DROP TABLE {self._staged}")

    @contextmanager
    def _transaction(self) -> Iterator[tuple[Any, Any]]:
        java_class, url = self.session.java_class, self.sink.option("url")
        options = java_class("org.apache.spark.api.python.PythonUtils").toScalaMap(self.sink.options)
        options = java_class("org.apache.spark.sql.execution.datasources.jdbc.JDBCOptions")(url, self._table, options)
        dialect = java_class("org.apache.spark.sql.jdbc.JdbcDialects").get(url)
        with closing(dialect.createConnectionFactory(options).apply(-1)) as connection:
            connection.setAutoCommit(False)
            try:
                yield dialect, connection.createStatement()
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

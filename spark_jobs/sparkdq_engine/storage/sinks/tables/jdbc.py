"""Writes to a database table in one transaction, so that a failure leaves the old rows and none of the new."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.storage.fitting import in_types_of
from sparkdq_engine.storage.sinks.base import Batch
from sparkdq_engine.storage.sinks.tables.base import TableWriter, loaded
from sparkdq_engine.storage.transformations import columns_named


class JdbcWriter(TableWriter):
    """An overwrite stages its rows in one table, and the values of the partitions that it replaces in another."""

    _is_staged = False

    @property
    def _table(self) -> str:
        return self.sink.table or ""

    @property
    def _staged_rows(self) -> str:
        """Named after the run, so that its next try replaces what a killed one left."""
        schema, dot, _ = self._table.rpartition(".")
        return f"{schema}{dot}sparkdq_{self.owner}"

    @property
    def _staged_partitions(self) -> str:
        return f"{self._staged_rows}_p"

    def stored(self) -> DataFrame | None:
        return self._read(self._table)

    def _read(self, table: str) -> DataFrame | None:
        return loaded(self.spark.read.format("jdbc").options(**self.sink.options).option("dbtable", table))

    def prepare(self) -> None:
        if self.sink.mode == "overwrite" and not self.session.has_jvm:
            raise self.refusal("cannot be overwritten safely over Spark Connect; append, or run under spark-submit")
        super().prepare()

    def fitted(self, frame: DataFrame) -> DataFrame:
        stored = self.stored()
        return frame if stored is None else in_types_of(frame, stored.schema, self._table)

    def stage(self, batch: Batch) -> int:
        count = super().stage(batch)
        if self.sink.mode != "overwrite" or (stored := self.stored()) is None:
            return count
        self._is_staged, rows = True, self.batch.frame
        if self.replaces_partitions:
            change = self.partition_change(stored)
            rows = change.rows if change.added is None else change.rows.union(change.added)
            # With all the columns, as the sink's createTableColumnTypes may name any of them.
            wide = rows.limit(0).unionByName(change.partitions, allowMissingColumns=True)
            self._stage(wide, self._staged_partitions)
        self._stage(rows, self._staged_rows)
        return count

    def _stage(self, frame: DataFrame, table: str) -> None:
        self.spark_writer(frame).options(dbtable=table, truncate="false").mode("overwrite").save()

    def publish(self) -> None:
        frame, table = self.batch.frame, self._table
        if not self._is_staged:
            # Spark commits each partition by itself.
            self.spark_writer(frame.repartition(1)).option("dbtable", table).mode("append").save()
            return
        stored = self.stored() or frame
        with self._transaction() as (dialect, statement):

            def quoted(names: Sequence[str]) -> list[list[str]]:
                """The columns as the table and as the staged rows spell them."""
                return [list(map(dialect.quoteIdentifier, columns_named(each, names))) for each in (stored, frame)]

            same = " AND ".join(
                f"(staged.{new} = {table}.{old} OR (staged.{new} IS NULL AND {table}.{old} IS NULL))"
                for old, new in zip(*quoted(self.sink.partition_by), strict=True)
            )
            scope = f" WHERE EXISTS (SELECT 1 FROM {self._staged_partitions} staged WHERE {same})" if same else ""
            old, new = map(", ".join, quoted(frame.columns))
            statement.executeUpdate(f"DELETE FROM {table}{scope}")
            statement.executeUpdate(f"INSERT INTO {table} ({old}) SELECT {new} FROM {self._staged_rows}")

    def discard(self) -> None:
        for table in (self._staged_rows, self._staged_partitions) if self._is_staged else ():
            if self._read(table) is not None:
                with self._transaction() as (_, statement):
                    statement.executeUpdate(f"DROP TABLE {table}")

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

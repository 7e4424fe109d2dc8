"""Has Spark write a sink's rows into a staging folder."""

from __future__ import annotations

import re
from functools import cached_property
from posixpath import basename, dirname

from pyspark.sql import DataFrame, DataFrameWriter, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkdq_engine.spark.files import Files, without_globbing
from sparkdq_engine.storage.fitting import in_types_of
from sparkdq_engine.storage.sinks.base import Batch, Writer
from sparkdq_engine.storage.sinks.encoding import with_safe_partitions
from sparkdq_engine.storage.sinks.folders.destination import Destination, StagedFiles
from sparkdq_engine.storage.transformations import columns_named

_WRITTEN_BY_THE_ENGINE = re.compile(r"part-[0-9a-f]{20}-")


class FolderWriter(Writer):
    can_undo = True
    staged: StagedFiles

    @cached_property
    def files(self) -> Files:
        return self.session.files(self.sink.path or "").direct()

    @cached_property
    def destination(self) -> Destination:
        return Destination(self.files, self.sink, self.name, self.owner, self.siblings)

    def prepare(self) -> None:
        if not self.session.has_jvm:
            reason = "files cannot be staged and moved there, so a failure or a re-run could lose or repeat rows"
            raise self.refusal(f"cannot be written over Spark Connect: {reason}; use delta, iceberg or a table")
        self.destination.prepare()

    def stage(self, batch: Batch) -> int:
        frame = self.like_the_others(batch.frame)
        frame = with_safe_partitions(frame, columns_named(frame, self.sink.partition_by), self.name)
        folder = self.staging_folder("new")
        rows = self.write(frame, folder)
        files = {f"{folder}/{file}": dirname(file) for file in self.files.walk(folder)}
        replaced = None if batch.replaced is None else self._partition_folders(batch.replaced)
        self.staged = StagedFiles(files, replaced, batch.tag)
        return rows

    def publish(self) -> None:
        self.destination.publish(self.staged)

    def undo(self) -> bool:
        return self.destination.staging.undo()

    def discard(self) -> None:
        self.destination.staging.close()

    def staging_folder(self, name: str) -> str:
        """The URI for one write of Spark's."""
        self.destination.staging.open()
        folder = f"{self.destination.staging.uri}/{name}"
        self.files.delete(folder)
        return folder

    def spark_writer(self, frame: DataFrame) -> DataFrameWriter:
        writer = super().spark_writer(frame)
        return writer.partitionBy(*columns_named(frame, self.sink.partition_by)) if self.sink.partition_by else writer

    def write(self, frame: DataFrame, folder: str) -> int:
        """Writes the files, and counts their rows."""
        seen = Observation()
        self.spark_writer(frame.observe(seen, F.expr("count(*) AS rows"))).save(folder)
        return int(seen.get["rows"])

    def like_the_others(self, frame: DataFrame) -> DataFrame:
        """The files of one folder must agree, as Spark reads them all by one of them."""
        sink, other = self.sink, self.destination.another_runs_file()
        is_plain_report = sink.role == "report" and not sink.columns and not sink.transformations
        if other is None or (is_plain_report and _WRITTEN_BY_THE_ENGINE.match(basename(other))):
            return frame
        return self.fitted(frame, without_globbing(f"{self.files.uri}/{other}"))

    def fitted(self, frame: DataFrame, file: str) -> DataFrame:
        """The rows as they must be to stand beside that file."""
        return frame

    def _partition_folders(self, values: DataFrame) -> set[str]:
        """Spark alone knows how it spells a value in a folder's name, so it writes an empty line for each."""
        folder = self.staging_folder("replaced")
        lines = values.withColumn("_sparkdq_line", F.lit("")).write.partitionBy(*values.columns)
        lines.option("timeZone", self.sink.option("timeZone") or self.spark.conf.get("spark.sql.session.timeZone"))
        lines.text(folder)
        return set(map(dirname, self.files.walk(folder)))


class TypedFolderWriter(FolderWriter):
    """For files that store the types of their columns."""

    def fitted(self, frame: DataFrame, file: str) -> DataFrame:
        stored = self.spark.read.format(self.format.name).options(**self.sink.options).load(file)
        return in_types_of(frame, stored.schema, self.sink.label)


class ColumnarFolderWriter(TypedFolderWriter):
    """For files whose footers say how many rows were written, for less than counting each on its way."""

    def write(self, frame: DataFrame, folder: str) -> int:
        self.spark_writer(frame).save(folder)
        staged = self.spark.read.format(self.format.name).schema(StructType()).options(**self.sink.options)
        return staged.option("recursiveFileLookup", True).load(without_globbing(folder)).count()

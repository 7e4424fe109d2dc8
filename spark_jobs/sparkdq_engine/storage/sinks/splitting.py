"""Writes the valid rows in the same pass that finds the flagged ones, so that the input is read once."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkdq_engine.spark.dataset import CLEAN, INVALID, SIDE, WARNED
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.storage.sinks.folder import FolderWriter
from sparkdq_engine.suite import Sink


def can_sort(sink: Sink) -> bool:
    """Whether the sink's files hold the input's rows just as they are, and read back as such."""
    shaped = sink.transformations or sink.columns or sink.annotate or sink.partition_by
    return bool(sink.path) and sink.format == "parquet" and not shaped


class SplittingWriter(FolderWriter):
    _sorted: DataFrame | None = None

    @property
    def _folder(self) -> str:
        return f"{self._staging.new}-sorted"

    def sort(self, sided: DataFrame) -> DataFrame:
        """Stages every row in a folder for its side, and gives back the flagged ones."""
        self._sorted = None
        self._staging.open()
        # With a file open for each side, and one to spare, Spark does not sort the rows first.
        with self.session.tuning("spark.sql.maxConcurrentOutputFileWriters", "4"):
            self.writer(sided).partitionBy(SIDE).save(self._folder, mode="overwrite")
        reader = self.spark.read.options(**self.sink.options).schema(sided.schema)
        self._sorted = reader.parquet(without_globbing(self._folder))
        return self._sorted.where(f"{SIDE} != {CLEAN}").drop(SIDE)

    def stage(self, frame: DataFrame) -> int:
        as_they_are = self._sorted is not None and self._like_the_others(frame).dtypes == frame.dtypes
        if self._sorted is not None and as_they_are and (rows := self._sorted.where(f"{SIDE} != {INVALID}").count()):
            return rows
        # With no valid rows, Spark's own write leaves a file that holds the schema.
        self._sorted = None
        return super().stage(frame)

    def publish(self) -> None:
        if self._sorted is not None:
            system, new = self._system, self._staging.new
            system.write(f"{new}/_SUCCESS", b"")
            for side in (CLEAN, WARNED):
                for name in system.data_files(folder := f"{self._folder}/{SIDE}={side}"):
                    system.move(f"{folder}/{name}", f"{new}/{side}-{name}")
        super().publish()

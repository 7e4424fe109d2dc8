"""What tables have in common: they commit a write by themselves, and do not say which run wrote a row."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as F

from sparkdq_engine.errors import InputMissingError
from sparkdq_engine.spark.frames import col
from sparkdq_engine.storage.fitting import in_types_of
from sparkdq_engine.storage.sinks import rejects
from sparkdq_engine.storage.sinks.base import OCCUPIED, Batch, Writer
from sparkdq_engine.storage.sources.missing import naming_missing
from sparkdq_engine.storage.transformations import columns_named

_MOST_PARTITIONS = 10_000


@dataclass(frozen=True)
class PartitionChange:
    """What a partitioned overwrite does to a table that exists."""

    #: The values of the partitions that are replaced.
    partitions: DataFrame
    #: Their new rows.
    rows: DataFrame
    #: Rejected rows for other partitions.
    added: DataFrame | None = None


class TableWriter(Writer):
    batch: Batch

    @abstractmethod
    def stored(self) -> DataFrame | None:
        """The table as it is now; None if it does not exist."""

    @property
    def replaces_partitions(self) -> bool:
        return self.sink.mode == "overwrite" and bool(self.sink.partition_by)

    def prepare(self) -> None:
        stored = self.stored()
        if stored is not None and self.sink.mode is None and not stored.isEmpty():
            raise self.refusal(OCCUPIED)

    def stage(self, batch: Batch) -> int:
        frame = self.fitted(batch.frame)
        self.batch = Batch(frame, batch.replaced)
        # A count alone would not compute the partition values, and so not check them.
        checked = [F.max(col(name)) for name in columns_named(frame, self.sink.partition_by)]
        return int(frame.select(F.count("*"), *checked).collect()[0][0])

    def fitted(self, frame: DataFrame) -> DataFrame:
        """The rows as the table takes them."""
        return frame

    def partition_change(self, stored: DataFrame) -> PartitionChange:
        frame, names = self.batch.frame, columns_named(self.batch.frame, self.sink.partition_by)
        if self.batch.replaced is None:
            return PartitionChange(frame.select(*map(col, names)).distinct(), frame)
        partitions = in_types_of(self.batch.replaced, stored.schema, self.sink.label).toDF(*names)
        elsewhere = rejects.outside(frame, partitions)
        added = None if elsewhere.isEmpty() else rejects.not_yet_stored(elsewhere, stored, self.sink)
        return PartitionChange(partitions, rejects.within(frame, partitions), added)

    def as_texts(self, partitions: DataFrame) -> list[tuple[str | None, ...]]:
        texts = partitions.select(*(col(name).cast("string") for name in partitions.columns))
        found = texts.limit(_MOST_PARTITIONS + 1).collect()
        if len(found) > _MOST_PARTITIONS:
            raise self.refusal(f"would have more than {_MOST_PARTITIONS:,} partitions replaced at once")
        return list(map(tuple, found))


def loaded(reader: DataFrameReader, path: str | None = None) -> DataFrame | None:
    """What the reader finds; None if there is no such table."""
    try:
        with naming_missing(path or "the table"):
            frame = reader.load(path)
            return frame if frame.columns else None
    except InputMissingError:
        return None

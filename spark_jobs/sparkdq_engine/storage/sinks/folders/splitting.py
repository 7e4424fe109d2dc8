"""Writes the valid rows in the same pass that finds the flagged ones, so that the input is read once."""

from __future__ import annotations

from collections.abc import Iterator

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkdq_engine.spark.dataset import CLEAN, INVALID, SIDE, WARNED
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.storage.sinks.base import Batch
from sparkdq_engine.storage.sinks.folders.destination import StagedFiles
from sparkdq_engine.storage.sinks.folders.writer import ColumnarFolderWriter

#: They decide only how the bytes are laid out.
_HARMLESS_OPTIONS = {"compression", "maxrecordsperfile", "parquet.block.size", "parquet.page.size"}
_ALWAYS_EXACT = (T.NumericType, T.BooleanType, T.BinaryType, T.TimestampNTZType, T.ArrayType, T.MapType)
#: For each kind of value, the settings under which Parquet changes it: to milliseconds, or to another calendar.
_CHANGING_SETTINGS: dict[type[T.DataType], dict[str, str]] = {
    T.DateType: {"datetimeRebaseModeInWrite": "LEGACY"},
    T.TimestampType: {
        "outputTimestampType": "TIMESTAMP_MILLIS",
        "datetimeRebaseModeInWrite": "LEGACY",
        "int96RebaseModeInWrite": "LEGACY",
    },
    # The old layout of lists is ambiguous.
    T.ArrayType: {"writeLegacyFormat": "TRUE"},
}


class SplittingWriter(ColumnarFolderWriter):
    """A Parquet folder. Rules are counted on the copy that ``write_early`` gives back, so it must equal the input."""

    _copy: DataFrame | None = None
    _copy_folder = ""

    def can_write_early(self, schema: T.StructType) -> bool:
        sink = self.sink
        is_shaped = sink.transformations or sink.columns or sink.annotate or sink.partition_by
        has_options = not {name.lower() for name in sink.options} <= _HARMLESS_OPTIONS
        if is_shaped or has_options:
            return False
        types = list(_types_in(schema))
        settings = {pair for kind in types for pair in _CHANGING_SETTINGS.get(type(kind), {}).items()}
        return all(map(_is_stored_exactly, types)) and not any(
            str(self.spark.conf.get(f"spark.sql.parquet.{name}")).upper() == value for name, value in settings
        )

    def write_early(self, rows: DataFrame) -> DataFrame:
        """Stages every row in a folder for its ``SIDE``, and gives back those that are not clean."""
        self._copy, self._copy_folder = None, self.staging_folder("sides")
        # With a file open for each side, and one to spare, Spark does not sort the rows first.
        with self.session.default("spark.sql.maxConcurrentOutputFileWriters", "4"):
            self.spark_writer(rows).partitionBy(SIDE).save(self._copy_folder)
        self._copy = self.spark.read.schema(rows.schema).parquet(without_globbing(self._copy_folder))
        return self._copy.where(f"{SIDE} != {CLEAN}").drop(SIDE)

    def stage(self, batch: Batch) -> int:
        """After an early write the files are there already, unless the folder's other files call for other types."""
        copy = self._copy
        if copy is None or self.like_the_others(batch.frame).dtypes != copy.drop(SIDE).dtypes:
            return super().stage(batch)
        if not (rows := copy.where(f"{SIDE} != {INVALID}").count()):
            # With no valid rows, Spark's own write leaves a file that holds the schema.
            return super().stage(batch)
        folders = [f"{self._copy_folder}/{SIDE}={side}" for side in (CLEAN, WARNED)]
        self.staged = StagedFiles({f"{folder}/{file}": "" for folder in folders for file in self.files.walk(folder)})
        return rows


def _types_in(kind: T.DataType) -> Iterator[T.DataType]:
    yield kind
    if isinstance(kind, T.StructType):
        for field in kind:
            yield from _types_in(field.dataType)
    elif isinstance(kind, T.ArrayType):
        yield from _types_in(kind.elementType)
    elif isinstance(kind, T.MapType):
        yield from (*_types_in(kind.keyType), *_types_in(kind.valueType))


def _is_stored_exactly(kind: T.DataType) -> bool:
    if isinstance(kind, T.StructType):
        # Fields are found again by name, in any case, unless they have ids.
        has_ids = any("parquet.field.id" in field.metadata for field in kind)
        return 0 < len(kind) == len({name.lower() for name in kind.names}) and not has_ids
    return isinstance(kind, (*_ALWAYS_EXACT, T.DateType, T.TimestampType)) or kind == T.StringType()

"""What all formats of files share: the listing, partition folders, and the declared schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import field_named
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.file_tree import hadoop_settings
from sparkdq_engine.storage.sources.listing import Listing, file_options, files_read, list_files
from sparkdq_engine.storage.sources.partitions import (
    folders_as_text,
    partition_type,
    values_from_path,
    with_utf8_folders,
)
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.storage.sources.stored import Part, united
from sparkdq_engine.suite import Source

Read = Callable[[Source, Session], Dataset]


def with_listing(read: Read) -> Read:
    """For a reader that opens its files itself."""

    def read_listed(source: Source, session: Session) -> Dataset:
        listing = list_files(source, session)
        return with_utf8_folders(read(source, session), listing)

    return read_listed


def read_plain_lines(source: Source, session: Session) -> Dataset:
    """The one column is called ``value``, unless the schema gives it another name."""
    files = SourceFiles(source, session)
    folders = {name.lower() for name in files.listing.partitions}
    name = next((each.name for each in files.declared or () if each.name.lower() not in folders), "value")
    return files.dataset([files.part(files.load(StructType([StructField(name, StringType())])))])


class SourceFiles:
    """A source's files, opened by Spark's own reader for their format."""

    def __init__(
        self, source: Source, session: Session, defaults: Mapping[str, str] | None = None, *, may_be_empty: str = ".*"
    ) -> None:
        self.source, self.session = source, session
        self.declared = declared_schema(source, session)
        self.listing: Listing = list_files(source, session, may_be_empty=may_be_empty)
        self._options = {**(defaults or {}), **file_options(source)}
        #: Those of partition folders that the schema does not name.
        self._folder_types = {
            name.lower(): partition_type(values, session)
            for name, values in self.listing.partitions.items()
            if not field_named(self.declared or StructType(), name)
        }

    @cached_property
    def hadoop_settings(self) -> Any:
        return hadoop_settings(self.source, self.session)

    def _reader(self, schema: StructType | None = None) -> DataFrameReader:
        reader = self.session.spark.read.format(self.source.format or "parquet")
        reader = reader.options(**self._options).options(**self.source.options)
        return reader if schema is None else reader.schema(schema)

    def load(self, schema: StructType | None = None, **options: str) -> DataFrame:
        """All files, with their partition folders as text."""
        with folders_as_text(self.session):
            frame = self._reader(schema).options(**options).load(self.source.path)
            found = frame.schema
        # Spark Connect would infer the schema again for each query, when that setting is gone.
        return frame if self.session.has_jvm else self._reader(found).options(**options).load(self.source.path)

    def groups(self, stored_schema: Callable[[str], str]) -> list[list[str]]:
        """The files, by their schemas.

        :param stored_schema: reads a file's through the JVM, which is much faster than having Spark infer it.
        """
        signature = stored_schema if self.session.has_jvm else lambda file: self.load_group([file]).schema.json()
        paths, groups = files_read(self.source, self.session), defaultdict(list)
        for path, schema in zip(paths, self.session.each(signature, paths), strict=True):
            groups[schema].append(path)
        return list(groups.values())

    def load_group(self, paths: list[str], schema: StructType | None = None) -> DataFrame:
        """Some files, without their partitions."""
        return self._reader(schema).option("recursiveFileLookup", "true").load(list(map(without_globbing, paths)))

    def part(self, frame: DataFrame) -> Part:
        """Of a frame that ``load`` gave."""
        folders = {name.lower() for name in self.listing.partitions}
        return self._typed(frame, frame.schema, [name for name in frame.columns if name.lower() in folders], None)

    def part_by_path(self, frame: DataFrame, schema: StructType, label: str) -> Part:
        """Of files that were opened without their partitions. A column of their own wins over a folder of its name."""
        columns, fields, folders = {name: sql.column(name) for name in frame.columns}, list(schema), []
        for name, value in values_from_path(self.listing).items():
            if own := field_named(schema, name):
                if own.dataType == frame.schema[own.name].dataType and "<" not in own.dataType.simpleString():
                    columns[own.name] = (
                        f"coalesce({columns[own.name]}, try_cast({value} AS {own.dataType.simpleString()}))"
                    )
            else:
                columns[name] = value
                fields.append(StructField(name, StringType()))
                folders.append(name)
        return self._typed(project(frame, columns), StructType(fields), folders, label)

    def _typed(self, frame: DataFrame, schema: StructType, folders: list[str], label: str | None) -> Part:
        types = {name: self._folder_types[name.lower()] for name in folders if name.lower() in self._folder_types}
        if casts := {
            name: F.col(sql.backticked(name)).cast(kind) for name, kind in types.items() if kind != StringType()
        }:
            frame = frame.withColumns(casts)
        fields = [StructField(each.name, types[each.name]) if each.name in casts else each for each in schema]
        return Part(frame, StructType(fields), label or self.source.label, dict.fromkeys(folders, Notation()))

    def dataset(self, parts: list[Part]) -> Dataset:
        return with_utf8_folders(Dataset(united(parts, self.declared, self.source.label)), self.listing)

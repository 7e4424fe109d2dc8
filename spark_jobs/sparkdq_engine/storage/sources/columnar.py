"""Reads Parquet and ORC. Files may differ in their columns, in their order and in the width of their types."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, StringType, StructField, StructType, TimestampNTZType, TimestampType

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import Nanoseconds, field_named
from sparkdq_engine.storage.leaves import leaves, with_each_leaf, with_leaves
from sparkdq_engine.storage.sources.files import SourceFiles
from sparkdq_engine.storage.sources.stored import Part
from sparkdq_engine.suite import Source

#: Otherwise one file decides the columns, and those that only the others have are dropped.
_MERGED = {"mergeSchema": "true"}
#: With wrong statistics in a footer, a filter such as ``IS NULL`` would skip the very rows that it is after.
_NO_SKIPPING = {f"parquet.filter.{kind}.enabled": "false" for kind in ("stats", "columnindex", "dictionary", "bloom")}
#: Otherwise damaged bytes in a page can be decoded as other values.
_CHECKSUMS = {"parquet.page.verify-checksum.enabled": "true"}
#: Hive writes an ORC bucket without rows as a file without bytes.
_HIVE_BUCKET = r"\d{6}_\d+(_copy_\d+)?"
_CANNOT_MERGE = re.compile(r"CANNOT_MERGE_SCHEMAS|Failed (to merge|merging)")
_NANOSECONDS = re.compile(r"TIMESTAMP\(NANOS,(true|false)\)")


def read_parquet(source: Source, session: Session) -> Dataset:
    files = SourceFiles(source, session, _MERGED | _NO_SKIPPING | _CHECKSUMS, may_be_empty="")
    if (whole := _merged(files)) is not None and not _has_unreadable_decimals(files, whole):
        return files.dataset([files.part(whole)])
    groups = files.groups(lambda file: str(_parquet_schema(files, file).toString()))
    return files.dataset([_parquet_part(files, group) for group in groups])


def read_orc(source: Source, session: Session) -> Dataset:
    files = SourceFiles(source, session, _MERGED, may_be_empty=_HIVE_BUCKET)
    if (whole := _merged(files)) is None:
        return files.dataset([_orc_part(files, group) for group in files.groups(partial(_orc_schema, files))])
    if session.has_jvm:
        _orc_schema(files, files.listing.examples[0])
    return files.dataset([files.part(_with_whole_times(files, whole, files.load))])


def _merged(files: SourceFiles) -> DataFrame | None:
    """All files as Spark merges them, unless it cannot, or would put a folder's value in the place of a file's own."""
    try:
        frame = files.load()
    except Exception as error:
        if _NANOSECONDS.search(str(error)) and not files.session.has_jvm:
            problem = "has timestamps in nanoseconds, which cannot be read over Spark Connect"
            remedy = "write them in microseconds, or set spark.sql.legacy.parquet.nanosAsLong to read them as BIGINT"
            raise StorageError(f"{files.source.label} {problem}; {remedy}") from None
        if _CANNOT_MERGE.search(str(error)) or _NANOSECONDS.search(str(error)):
            return None
        raise
    if not (folders := [name.lower() for name in files.listing.partitions]):
        return frame
    # Spark puts a folder's column last, unless the files have it too.
    are_last = [name.lower() for name in frame.columns[-len(folders) :]] == folders
    return (
        frame if are_last and not field_named(files.load_group(files.listing.examples[:1]).schema, folders[0]) else None
    )


def _parquet_schema(files: SourceFiles, file: str) -> Any:
    java = files.session.java_class
    only_schema = java("org.apache.parquet.format.converter.ParquetMetadataConverter").SKIP_ROW_GROUPS
    path, reader = java("org.apache.hadoop.fs.Path")(file), java("org.apache.parquet.hadoop.ParquetFileReader")
    return reader.readFooter(files.hadoop_settings, path, only_schema).getFileMetaData().getSchema()


def _has_unreadable_decimals(files: SourceFiles, merged: DataFrame) -> bool:
    """Spark 3.5 merges decimals that are stored in different widths, and then crashes on the narrower ones."""
    session = files.session
    if not session.has_jvm or not any("decimal(" in kind for _, kind in merged.dtypes) or session.spark.version >= "4":
        return False
    schemas = session.each(lambda file: str(_parquet_schema(files, file).toString()), files.listing.examples)
    stored = {found for schema in schemas for found in re.findall(r"\w+ (\S+) (.+) \(DECIMAL", schema)}
    return len({name for _, name in stored}) < len(stored)


def _parquet_part(files: SourceFiles, group: list[str]) -> Part:
    """Spark reads nanoseconds only as numbers, so Parquet's own schema must say which numbers are times."""
    stored = _parquet_schema(files, group[0]) if files.session.has_jvm else None
    if stored is None or not _NANOSECONDS.search(stored.toString()):
        schema = files.load_group(group[:1]).schema
        return files.part_by_path(files.load_group(group, schema), schema, group[0])
    with files.session.setting("spark.sql.legacy.parquet.nanosAsLong", "true"):
        schema = files.load_group(group[:1]).schema
    types = []
    for leaf, column in zip(leaves(schema, ""), stored.getColumns(), strict=True):
        unit = _NANOSECONDS.fullmatch(str(column.getPrimitiveType().getLogicalTypeAnnotation()))
        types.append(Nanoseconds(TimestampType() if unit[1] == "true" else TimestampNTZType()) if unit else leaf.type)
    with_times = with_leaves(schema, types)
    assert isinstance(with_times, StructType)
    return files.part_by_path(files.load_group(group, schema), with_times, group[0])


def _orc_schema(files: SourceFiles, file: str) -> str:
    """Raises at a name with a backtick, which ORC's Java reader would cut off there."""
    orc, path = map(files.session.java_class, ("org.apache.orc.OrcFile", "org.apache.hadoop.fs.Path"))
    with closing(orc.createReader(path(file), orc.readerOptions(files.hadoop_settings))) as reader:
        types = str(reader.getFileTail().getFooter().getTypesList().toString())
    if name := re.search(r'(?m)^field_?[nN]ames: "([^`\n]+`.*)"$', types):
        raise StorageError(f"{file}: Spark cannot read the name {name[1]} from ORC; write it without its backtick")
    return types


def _orc_part(files: SourceFiles, group: list[str]) -> Part:
    load = partial(files.load_group, group)
    frame = _with_whole_times(files, load(files.load_group(group[:1]).schema), load)
    return files.part_by_path(frame, frame.schema, group[0])


def _with_whole_times(files: SourceFiles, frame: DataFrame, load: Callable[[StructType], DataFrame]) -> DataFrame:
    """ORC holds nanoseconds, which Spark cuts. They are refused, except in a column that is declared as text.

    :param load: opens the frame's files again, with another schema.
    """
    schema = frame.schema

    def as_text(kind: DataType) -> DataType:
        return StringType() if kind == TimestampType() else kind

    def has_times(field: StructField) -> bool:
        return any(leaf.type == TimestampType() for leaf in leaves(field.dataType, ""))

    def read_as_text(fields: list[StructField]) -> DataFrame:
        texts = {each.name: StructField(each.name, with_each_leaf(each.dataType, as_text)) for each in fields}
        return load(StructType([texts.get(each.name, each) for each in schema]))

    times, declared = list(filter(has_times, schema)), files.declared or StructType()
    texts = [
        each
        for each in times
        if (wanted := field_named(declared, each.name))
        and with_each_leaf(wanted.dataType, lambda kind: kind) == with_each_leaf(each.dataType, as_text)
    ]
    reasons = [
        sql.only_if(leaf.any(f"{leaf.value} RLIKE '[.][0-9]{{6}}0*[1-9]'"), sql.text(each.name))
        for each in times
        for leaf in leaves(each.dataType, sql.column(each.name))
        if each not in texts and leaf.type == TimestampType()
    ]
    if reasons and (name := read_as_text(times).selectExpr(f"min(coalesce({', '.join(reasons)}))").collect()[0][0]):
        problem = f"{name} has nanoseconds, which a Spark timestamp cannot hold; declare it as STRING in the schema"
        raise StorageError(f"{files.source.label} cannot be read unchanged: {problem}")
    return read_as_text(texts) if texts else frame

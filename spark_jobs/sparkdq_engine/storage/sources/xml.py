"""Reads XML as text, and types that. Spark's own typing rounds numbers, and drops what a schema does not name."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import field_named, fit
from sparkdq_engine.storage.leaves import with_each_leaf
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.files import SourceFiles
from sparkdq_engine.storage.sources.schemas import readable
from sparkdq_engine.storage.sources.stored import Part
from sparkdq_engine.suite import Source

#: Otherwise a record that cannot be read becomes nulls, which pass most rules.
_STRICT = {"mode": "FAILFAST"}


def read_xml(source: Source, session: Session) -> Dataset:
    files = SourceFiles(source, session, _STRICT)
    if (source.option("mode") or "FAILFAST").upper() != "FAILFAST":
        return Dataset(files.part(files.load(files.declared and readable(files.declared))).frame)
    found = files.load(inferSchema="false", samplingRatio="1.0").schema
    if files.declared is None:
        if not found:
            raise StorageError(f"{source.label} has no records with the rowTag {source.option('rowTag')!r}")
        part = files.part(files.load(found))
        typed = _inferred(part, files.load().schema, list(files.listing.partitions))
        return files.dataset([Part(typed, typed.schema, part.label)])
    shape = _shape(found, files.declared)
    assert isinstance(shape, StructType)
    part = files.part(files.load(shape))
    notations = dict.fromkeys(part.schema.names, Notation.of(source)) | dict(part.notations)
    dataset = files.dataset([replace(part, notations=notations)])
    absent = [each.name for each in files.declared if found and not field_named(found, each.name)]
    return replace(dataset, notes=dict.fromkeys(absent, ColumnNote(is_absent=True)))


def _shape(found: DataType | None, declared: DataType) -> DataType:
    """The type in which to read an element as text. The file alone does not show that one which came only once, or
    empty, is meant as an array or a struct."""
    if isinstance(declared, ArrayType):
        return ArrayType(_shape(found.elementType if isinstance(found, ArrayType) else found, declared.elementType))
    if isinstance(declared, MapType) and not isinstance(found, ArrayType):
        return with_each_leaf(declared, lambda _: StringType())
    if isinstance(declared, StructType) and not isinstance(found, ArrayType):
        fields = list(found) if isinstance(found, StructType) else []
        shapes = {each.name: each.dataType for each in fields}
        for wanted in declared:
            name = (field_named(StructType(fields), wanted.name) or wanted).name
            shapes[name] = _shape(shapes.get(name), wanted.dataType)
        if found == StringType():
            shapes.setdefault("_VALUE", StringType())
        return StructType([StructField(name, kind) for name, kind in shapes.items()])
    return StringType() if found is None else found


def _inferred(part: Part, guessed: StructType, folders: list[str]) -> DataFrame:
    """Each column in the type that Spark guesses, if all its text comes back the same from that."""
    fits = {
        each.name: fit(sql.column(each.name), each.dataType, guess)
        for each in part.schema
        if each.name not in folders and (guess := field_named(guessed, each.name))
    }
    misfits = part.frame.selectExpr("count(*)", *(f"count({each.misfit})" for each in fits.values())).collect()[0][1:]
    typed = {name: each.value for (name, each), count in zip(fits.items(), misfits, strict=True) if not count}
    return project(part.frame, {name: typed.get(name, sql.column(name)) for name in part.frame.columns})

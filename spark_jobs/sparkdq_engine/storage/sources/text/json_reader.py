"""Reads JSON Lines, and JSON documents that hold an object or an array of them."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql.types import ArrayType, DataType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.text import json_survey
from sparkdq_engine.storage.sources.text import lines as text_lines
from sparkdq_engine.storage.sources.text.cell_types import CellTypes
from sparkdq_engine.storage.sources.text.lines import charset, with_raw_text
from sparkdq_engine.suite import Source

_CORRUPT = "_corrupt_record"
_OWN_OPTIONS = ("mode", "multiline", "columnnameofcorruptrecord", "encoding", "charset", "samplingratio")


def _objects(head: Sequence[str]) -> list[dict[str, object]]:
    found = []
    for line in head:
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            found.append(value)
    return found


def _is_document(head: Sequence[str]) -> bool:
    filled = [line for line in head if line.strip()]
    if filled[0].lstrip().startswith("["):
        return True
    # JSON Lines whose first line is broken still has whole objects at the start of its other lines.
    return not _objects([filled[0], *(line for line in filled if line.startswith("{"))]) and len(filled) > 1


def read_json(source: Source, session: Session) -> Dataset:
    return Dataset(_read(source, session))


def _read(source: Source, session: Session) -> DataFrame:
    spark = session.spark
    lines, schema = text_lines.read_lines(session, source), text_lines.declared_schema(spark, source)
    if not (head := text_lines.head(lines, source)):
        return text_lines.empty(lines, source, schema)
    is_document = _is_document(head)
    texts = text_lines.read_lines(session, source, whole_files=True) if is_document else lines
    json_survey.refuse_partial_reads(texts, source, is_document)
    options = {name: value for name, value in source.options.items() if name.lower() not in _OWN_OPTIONS}
    if charset(source) != "UTF-8":
        options["encoding"] = charset(source)
    reader = spark.read.options(**options)
    reader = reader.options(multiLine=is_document, mode="PERMISSIVE", columnNameOfCorruptRecord=_CORRUPT)
    fields, names = _as_declared(_found_fields(session, reader, source), schema, source)
    has_long_numbers = cache(lambda: json_survey.has_long_numbers(texts))
    guesses_doubles = any("double" in field.dataType.simpleString() for field in fields[len(schema or ()) :])
    if guesses_doubles and source.option("prefersDecimal") is None and has_long_numbers():
        fields, names = _as_declared(
            _found_fields(session, reader.options(prefersDecimal=True), source), schema, source
        )
    # Spark rounds, wraps and guesses to make a value fit, so plain values are read as text and typed like CSV cells.
    # Before version 4, a number's text passes through a double.
    kinds = {field.name: Term("", field.dataType.simpleString()) for field in schema or ()}
    checked = {
        name: kind.type
        for name, kind in kinds.items()
        if kind.family != "other" and (not kind.is_number or spark.version >= "4" or not has_long_numbers())
    }
    fields = [
        StructField(field.name, StringType()) if name in checked else field
        for field, name in zip(fields, names, strict=True)
    ]
    frame = reader.schema(StructType([*fields, StructField(_CORRUPT, StringType())])).json(source.path or "")
    # Which lines count as corrupt depends on the columns that are read, unless all of them are.
    frame = session.pinned(frame)
    if is_document and frame.where(f"{_CORRUPT} IS NOT NULL").head():
        problem = "a record is no object or does not fit the schema, and in one document it cannot be set apart"
        raise StorageError(f"{source.label}: {problem}; mend it, or use JSON Lines")
    by_cell = {f"_cell{index}": name for index, name in enumerate(names)}
    keys = [sql.column(field.name) for field in fields]
    cells = frame.selectExpr(
        *(f"{key} AS {cell}" for key, cell in zip(keys, by_cell, strict=True)),
        f"IF({_CORRUPT} IS NULL, NULL, 'is not a JSON object that fits the schema') AS _reason",
        _CORRUPT,
    )
    cells, columns = CellTypes(source).as_declared(cells, by_cell, checked)
    record = ", ".join(f"{sql.text(field.name)}, {cell}" for field, cell in zip(fields, by_cell, strict=True))
    raw = f"coalesce({_CORRUPT}, to_json(named_struct({record})))"
    return with_raw_text(cells, raw, "_reason", [(columns[cell], name) for cell, name in by_cell.items()])


def _found_fields(session: Session, reader: DataFrameReader, source: Source) -> list[StructField]:
    try:
        # Otherwise "id" and "ID" become one column, in which the records of one spelling are null.
        with session.setting("spark.sql.caseSensitive", "true"):
            found = reader.json(source.path or "").schema
    except Exception as error:
        if "NEGATIVE_SCALE" in str(error):
            raise StorageError(
                f"{source.label} has numbers that are too long for a double; give a schema with all its keys"
            ) from None
        if twice := re.search(r"COLUMN_ALREADY_EXISTS\] The column (.*?) already", str(error)):
            raise StorageError(f"{source.label}: a record has the key {twice[1]} twice") from None
        raise
    _refuse_twins(found, source)
    return [field for field in found if field.name != _CORRUPT]


def _refuse_twins(data_type: DataType, source: Source) -> None:
    if isinstance(data_type, ArrayType):
        _refuse_twins(data_type.elementType, source)
    elif isinstance(data_type, StructType):
        spellings = Counter(map(str.lower, data_type.names))
        if twins := [name for name in data_type.names if spellings[name.lower()] > 1]:
            raise StorageError(f"{source.label}: the keys {shown(twins)} differ only in case; spell them alike")
        for field in data_type:
            _refuse_twins(field.dataType, source)


def _as_declared(
    found: Sequence[StructField], schema: StructType | None, source: Source
) -> tuple[list[StructField], list[str]]:
    """The fields to read, and their names. Spark matches JSON keys by case, and gives nulls for those that differ."""
    spelling = {field.name.lower(): field.name for field in found}
    if not found and schema is None:
        raise StorageError(f"{source.label} holds no JSON objects, or an array with other values among them")
    declared = list(schema or ())
    fields = [StructField(spelling.get(field.name.lower(), field.name), field.dataType) for field in declared]
    others = [field for field in found if field.name not in {each.name for each in fields}]
    return [*fields, *others], [field.name for field in [*declared, *others]]

"""Reads JSON Lines, and JSON documents that hold an object or an array of them."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql.types import DataType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage import json_numbers
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.storage.sources.text import columns, json_survey, json_syntax
from sparkdq_engine.storage.sources.text.columns import REASON, Cells, Column
from sparkdq_engine.storage.sources.text.inference import inferred
from sparkdq_engine.storage.sources.text.json_survey import RECORD
from sparkdq_engine.storage.sources.text.json_types import BROKEN, PARSED, inferred_types, typed, with_values
from sparkdq_engine.storage.sources.text.lines import FOLDERS, head, read_lines, read_whole_files
from sparkdq_engine.suite import Source

_REASON = (
    f"CASE WHEN {PARSED} IS NULL OR {sql.field(PARSED, BROKEN)} IS NOT NULL THEN 'is not a JSON object' "
    f"WHEN {json_syntax.has_lone_surrogate(RECORD)} THEN 'has an escape that is only half of a character' END"
)


def read_json(source: Source, session: Session) -> Dataset:
    lines, schema, notation = read_lines(source, session), declared_schema(source, session), Notation.of(source)
    if not (first_lines := head(lines, source)):
        return columns.no_rows(lines, schema, source)
    are_documents = json_survey.is_document(first_lines)
    texts = read_whole_files(source, session) if are_documents else lines
    survey = json_survey.survey(texts, source, are_documents=are_documents)
    if not survey.keys and schema is None:
        raise StorageError(f"{source.label} holds no JSON objects with keys, so it has no columns; give a schema")
    columns.check_names([*survey.keys, *lines.folders, *(field.name for field in schema or ())], source, session)
    # A document is taken apart by one task.
    records = session.cached(survey.records) if are_documents else survey.records

    declared = list(schema or ())
    names = {field.name.lower() for field in declared}
    keys = {key.lower(): key for key in survey.keys}
    folders = {name.lower(): text for name, text in Cells(FOLDERS, dict(enumerate(lines.folders))).texts.items()}
    others = [key for key in survey.keys if key.lower() not in names and key.lower() not in folders]
    types = inferred_types(records, others, source, session, are_documents=are_documents)
    shapes: dict[str, DataType] = {key: types.get(key, StringType()) for key in survey.keys}

    def text_of(name: str, kind: DataType) -> str:
        """A record's own value comes before its folder's."""
        own = [_text(keys[name], kind, notation, source)] if name in keys else []
        return f"coalesce({', '.join([*own, folders.get(name, 'CAST(NULL AS STRING)')])})"

    undeclared_folders = [name for name in lines.folders if name.lower() not in names]
    folder_texts = ", ".join(text_of(name.lower(), StringType()) for name in undeclared_folders)
    frame = with_values(records, shapes, source).selectExpr(
        RECORD,
        PARSED,
        f"{_REASON} AS {REASON}",
        f"CAST(array({folder_texts}) AS ARRAY<STRING>) AS {FOLDERS}",
        *(f"{text_of(field.name.lower(), field.dataType)} AS _cell{index}" for index, field in enumerate(declared)),
    )
    cells = {field.name: f"_cell{index}" for index, field in enumerate(declared)}
    found = [
        replace(each, note=ColumnNote(is_absent=survey.has_objects and each.name.lower() not in keys | folders))
        for each in columns.as_declared(cells, StructType(declared), notation)
    ]
    found += [Column(key, typed(sql.field(PARSED, key), kind, notation)) for key, kind in types.items()]
    found += inferred(frame, Cells(FOLDERS, dict(enumerate(undeclared_folders))), source)
    return columns.dataset(frame, found, raw_text=json_numbers.unmarked(RECORD))


def _text(key: str, kind: DataType, notation: Notation, source: Source) -> str:
    """A key's value as the text that a CSV cell of that type would hold."""
    value, target = sql.field(PARSED, key), Term("", kind.simpleString())
    if target.type == "variant":
        # Only its quotes tell the string "1" from the number.
        only_key = json_syntax.ddl(StructType([StructField(key, kind)]))
        record = json_syntax.parsed(json_numbers.unmarked(RECORD), only_key, json_syntax.parser_options(source))
        return f"to_json({sql.field(record, key)})"
    if not target.is_number:
        return json_numbers.unmarked(value)
    number = json_numbers.unmarked_number(value)
    if notation.decimal == ".":
        return number
    return f"IF({json_numbers.is_fraction(value)}, replace({number}, '.', {sql.text(notation.decimal)}), {value})"

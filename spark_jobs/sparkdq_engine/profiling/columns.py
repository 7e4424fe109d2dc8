"""The columns of a schema that are profiled, each with the SQL that reads it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import types

from sparkdq_engine.checks.sql import field as field_of
from sparkdq_engine.profiling.model import ColumnProfile, Kind

_KINDS: dict[Kind, tuple[type[types.DataType], ...]] = {
    "integer": (types.IntegralType,),
    "fraction": (types.FractionalType,),
    "text": (types.StringType, types.VarcharType, types.CharType),
    "time": (types.DateType, types.TimestampType, types.TimestampNTZType),
    "boolean": (types.BooleanType,),
}


@dataclass(frozen=True)
class Column:
    sql: str
    found: ColumnProfile


def positional_names(schema: types.StructType) -> list[str]:
    """The names that ``Column.sql`` uses, since a table's own may repeat."""
    return [f"c{index}" for index in range(len(schema))]


def columns_of(schema: types.StructType) -> list[Column]:
    columns = [
        column
        for sql, field in zip(positional_names(schema), schema, strict=True)
        for column in _with_fields(sql, field.name, field.dataType, is_nested=False)
    ]
    uses = Counter(column.found.name.lower() for column in columns)
    for column in columns:
        column.found.is_ambiguous = uses[column.found.name.lower()] > 1
    return columns


def _with_fields(sql: str, name: str, data_type: types.DataType, is_nested: bool) -> Iterator[Column]:
    yield Column(sql, ColumnProfile(name, data_type.simpleString(), _kind(data_type), is_nested))
    # A rule reaches a field by a dotted path, which only plain and distinct names make safe.
    if isinstance(data_type, types.StructType) and all(part.isidentifier() for part in name.split(".")):
        uses = Counter(field.name.lower() for field in data_type)
        for field in data_type:
            if field.name.isidentifier() and uses[field.name.lower()] == 1 and (is_nested or "." not in name):
                yield from _with_fields(field_of(sql, field.name), f"{name}.{field.name}", field.dataType, True)


def _kind(data_type: types.DataType) -> Kind:
    if isinstance(data_type, types.DecimalType) and data_type.scale == 0:
        return "integer"
    return next((kind for kind, classes in _KINDS.items() if isinstance(data_type, classes)), "other")

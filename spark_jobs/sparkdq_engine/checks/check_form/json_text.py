"""Row functions about text that holds JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.arguments import ColumnName, Ddl, Names
from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.registry import row_function
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term

_UNPARSED = "_unparsed_json"
_STRICT = (
    f"map('allowSingleQuotes', 'false', 'allowNonNumericNumbers', 'false', 'columnNameOfCorruptRecord', '{_UNPARSED}')"
)


def _is_json(value: Term) -> str:
    # Spark stops reading after the first value. Inside an array and as a field, trailing text is an error.
    wrapped = f"""concat('{{"a":[', {value}, '],"b":', {value}, ',"whole":true}}')"""
    return f"coalesce(from_json({wrapped}, 'whole BOOLEAN', {_STRICT}).whole, false)"


def _demand_json(rows: Rows, value: Term, holds: str, required: str) -> Assessment:
    return rows.demand(f"{value} IS NULL OR {sql.all_of([_is_json(value), holds])}", required)


@row_function()
def is_valid_json(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value is one JSON value."""
    return _demand_json(rows, sql.as_text(rows.column(column)), "true", "must be valid JSON")


@row_function()
def has_json_keys(rows: Rows, /, column: ColumnName, keys: Names, require_all: bool = True) -> Assessment:
    """The value is a JSON object with all of the keys, or with any of them."""
    value = sql.as_text(rows.column(column))
    wanted = f"array({', '.join(map(sql.text, keys))})"
    found = f"size(array_intersect({wanted}, coalesce(json_object_keys({value}), array())))"
    required = f"must be a JSON object with {'the keys' if require_all else 'one of the keys'} {shown(keys)}"
    return _demand_json(rows, value, f"{found} >= {len(set(keys)) if require_all else 1}", required)


def _mandatory(struct: Any, parent: str) -> Iterator[str]:
    for field in getattr(struct, "fields", ()):
        path = sql.field(parent, field.name)
        if not field.nullable:
            yield f"({parent} IS NULL OR {path} IS NOT NULL)"
        yield from _mandatory(field.dataType, path)


@row_function()
def has_valid_json_schema(rows: Rows, /, column: ColumnName, schema: Ddl) -> Assessment:
    """The value is a JSON object whose fields fit the schema. Fields may be absent unless they are `NOT NULL`."""
    value, struct = sql.as_text(rows.column(column)), rows.parse_schema(schema)
    present = list(_mandatory(struct, "parsed"))
    fields = "".join(f"{sql.backticked(field.name)} {field.dataType.simpleString()}, " for field in struct)
    parsed = f"from_json({value}, {sql.text(f'{fields}{_UNPARSED} STRING')}, {_STRICT})"
    fits = sql.all_of(["parsed IS NOT NULL", f"parsed.{_UNPARSED} IS NULL", *present])
    # The lambda parses the text once, and keeps Spark from pruning the fields whose types are to be checked.
    return _demand_json(rows, value, f"forall(array({parsed}), parsed -> {fits})", f"must be JSON that fits {schema}")

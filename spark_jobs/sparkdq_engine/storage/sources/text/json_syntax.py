"""SQL over the text of JSON, for what Spark's parser would round, replace or pass over without a word."""

from __future__ import annotations

import uuid
from collections.abc import Mapping

from pyspark.sql.types import ArrayType, DataType, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.storage.sources.text.lines import BYTE_ORDER_MARK
from sparkdq_engine.suite import Source

_SURROGATE_PAIR = r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
_LONE_SURROGATE = rf"\A(?:[^\\]++|{_SURROGATE_PAIR}|\\(?!u[dD][89a-fA-F]).)*+\\u"
_SPACE = " \t\r\n" + BYTE_ORDER_MARK


def trimmed(text: str) -> str:
    return f"btrim({text}, {sql.text(_SPACE)})"


def parser_options(source: Source) -> dict[str, str]:
    """Those of the source that say which syntax is allowed."""
    return {"mode": "PERMISSIVE"} | {
        name: on for name, on in source.options.items() if name.lower().startswith("allow")
    }


def ddl(kind: DataType) -> str:
    if isinstance(kind, StructType):
        return f"STRUCT<{', '.join(f'{sql.backticked(field.name)}: {ddl(field.dataType)}' for field in kind)}>"
    return f"ARRAY<{ddl(kind.elementType)}>" if isinstance(kind, ArrayType) else kind.simpleString()


def parsed(text: str, type_name: str, options: Mapping[str, str]) -> str:
    pairs = ", ".join(sql.text(part) for option in options.items() for part in option)
    return f"from_json({text}, {sql.text(type_name)}, map({pairs}))"


def keys(record: str, source: Source) -> str:
    """An object's keys, repeats included; null for anything else."""
    # The first is quicker, but knows neither NaN nor the options.
    as_map = parsed(record, "MAP<STRING,STRING>", parser_options(source))
    return f"coalesce(json_object_keys({record}), map_keys({as_map}))"


def is_one_value(text: str, source: Source) -> str:
    """Spark's parser stops after the first value. Only if that is all does it find a mark right after it."""
    mark = uuid.uuid4().hex
    ending = sql.text(f'\n,"{mark}"]')
    values = parsed(f"concat('[', {text}, {ending})", "ARRAY<STRING>", parser_options(source))
    return f"(get({values}, 1) <=> '{mark}')"


def goes_on(line: str, source: Source) -> str:
    """Whether more follows a line's first value. If that value itself is broken, the line is only malformed."""
    text = f"TRIM(TRAILING {sql.text(_SPACE + ',')} FROM {line})"
    is_flat = f"startswith({line}, '{{') AND octet_length(substring_index({line}, '}}', 1)) + 1 >= octet_length({line})"
    starts_well = f"{parsed(line, 'ARRAY<STRUCT<_unused INT>>', parser_options(source))} IS NOT NULL"
    return f"CASE WHEN {is_flat} OR {is_one_value(text, source)} THEN false ELSE {starts_well} END"


def has_lone_surrogate(record: str) -> str:
    """Half of an escaped character, which Spark would read as a question mark."""
    return f"(contains({record}, {sql.text(chr(92) + 'u')}) AND {record} RLIKE {sql.text(_LONE_SURROGATE)})"

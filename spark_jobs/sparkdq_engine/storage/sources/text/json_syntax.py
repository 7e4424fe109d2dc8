"""SQL over the text of JSON, for what Spark's parser would round, replace or pass over without a word."""

from __future__ import annotations

import uuid
from collections.abc import Mapping

from pyspark.sql.types import ArrayType, DataType, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.storage.sources.text.lines import BYTE_ORDER_MARK
from sparkdq_engine.suite import Source

#: Spark gives a number's text only after taking it through a double. So before parsing, each number that would
#: change becomes a string that starts with this.
_MARK = "\x7f#\x7f"
_STRING = "|".join(rf"{quote}(?>[^{quote}\\]*)(?:\\.(?>[^{quote}\\]*))*+{quote}" for quote in "\"'")
_NOT_FINITE = r"NaN|[+-]?(?:Infinity|INF)"
_NUMBER = rf"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|{_NOT_FINITE}"
_STAYS = (
    r"[\s{}\[\],:]++",
    _STRING,
    r"(?:[0-9]|-[1-9])[0-9]*+(?![.eE])",
    rf"(?!{_NOT_FINITE})[A-Za-z_$][\w$]*+",
    r"//.*+|/\*(?s:.*?)\*/",
)
_UP_TO_A_NUMBER = rf"\G((?:{'|'.join(_STAYS)})*+)({_NUMBER})(?![\w.])"
_SURROGATE_PAIR = r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
_LONE_SURROGATE = rf"\A(?:[^\\]++|{_SURROGATE_PAIR}|\\(?!u[dD][89a-fA-F]).)*+\\u"
_SPACE = " \t\r\n" + BYTE_ORDER_MARK


def marked(text: str) -> str:
    """JSON that can be parsed into strings without loss. ``unmarked`` gives each of those back as it was written."""
    return f"regexp_replace({text}, {sql.text(_UP_TO_A_NUMBER)}, {sql.text(f'$1{chr(34)}{_MARK}$2{chr(34)}')})"


def unmarked(text: str) -> str:
    pattern = sql.text(f'"{_MARK}({_NUMBER})"')
    nested = f"IF({has_marks(text)}, regexp_replace({text}, {pattern}, {sql.text('$1')}), {text})"
    return f"IF({is_fraction(text)}, substring({text}, {len(_MARK) + 1}), {nested})"


def unmarked_number(text: str) -> str:
    """The same, for less, where the text is not nested."""
    return f"replace({text}, {sql.text(_MARK)}, '')"


def has_marks(text: str) -> str:
    return f"contains({text}, {sql.text(_MARK)})"


def is_fraction(text: str) -> str:
    """Whether a parsed string was a number with a point or an exponent."""
    return f"startswith({text}, {sql.text(_MARK)})"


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

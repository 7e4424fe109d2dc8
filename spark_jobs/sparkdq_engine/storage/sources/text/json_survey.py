"""Looks through JSON text for what Spark's parser would drop or round without a word."""

from __future__ import annotations

import uuid

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.storage.sources.text.lines import FILE, LINE, POSITION, UNDECODABLE, wrong_encoding
from sparkdq_engine.suite import Source

#: A number with more digits than a double holds.
_LONG_FRACTION = r"[:,\[]\s*-?(?:0\.0*+[0-9]{18}|(?=[0-9.]{19})[1-9][0-9]*\.[0-9])"
#: Every such number has this, which is much faster to look for.
_NINE_DIGITS_AT_A_POINT = r"\.(?:[0-9]{9}|(?<=[0-9]{9}\.))"
_SPACE = " \t\r\n\ufeff"


def has_long_numbers(texts: DataFrame) -> bool:
    """Whether a double would lose digits."""
    tests = (f"{LINE} RLIKE {sql.text(pattern)}" for pattern in (_NINE_DIGITS_AT_A_POINT, _LONG_FRACTION))
    return texts.where(sql.all_of(tests)).count() > 0


def refuse_partial_reads(texts: DataFrame, source: Source, is_document: bool) -> None:
    """Spark stops after the first value of a line or a document."""
    broken = _is_broken_document(source) if is_document else _has_more_than_a_value(source)
    tests = (f"min(IF({test}, {FILE}, NULL))" for test in (UNDECODABLE, broken))
    undecodable, file = texts.selectExpr(*tests).collect()[0]
    if undecodable:
        raise wrong_encoding(undecodable, source)
    if not file:
        return
    problem = f"{file} is neither one valid JSON document nor one object a line"
    if is_document:
        raise StorageError(problem)
    lines = texts.where(f"{FILE} = {sql.text(file)}").selectExpr(f"{broken} AS broken", f"{POSITION} AS position", FILE)
    numbered = lines.selectExpr("broken", f"row_number() OVER (PARTITION BY {FILE} ORDER BY position) AS number")
    number = numbered.selectExpr("min(IF(broken, number, NULL))").collect()[0][0]
    raise StorageError(f"{problem}: line {number:,} goes on after its first value")


def _parsed(text: str, type_name: str, source: Source) -> str:
    """As leniently as the reader will parse it."""
    options = [part for option in source.options.items() if option[0].lower().startswith("allow") for part in option]
    return f"from_json({text}, '{type_name}', map({', '.join(map(sql.text, ['mode', 'PERMISSIVE', *options]))}))"


def _is_one_value(text: str, source: Source) -> str:
    """Only then does a parser find the mark right after it."""
    mark = uuid.uuid4().hex
    ending = sql.text(f'\n,"{mark}"]')
    marked = f"concat('[', {text}, {ending})"
    return f"(get({_parsed(marked, 'ARRAY<STRING>', source)}, 1) <=> '{mark}')"


def _is_broken_document(source: Source) -> str:
    text = f"btrim({LINE}, {sql.text(_SPACE)})"
    return f"{text} != '' AND NOT {_is_one_value(text, source)}"


def _has_more_than_a_value(source: Source) -> str:
    """A line whose very first value is broken is left to become a malformed row."""
    text = f"TRIM(TRAILING {sql.text(_SPACE + ',')} FROM {LINE})"
    is_flat = f"startswith({LINE}, '{{') AND octet_length(substring_index({LINE}, '}}', 1)) + 1 >= octet_length({LINE})"
    starts_well = f"{_parsed(LINE, 'ARRAY<STRUCT<_unused INT>>', source)} IS NOT NULL"
    return f"CASE WHEN {is_flat} OR {_is_one_value(text, source)} THEN false ELSE {starts_well} END"

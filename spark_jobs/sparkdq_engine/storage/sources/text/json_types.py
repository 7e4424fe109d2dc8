"""The types of the JSON keys that no schema declares: Spark's guesses, corrected wherever they would lose a value."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql.types import ArrayType, DataType, DoubleType, StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage import json_numbers
from sparkdq_engine.storage.fitting import fit
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.listing import file_options
from sparkdq_engine.storage.sources.text import json_syntax
from sparkdq_engine.storage.sources.text.columns import computed_once
from sparkdq_engine.storage.sources.text.inference import decimal_for, fits_a_double
from sparkdq_engine.storage.sources.text.json_survey import RECORD, refuse_repeats
from sparkdq_engine.storage.sources.text.lines import charset
from sparkdq_engine.suite import Source

#: The column with a record's values, and its field that is not null if the record could not be parsed.
PARSED, BROKEN = "_parsed", "_sparkdq_broken"

#: The names that lead to a plain value. Arrays add none.
Path = tuple[str, ...]

_GUESSING_OPTIONS = ("primitivesasstring", "infertimestamp", "timestampformat")
_LONG_NUMBER = r"[:,\[]\s*+-?[0-9](?:[0-9.]{15}|[0-9.]*+[eE][+-]?[0-9]{3})"
_FILLER = "_sparkdq_filler"
_EMPTY_OBJECT = r"\{\s*+\}"
_HAS_EMPTY_TEXT = f"contains({RECORD}, {sql.text(2 * chr(34))})"


def inferred_types(
    records: DataFrame, keys: Sequence[str], source: Source, session: Session, *, are_documents: bool
) -> dict[str, DataType]:
    if not keys:
        return {}
    guessed = {
        field.name: _without_fillers(field.dataType) for field in _guessed(records, source, session, are_documents)
    }
    types = {key: guessed.get(key, StringType()) for key in keys}
    for kind in types.values():
        _refuse_repeats_in(kind, source)
    types |= dict.fromkeys(_misshapen(records, types, source), StringType())
    exact = _exact_leaves(records, types, source)
    return {key: _with_leaves(kind, (key,), lambda path, leaf: exact.get(path, leaf)) for key, kind in types.items()}


def with_values(records: DataFrame, types: Mapping[str, DataType], source: Source) -> DataFrame:
    """Adds ``PARSED``: the keys in their types' shapes, with each plain value as marked text."""
    return records.selectExpr("*", computed_once(_as_text(json_numbers.marked(RECORD), types, source), PARSED))


def typed(value: str, kind: DataType, notation: Notation) -> str:
    """A field of ``PARSED`` in its inferred type."""
    if isinstance(kind, ArrayType):
        return f"transform({value}, element -> {typed('element', kind.elementType, notation)})"
    if isinstance(kind, StructType):
        fields = (
            f"{sql.text(each.name)}, {typed(sql.field(value, each.name), each.dataType, notation)}" for each in kind
        )
        return sql.only_if(f"{value} IS NOT NULL", f"named_struct({', '.join(fields)})")
    if isinstance(kind, StringType):
        return json_numbers.unmarked(value)
    if _is_instant(kind):
        return notation.typed(value, kind.simpleString())
    return f"try_cast({json_numbers.unmarked_number(value)} AS {kind.simpleString()})"


def _as_text(record: str, types: Mapping[str, DataType], source: Source) -> str:
    fields = [StructField(key, _with_leaves(kind, (), lambda *_: StringType())) for key, kind in types.items()]
    options = json_syntax.parser_options(source) | {"columnNameOfCorruptRecord": BROKEN}
    return json_syntax.parsed(
        record, json_syntax.ddl(StructType([*fields, StructField(BROKEN, StringType())])), options
    )


def _guessed(records: DataFrame, source: Source, session: Session, are_documents: bool) -> StructType:
    options = {name: value for name, value in source.options.items() if name.lower() in _GUESSING_OPTIONS}
    options |= json_syntax.parser_options(source) | {"columnNameOfCorruptRecord": BROKEN}
    # Otherwise "id" and "ID" become one field, in which the records of one spelling are null.
    with session.setting("spark.sql.caseSensitive", "true"):
        if session.has_jvm:
            reader: Any = session.spark.read.options(**options)
            texts: Any = records.selectExpr(_with_fillers(json_numbers.unmarked(RECORD)))._jdf
            strings = getattr(texts, "as")(session.java_class("org.apache.spark.sql.Encoders").STRING())
            return reader._df(reader._jreader.json(strings)).schema  # type: ignore[no-any-return]
        # Spark Connect guesses only from files.
        encoding = {} if charset(source) == "UTF-8" else {"encoding": charset(source)}
        reader = session.spark.read.options(**file_options(source)).options(
            **options, **encoding, multiLine=are_documents
        )
        return reader.json(source.path or "").schema  # type: ignore[no-any-return]


def _with_fillers(record: str) -> str:
    """Gives each empty object a key, since Spark's guess leaves out a key that holds only empty objects."""
    up_to_one = rf'\G((?:[^"{{]++|"(?:[^"\\]++|\\.)*+"|(?!{_EMPTY_OBJECT})\{{)*+){_EMPTY_OBJECT}'
    filled = f"regexp_replace({record}, {sql.text(up_to_one)}, {sql.text('$1' + json.dumps({_FILLER: 0}))})"
    return f"IF({RECORD} RLIKE {sql.text(_EMPTY_OBJECT)}, {filled}, {record})"


def _without_fillers(kind: DataType) -> DataType:
    """No format stores a struct without fields, so an object that never has a key is its JSON text."""
    if isinstance(kind, ArrayType):
        return ArrayType(_without_fillers(kind.elementType))
    if not isinstance(kind, StructType):
        return kind
    fields = [StructField(each.name, _without_fillers(each.dataType)) for each in kind if each.name != _FILLER]
    return StructType(fields) if fields else StringType()


def _refuse_repeats_in(kind: DataType, source: Source) -> None:
    if isinstance(kind, ArrayType):
        _refuse_repeats_in(kind.elementType, source)
    elif isinstance(kind, StructType):
        refuse_repeats(kind.names, source)
        for field in kind:
            _refuse_repeats_in(field.dataType, source)


def _misshapen(records: DataFrame, types: Mapping[str, DataType], source: Source) -> list[str]:
    """The nested keys whose type has no place for some value. Spark overlooks empty objects, keys and texts."""
    nested = {key: kind for key, kind in types.items() if isinstance(kind, ArrayType | StructType)}
    if not nested:
        return []
    doubtful = records.where(f"{_HAS_EMPTY_TEXT} OR {RECORD} RLIKE {sql.text(_EMPTY_OBJECT)}")
    if doubtful.isEmpty():
        return []
    tests = []
    for key, kind in nested.items():
        shape = _with_leaves(kind, (), lambda *_: StringType())
        has_stray = f"{fit(sql.field(PARSED, key), StringType(), StructField(key, shape)).misfit} IS NOT NULL"
        has_text = f"{_HAS_EMPTY_TEXT} AND {sql.field(_as_text(RECORD, {key: kind}, source), BROKEN)} IS NOT NULL"
        tests.append(f"bool_or({has_stray} OR {has_text})")
    parsed = with_values(doubtful, dict.fromkeys(nested, StringType()), source)
    found = parsed.where(f"{sql.field(PARSED, BROKEN)} IS NULL").selectExpr(*tests).collect()[0]
    return [key for key, is_misshapen in zip(nested, found, strict=True) if is_misshapen]


def _exact_leaves(records: DataFrame, types: Mapping[str, DataType], source: Source) -> dict[Path, DataType]:
    """Other types for the plain values that their guessed one would change.

    Spark takes ``""`` for a null of any type, and any number with a point for a double.
    """
    notation = Notation.of(source)
    leaves = [leaf for key, kind in types.items() for leaf in _leaves(sql.field(PARSED, key), kind, (key,), notation)]
    if not leaves:
        return {}
    prefers_decimal = (source.option("prefersDecimal") or "").lower() == "true"
    doubles = {place for place, (_, kind, _) in enumerate(leaves) if isinstance(kind, DoubleType)}

    def look(frame: DataFrame) -> dict[int, Row]:
        used = {path[0]: types[path[0]] for path, _, _ in leaves}
        return _number_sizes(with_values(frame, used, source), [texts for _, _, texts in leaves])

    has_long_number = f"{RECORD} RLIKE {sql.text(_LONG_NUMBER)}" if doubles else "false"
    # In a document the numbers are marked by now, and so cannot be told by what precedes them.
    doubtful = records.where(sql.any_of([_HAS_EMPTY_TEXT, has_long_number, json_numbers.has_marks(RECORD)]))
    if prefers_decimal or any(_is_instant(kind) for _, kind, _ in leaves):
        doubtful = records
    seen = {} if doubtful.isEmpty() else look(doubtful)
    exact: dict[Path, DataType] = {leaves[place][0]: StringType() for place, row in seen.items() if row["has_text"]}
    if inexact := [place for place in doubles & set(seen) if prefers_decimal or not seen[place]["fit_doubles"]]:
        sizes = look(records)
        for place in inexact:
            row = sizes[place]
            decimal = decimal_for(row["digits"], row["places"]) if row["are_finite"] else None
            exact.setdefault(leaves[place][0], decimal or StringType())
    return exact


def _number_sizes(parsed: DataFrame, leaves: Sequence[str]) -> dict[int, Row]:
    """What the texts of each leaf have in common, by its place."""
    stacked = parsed.selectExpr(f"posexplode(array({', '.join(leaves)})) AS (place, texts)")
    texts = stacked.selectExpr("place", "explode(texts) AS text").where("text IS NOT NULL")
    numbers = texts.selectExpr("place", f"{json_numbers.unmarked_number('text')} AS number").selectExpr(
        "*",
        "number RLIKE '[0-9]' AS is_finite",
        "coalesce(try_cast(left(regexp_extract(number, '[eE](.+)'), 9) AS INT), 0) AS exponent",
    )
    facts = {
        "has_text": "bool_or(number = '')",
        "fit_doubles": f"bool_and(NOT is_finite OR {fits_a_double('number')})",
        "are_finite": "bool_and(is_finite)",
        "digits": "greatest(max(length(regexp_extract(number, '([0-9]+)')) + exponent), 0)",
        "places": "greatest(max(length(regexp_extract(number, '[.]([0-9]+)')) - exponent), 0)",
    }
    return {row["place"]: row for row in aggregate(numbers, ["place"], facts).collect()}


def _leaves(value: str, kind: DataType, path: Path, notation: Notation) -> Iterator[tuple[Path, DataType, str]]:
    """The plain values that are not text, each with SQL for an array of its texts. What cannot be read is ``''``."""
    if isinstance(kind, StructType):
        for field in kind:
            yield from _leaves(sql.field(value, field.name), field.dataType, (*path, field.name), notation)
    elif isinstance(kind, ArrayType):
        for inner, leaf, texts in _leaves("element", kind.elementType, path, notation):
            yield inner, leaf, f"flatten(array_compact(transform({value}, element -> {texts})))"
    elif _is_instant(kind):
        yield path, kind, f"array(IF({typed(value, kind, notation)} IS NULL, left({value}, 0), NULL))"
    elif not isinstance(kind, StringType):
        yield path, kind, f"array({value})"


def _with_leaves(kind: DataType, path: Path, leaf: Callable[[Path, DataType], DataType]) -> DataType:
    if isinstance(kind, ArrayType):
        return ArrayType(_with_leaves(kind.elementType, path, leaf))
    if isinstance(kind, StructType):
        return StructType([StructField(f.name, _with_leaves(f.dataType, (*path, f.name), leaf)) for f in kind])
    return leaf(path, kind)


def _is_instant(kind: DataType) -> bool:
    return Term("", kind.simpleString()).is_instant

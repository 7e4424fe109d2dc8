"""Finds a JSON source's records, and looks at each once for its keys and for what would be misread."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.storage import json_numbers
from sparkdq_engine.storage.sources.text import json_syntax
from sparkdq_engine.storage.sources.text.lines import (
    FILE,
    FOLDERS,
    IN_FILE,
    LINE,
    POSITION,
    UNREADABLE,
    Lines,
    first_file,
    unreadable,
)
from sparkdq_engine.suite import Source

#: The column with a record's text. Its numbers may be marked.
RECORD = "_record"

_MOST_KEYS = 20_000


@dataclass(frozen=True)
class Survey:
    #: A row for each record.
    records: DataFrame
    #: The keys at the top of any record, sorted.
    keys: list[str]
    #: Whether any record is an object.
    has_objects: bool


def is_document(head: Sequence[str]) -> bool:
    """Whether each file is one value, and not one a line."""
    filled = [line for line in head if line.strip()]
    if not filled or filled[0].lstrip().startswith("["):
        return True
    # JSON Lines whose first line is broken still has whole objects at the start of its other lines.
    starts = [filled[0], *(line for line in filled if line.startswith("{"))]
    return len(filled) > 1 and not any(map(_is_object, starts))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line, parse_int=str), dict)
    except (ValueError, RecursionError):
        return False


def survey(texts: Lines, source: Source, *, are_documents: bool) -> Survey:
    """Refuses what Spark would read only in part.

    :param texts: the lines, or the documents.
    """
    text = json_syntax.trimmed(LINE)
    filled = texts.frame.where(f"startswith({LINE}, '{{') OR {text} != ''")
    is_partial = f"NOT {json_syntax.is_one_value(text, source)}" if are_documents else json_syntax.goes_on(LINE, source)
    is_array = f"NOT startswith({LINE}, '{{') AND startswith({text}, '[')"
    records = _records_in(text if are_documents else LINE, is_array, source, are_documents)
    looked_at = filled.selectExpr(
        UNREADABLE, f"{is_partial} AS is_partial", f"{is_array} AS is_array", f"explode_outer({records}) AS {RECORD}"
    ).selectExpr("*", f"{json_syntax.keys(RECORD, source)} AS names")
    flags = {name: f"bool_or({name})" for name in (UNREADABLE, "is_partial", "is_array")}
    # Most records have the same keys, so there is little left to explode.
    alike = aggregate(looked_at, ["names"], flags | {"is_record": f"bool_or({RECORD} IS NOT NULL)"})
    facts = {
        "is_object": "bool_or(names IS NOT NULL)",
        "is_other": "bool_or(is_record AND names IS NULL)",
        "is_twice": "bool_or(position >= 0 AND array_position(names, name) <= position)",
    }
    by_key = aggregate(alike.selectExpr("*", "posexplode_outer(names) AS (position, name)"), ["name"], flags | facts)
    rows = by_key.limit(_MOST_KEYS + 2).collect()
    found = {name for name in flags | facts if any(row[name] for row in rows)}

    if UNREADABLE in found:
        raise unreadable(first_file(filled, UNREADABLE), source)
    if "is_partial" in found:
        raise _partial_read(texts, first_file(filled, is_partial), None if are_documents else is_partial)
    if are_documents and "is_other" in found:
        raise StorageError(f"{source.label} is a JSON document in which a record is no object; mend it")
    keys = sorted(row["name"] for row in rows if row["name"] is not None)
    if len(keys) > _MOST_KEYS:
        raise StorageError(f"{source.label}: the records have over {_MOST_KEYS:,} different keys, each a column")
    if "" in keys:
        raise StorageError(f'{source.label}: a record has the key "", and a column needs a name; rename it')
    refuse_repeats([*keys, *(row["name"] for row in rows if row["is_twice"])], source)
    record = f"explode({records})" if "is_array" in found or are_documents else LINE
    return Survey(filled.selectExpr(f"{record} AS {RECORD}", FOLDERS), keys, "is_object" in found)


def _records_in(text: str, is_array: str, source: Source, is_document: bool) -> str:
    """An array's elements, or else the text itself. A line of other values than objects stays whole."""
    elements = json_syntax.parsed(json_numbers.marked(text), "ARRAY<STRING>", json_syntax.parser_options(source))
    if is_document:
        return f"IF({is_array}, transform({elements}, each -> coalesce(each, 'null')), array({text}))"
    are_objects = "size(found) > 0 AND forall(found, each -> coalesce(startswith(each, '{'), false))"
    records = f"get(filter(array({elements}), found -> {are_objects}), 0)"
    return f"coalesce(IF({is_array}, {records}, NULL), array({text}))"


def _partial_read(texts: Lines, file: str, goes_on: str | None) -> StorageError:
    problem = f"{file} is neither one valid JSON document nor one object a line"
    if goes_on is None:
        return StorageError(problem)
    lines = texts.frame.where(f"{FILE} = {sql.text(file)}").selectExpr("*", f"{POSITION} AS _position")
    numbered = lines.selectExpr(LINE, f"count(*) {IN_FILE} AS number")
    number = numbered.selectExpr(f"min(IF({goes_on}, number, NULL))").collect()[0][0]
    return StorageError(f"{problem}: line {number:,} goes on after its first value")


def refuse_repeats(keys: Sequence[str], source: Source) -> None:
    """Spark would keep one value of a key that stands twice, and its columns' names ignore case."""
    if twice := [key for key, times in Counter(keys).items() if times > 1]:
        raise StorageError(f"{source.label}: a record has the key `{twice[0]}` twice")
    spellings = Counter(map(str.lower, keys))
    if twins := [key for key in keys if spellings[key.lower()] > 1]:
        raise StorageError(f"{source.label}: the keys {shown(twins)} differ only in case; spell them alike")

"""Turns a CSV source's lines into its records, apart from their headers."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.text.csv_dialect import Layout
from sparkdq_engine.storage.sources.text.csv_grammar import Dialect
from sparkdq_engine.storage.sources.text.lines import (
    ENDING,
    FILE,
    FOLDERS,
    IN_FILE,
    LINE,
    POSITION,
    START,
    UNREADABLE,
    Lines,
    read_lines_with_endings,
    unreadable,
)
from sparkdq_engine.suite import Source

_MOST_HEADERS = 100
#: How a line is quoted, from best to worst. A spanning one ends inside quotes.
_WELL_QUOTED, _BADLY_QUOTED, _SPANNING = range(3)


@dataclass(frozen=True)
class Batch:
    """The records of the files that start with the same one."""

    frame: DataFrame
    #: Their header. Without headers, the first record of the source.
    first: str
    #: One of the files, for messages.
    file: str
    #: Whether it is known that no record has text after a closing quote.
    is_well_quoted: bool = False


@dataclass(frozen=True)
class Records:
    batches: list[Batch]
    #: How many lines the files have.
    lines: int
    #: How many lines of bare separators were left out.
    empty_rows: int


def records_of(lines: Lines, layout: Layout, source: Source, session: Session) -> Records:
    """One look at every line shows whether each is a record. If so, nothing is shuffled or cached."""
    dialect = layout.dialect
    is_header = f"{LINE} = {sql.text(layout.first)}" if layout.has_header and layout.first else "false"
    is_record = f"NOT {dialect.is_no_record(LINE)}"
    # Only a file's first block can hold its first line, and a plain number is much faster to aggregate than POSITION.
    position = sql.only_if(f"{START} = 0", "monotonically_increasing_id()")
    has_header_first = f"max(IF({is_header}, _position, -1)) <=> min(IF({is_record}, _position, NULL))"
    by_file = {
        "has_bad_bytes": f"bool_or({UNREADABLE})",
        "quoting": f"max(CASE WHEN NOT {dialect.is_badly_quoted(LINE)} THEN {_WELL_QUOTED} "
        f"WHEN {dialect.ends_in_quotes(LINE, starts_in_quotes=False)} THEN {_SPANNING} ELSE {_BADLY_QUOTED} END)",
        "is_headed": f"count_if({is_header}) = 1 AND {has_header_first} OR NOT bool_or({is_record})",
        "lines": "count(*)",
        "empty_rows": f"count_if({dialect.is_empty_row(LINE)})",
    }
    files = aggregate(lines.frame.selectExpr("*", f"{position} AS _position"), [FILE], by_file)
    bad_file, quoting, are_headed, count, empty_rows, file = files.selectExpr(
        f"min(IF(has_bad_bytes, {FILE}, NULL))",
        "max(quoting)",
        "bool_and(is_headed)",
        "sum(lines)",
        "sum(empty_rows)",
        f"min({FILE})",
    ).collect()[0]
    if bad_file:
        raise unreadable(bad_file, source)
    spans = quoting == _SPANNING
    if spans or layout.skipped or layout.hint or layout.first is None or (layout.has_header and not are_headed):
        batches, empty_rows = _in_order(
            read_lines_with_endings(source, session) if spans else lines, layout, spans, session
        )
    else:
        batches = [
            Batch(lines.frame.where(f"NOT ({is_header}) AND {is_record}"), layout.first, file, quoting == _WELL_QUOTED)
        ]
    if len(batches) > _MOST_HEADERS:
        problem = f"the files have over {_MOST_HEADERS} different headers"
        raise StorageError(f"{source.label}: {problem}; set header: false for none")
    return Records(batches, count, empty_rows)


def _in_order(lines: Lines, layout: Layout, spans: bool, session: Session) -> tuple[list[Batch], int]:
    """Goes through each file from its top. Gives the batches, and the number of empty rows."""
    dialect = layout.dialect
    is_hint = f"_number = {layout.skipped + 1} AND {LINE} = {sql.text(layout.hint)}" if layout.hint else "false"
    records = (
        lines.frame.selectExpr("*", f"{POSITION} AS _position")
        .selectExpr("*", f"count(*) {IN_FILE} AS _number")
        .where(f"_number > {layout.skipped} AND NOT ({is_hint})")
    )
    records = _joined(records, dialect) if spans else records.selectExpr("*", "false AS _open")
    records = records.selectExpr("*", f"NOT {dialect.is_no_record(LINE)} AS _is_record").selectExpr(
        *(FILE, FOLDERS, LINE, "_number", "_open", "_is_record"),
        f"first(IF(_is_record, {LINE}, NULL), true) {IN_FILE} AS _first" if layout.has_header else "'' AS _first",
        f"_is_record AND count_if(_is_record) {IN_FILE} = 1 AS _is_first",
    )
    records = session.cached(records, essential=True)
    if spans and (unclosed := records.where("_open").select(FILE, "_number").head()):
        hint = "close it; for quotes escaped with a backslash set the option escape, or for plain ones set quote to ''"
        raise StorageError(f"{unclosed[0]}: a quote that opens on line {unclosed[1]} is never closed; {hint}")
    empty_rows = records.where(dialect.is_empty_row(LINE)).count()
    firsts = aggregate(
        records.where("_is_first"), ["_first"], {"line": f"min_by({LINE}, {FILE})", "file": f"min({FILE})"}
    )
    data = records.where("_is_record AND NOT _is_first" if layout.has_header else "_is_record")
    found = sorted(firsts.limit(_MOST_HEADERS + 1).collect(), key=lambda row: str(row["file"]))
    return [Batch(data.where(f"_first = {sql.text(first)}"), line, file) for first, line, file in found], empty_rows


def _joined(lines: DataFrame, dialect: Dialect) -> DataFrame:
    """Joins the lines that a quoted newline split. A record whose quote is never closed is ``_open``.

    A line either sets whether it ends inside quotes, or keeps or flips the state that it starts in. So the state is
    the last one that was set, flipped as often as lines have flipped it since.
    """
    opens, stays = (dialect.ends_in_quotes(LINE, starts_in_quotes=state) for state in (False, True))
    last_set = f"coalesce(last(IF(_opens = _stays, _opens != _flipped, NULL), true) {IN_FILE}, false)"
    states = (
        lines.selectExpr("*", f"{opens} AS _opens", f"{stays} AS _stays")
        .selectExpr("*", f"count_if(_opens AND NOT _stays) {IN_FILE} % 2 = 1 AS _flipped")
        .selectExpr("*", f"{last_set} != _flipped AS _open")
        .selectExpr("*", f"count_if(NOT _open) {IN_FILE} - IF(_open, 0, 1) AS _record")
    )
    piece = f"struct(_number, IF(_open, concat({LINE}, {ENDING}), {LINE}) AS text)"
    joined = {
        LINE: f"array_join(sort_array(collect_list({piece})).text, '')",
        FOLDERS: f"first({FOLDERS})",
        "_position": "min(_number)",
        "_number": "min(_number)",
        "_open": "bool_and(_open)",
    }
    return aggregate(states, [FILE, "_record"], joined)

"""Turns a CSV source's lines into its records, apart from their headers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.text.dialect import Dialect
from sparkdq_engine.storage.sources.text.lines import (
    FILE,
    LINE,
    POSITION,
    START,
    UNDECODABLE,
    partition_columns,
    wrong_encoding,
)
from sparkdq_engine.suite import Source

_MOST_HEADERS = 100
_IN_FILE = f"OVER (PARTITION BY {FILE} ORDER BY _position ROWS UNBOUNDED PRECEDING)"


@dataclass(frozen=True)
class Batch:
    """The records of the files that have the same header."""

    records: DataFrame
    header: str | None
    file: str


def batches(lines: DataFrame, head: Sequence[str], dialect: Dialect, source: Source, session: Session) -> list[Batch]:
    """One look at every line decides whether a line is a record, which needs no shuffle."""
    header = next((line for line in head if dialect.cells([line])), "") if dialect.has_header else None
    # Only a file's first block can hold its first line, and a plain number is much faster to aggregate than POSITION.
    position = sql.only_if(f"{START} = 0", "monotonically_increasing_id()")
    filled = lines.selectExpr("*", f"{position} AS _position").where(f"NOT {dialect.is_blank(LINE)}")
    is_header = "false" if header is None else f"{LINE} = {sql.text(header)}"
    files = aggregate(
        filled,
        [FILE],
        {
            "undecodable": f"bool_or({UNDECODABLE})",
            "spanning": f"bool_or({dialect.ends_in_quotes(LINE, starts_in_quotes=False)})",
            "headed": f"count_if({is_header}) = 1 AND max(IF({is_header}, _position, -1)) <=> min(_position)",
        },
    )
    tests = f"min(IF(undecodable, {FILE}, NULL))", "bool_or(spanning)", "bool_and(headed)", f"min({FILE})"
    undecodable, spanning, headed, file = files.selectExpr(*tests).collect()[0]
    if undecodable:
        raise wrong_encoding(undecodable, source)
    if not spanning and not dialect.skipped and (headed or header is None):
        return [Batch(lines.where(f"NOT ({is_header}) AND NOT {dialect.is_blank(LINE)}"), header, file)]
    return _in_order(lines, dialect, bool(spanning), source, session)


def _in_order(lines: DataFrame, dialect: Dialect, spanning: bool, source: Source, session: Session) -> list[Batch]:
    carried = [FILE, *map(sql.column, partition_columns(lines))]
    records = (
        lines.selectExpr("*", f"{POSITION} AS _position")
        .selectExpr("*", f"count(*) {_IN_FILE} AS _number", "false AS _open")
        .where(f"_number > {dialect.skipped}")
    )
    if spanning:
        records = _joined(records.drop("_open"), dialect, carried)
    records = records.where(f"_open OR NOT {dialect.is_blank(LINE)}").selectExpr(
        *carried, LINE, "_number", "_open", f"first({LINE}) {_IN_FILE} AS _header", f"count(*) {_IN_FILE} = 1 AS _first"
    )
    records = session.cached(records, essential=True)
    if unclosed := records.where("_open").select(FILE, "_number").head():
        hint = "close it; for quotes escaped with a backslash set the option escape, or for plain ones set quote to ''"
        raise StorageError(f"{unclosed[0]}: a quote that opens on line {unclosed[1]} is never closed; {hint}")
    if not dialect.has_header:
        return [Batch(records, None, source.label)]
    headers = (
        aggregate(records.where("_first"), ["_header"], {"file": f"min({FILE})"}).limit(_MOST_HEADERS + 1).collect()
    )
    if len(headers) > _MOST_HEADERS:
        raise StorageError(
            f"{source.label}: the files have over {_MOST_HEADERS} different headers; set header: false for none"
        )
    return [
        Batch(records.where(~F.col("_first") & (F.col("_header") == F.lit(header))), header, file)
        for header, file in sorted(headers, key=lambda row: str(row[1]))
    ]


def _joined(lines: DataFrame, dialect: Dialect, carried: Sequence[str]) -> DataFrame:
    """Joins the lines that a quoted newline split.

    A line either sets whether it ends inside quotes, or keeps or flips the state that it starts in. So the state is
    the last one that was set, flipped as often as lines have flipped it since.
    """
    opens = f"NOT {dialect.is_comment(LINE)} AND {dialect.ends_in_quotes(LINE, starts_in_quotes=False)}"
    stays = dialect.ends_in_quotes(LINE, starts_in_quotes=True)
    last_set = f"coalesce(last(IF(_opens = _stays, _opens != _flipped, NULL), true) {_IN_FILE}, false)"
    states = (
        lines.selectExpr("*", f"{opens} AS _opens", f"{stays} AS _stays")
        .selectExpr("*", f"count_if(_opens AND NOT _stays) {_IN_FILE} % 2 = 1 AS _flipped")
        .selectExpr(
            "*",
            f"{last_set} != _flipped AS _open",
        )
        .selectExpr("*", f"count_if(NOT _open) {_IN_FILE} - IF(_open, 0, 1) AS _record")
    )
    text = f"array_join(array_sort(collect_list(struct(_number, {LINE}))).{LINE}, {sql.text(chr(10))})"
    joined = {LINE: text, "_position": "min(_number)", "_number": "min(_number)", "_open": "bool_and(_open)"}
    return aggregate(states, [*carried, "_record"], joined)

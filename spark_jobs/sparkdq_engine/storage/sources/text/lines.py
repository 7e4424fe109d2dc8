"""A text source as lines. Only this module reads files, or asks Spark for ``_metadata``."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row
from pyspark.sql.types import StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.errors import SparkDQError, StorageError, SuiteError
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.listing import file_options
from sparkdq_engine.storage.sources.partitions import folders_as_text
from sparkdq_engine.suite import Source

#: The columns of ``Lines.frame``. ``START`` is the offset of the block that holds the line, and ``FOLDERS`` is an
#: array of the values of its partition folders.
LINE, FILE, START, FOLDERS, UNREADABLE = "_line", "_file", "_start", "_folders", "_unreadable"
#: Only where line endings are kept.
ENDING = "_ending"
#: Orders the lines of one file.
POSITION = f"struct({START}, monotonically_increasing_id() AS line)"
#: A window over a file's lines so far, given ``POSITION`` as ``_position``.
IN_FILE = f"OVER (PARTITION BY {FILE} ORDER BY _position ROWS UNBOUNDED PRECEDING)"
BYTE_ORDER_MARK = "\ufeff"

_TEXT = "_sparkdq_line"
_LINE_WITH_ENDING = "[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"
_NOT_SPACE = "[^ \t]"
_ALL_CHARSETS = "spark.sql.legacy.javaCharsets"
_HEAD_LINES = 200
_LONGEST_HEAD_LINE = 1_000_000


@dataclass(frozen=True)
class Lines:
    frame: DataFrame
    #: The names of the partition folders.
    folders: list[str]


def charset(source: Source) -> str:
    name = source.option("encoding", "charset") or "utf-8"
    try:
        return re.sub(r"-sig$|-(?=[lb]e$)", "", codecs.lookup(name).name).upper()
    except LookupError:
        raise SuiteError(f"{source.label}: there is no encoding {name!r}") from None


def read_lines(source: Source, session: Session) -> Lines:
    if charset(source) != "UTF-8":
        return read_lines_with_endings(source, session)
    return _read(source, session, {"lineSep": ending} if (ending := source.option("lineSep")) else {})


def read_whole_files(source: Source, session: Session) -> Lines:
    """Each file as one line."""
    return _read(source, session, {"wholetext": "true"})


def read_lines_with_endings(source: Source, session: Session) -> Lines:
    """The same lines as ``read_lines`` gives, each with its ``ENDING``. This is slower."""
    own_ending = source.option("lineSep")
    if charset(source) == "UTF-8":
        pieces, cut = _read(source, session, {"lineSep": own_ending or "\n"}), own_ending or "\n"
    else:
        pieces, cut = read_whole_files(source, session), ""
    if own_ending:
        parts, line, ending = f"split({LINE}, {sql.text(re.escape(own_ending))})", "_part", sql.text(own_ending)
    else:
        parts = f"regexp_extract_all(concat({LINE}, {sql.text(cut)}), {sql.text(_LINE_WITH_ENDING)}, 0)"
        line = f"TRIM(TRAILING {sql.text(chr(13) + chr(10))} FROM _part)"
        ending = f"substring(_part, length({line}) + 1)"
    frame = pieces.frame.selectExpr("*", f"explode({parts}) AS _part")
    frame = frame.selectExpr(f"{line} AS {LINE}", f"{ending} AS {ENDING}", FILE, START, FOLDERS, UNREADABLE)
    return Lines(frame, pieces.folders)


def _read(source: Source, session: Session, splitting: dict[str, str]) -> Lines:
    reader = session.spark.read.format("text").schema(f"{_TEXT} STRING").options(**file_options(source), **splitting)
    with folders_as_text(session):
        files = reader.load(source.path or "")
        folders = files.columns[1:]
    if folders and not session.has_jvm:
        # Spark Connect infers their types again for each query, when that setting is gone.
        files = reader.schema(StructType([StructField(name, StringType()) for name in [_TEXT, *folders]])).load(
            source.path
        )
    _check_charset(source, session)
    text, has_bad_bytes = _decoded(charset(source))
    columns = {
        LINE: text,
        FILE: "_metadata.file_path",
        START: "_metadata.file_block_start",
        FOLDERS: f"CAST(array({', '.join(map(sql.column, folders))}) AS ARRAY<STRING>)",
        # UTF-16 that is read as UTF-8 can be valid, but is full of NULs.
        UNREADABLE: f"contains({text}, {sql.text(chr(0))}) OR {has_bad_bytes}",
    }
    with (
        session.setting(_ALL_CHARSETS, "true"),
        session.setting("spark.sql.legacy.codingErrorAction", "true"),
    ):
        return Lines(project(files, columns), folders)


def _check_charset(source: Source, session: Session) -> None:
    """Spark Connect reads the setting at each query, so there it must be the session's own."""
    if session.has_jvm or charset(source).startswith("UTF-") or session.spark.version < "4":
        return
    if str(session.spark.conf.get(_ALL_CHARSETS, None)).lower() != "true":
        raise SuiteError(f"{source.label}: over Spark Connect, this encoding needs the setting {_ALL_CHARSETS}=true")


def _decoded(encoding: str) -> tuple[str, str]:
    """SQL for the text, and for whether some of its bytes are not valid. Java puts U+FFFD in their place."""
    stored = f"CAST({_TEXT} AS BINARY)"
    if encoding == "UTF-8":
        return _TEXT, f"encode({_TEXT}, 'UTF-8') != {stored}"
    text = f"decode({stored}, {sql.text(encoding)})"
    is_replaced = f"contains({text}, {sql.text(chr(0xFFFD))})"
    if encoding.startswith("UTF-"):
        is_replaced += f" AND NOT contains({stored}, X'FFFD') AND NOT contains({stored}, X'FDFF')"
    return f"regexp_replace({text}, {sql.text('^' + BYTE_ORDER_MARK)}, '')", f"({is_replaced})"


def head(lines: Lines, source: Source, skipped: int = 0) -> list[str]:
    """The first lines of one file that has any text, after the skipped ones. Without any, the source is empty."""
    texts = lines.frame.selectExpr(f"left({LINE}, {_LONGEST_HEAD_LINE}) AS {LINE}", FILE, START, UNREADABLE)
    wanted = _HEAD_LINES + skipped
    rows = texts.where(f"{START} = 0").limit(wanted).collect()
    found = _first_text(rows, source, skipped)
    if found or len(rows) < wanted:
        return found
    # Blank lines, or files with nothing but skipped ones, took up the limit.
    numbered = texts.selectExpr("*", f"{POSITION} AS _position").selectExpr("*", f"count(*) {IN_FILE} AS _number")
    filled = numbered.where(f"_number > {skipped} AND {LINE} RLIKE {sql.text(_NOT_SPACE)}")
    return _first_text(filled.orderBy(FILE, "_number").limit(_HEAD_LINES).collect(), source, 0)


def _first_text(rows: list[Row], source: Source, skipped: int) -> list[str]:
    by_file: dict[str, list[str]] = {}
    for row in rows:
        if row[UNREADABLE]:
            raise unreadable(row[FILE], source)
        by_file.setdefault(row[FILE], []).append(row[LINE])
    return next((found[skipped:] for found in by_file.values() if re.search(_NOT_SPACE, "".join(found[skipped:]))), [])


def first_file(frame: DataFrame, condition: str) -> str:
    """For an error's message. Surveys do not carry names along, since that would make them sort."""
    return str(frame.where(condition).selectExpr(f"min({FILE})").collect()[0][0])


def unreadable(file: str, source: Source) -> SparkDQError:
    problem = f"is not {charset(source)} text, or holds a NUL character"
    return StorageError(f"{file} {problem}; set the option encoding, such as windows-1252 or UTF-16")
